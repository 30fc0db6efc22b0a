#include "emit/output.h"

#include "emit/data.h"
#include "emit/packer.h"
#include "measure/compiler.h"
#include "measure/diagnosis.h"
#include "templates/error.h"

#include <glib/gstdio.h>
#include <math.h>

gboolean at_write_if_changed(const char *path, const char *contents, gsize size, GError **error) {
    g_autoptr(GMappedFile) old =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    if (old && g_mapped_file_get_length(old) == size &&
        (!size || memcmp(g_mapped_file_get_contents(old), contents, size) == 0))
        return TRUE;
    g_autofree char *folder = g_path_get_dirname(path);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return at_refuse(error, "there is no folder %s; make it first", folder);
    return g_file_set_contents(path, contents, (gssize)size, error);
}

gboolean at_run_tool(const char *const *argv, at_scratch *scratch, GError **error) {
    if (!at_require_program(argv[0], error))
        return FALSE;
    g_autoptr(at_process) tool =
        at_process_run(scratch, &(at_process_options){argv}, INFINITY, &(at_waiter){0}, error);
    if (!tool)
        return FALSE;
    g_autofree char *complaint = at_compiler_complaint(tool);
    return tool->ending.code == 0 || at_fail(error, "%s failed: %s", argv[0], complaint);
}

static const char *source_extension(const at_setting *setting) {
    return setting->target.gpu.api == AT_CUDA ? ".cu" : ".c";
}

static gboolean compile(const at_setting *setting, const char *source, const char *extension,
                        at_scratch *scratch, char **contents, gsize *size, GError **error) {
    g_autofree char *input = at_scratch_write(scratch, source_extension(setting), source, error);
    if (!input)
        return FALSE;
    gboolean archives = strcmp(extension, ".a") == 0;
    g_autofree char *result = at_scratch_path(scratch, extension);
    g_autofree char *object = archives ? at_scratch_path(scratch, ".o") : g_strdup(result);
    g_auto(GStrv) command =
        at_compiler_command(setting, input, object, !archives && strcmp(extension, ".o") != 0);
    return at_run_tool((const char *const *)command, scratch, error) &&
           (!archives ||
            at_run_tool((const char *[]){"ar", "rcsD", result, object, NULL}, scratch, error)) &&
           g_file_get_contents(result, contents, size, error);
}

static gboolean is_same_file(const char *a, const char *b) {
    GStatBuf first, second;
    return g_stat(a, &first) == 0 && g_stat(b, &second) == 0 && first.st_ino == second.st_ino &&
           first.st_dev == second.st_dev;
}

/* The header's name is implied, so it could be one that the template includes. */
static gboolean spare_templates(const at_setting *setting, const char *path, GError **error) {
    for (guint t = 0; setting->templates && t < setting->templates->len; t++) {
        const at_template *template = g_ptr_array_index(setting->templates, t);
        for (guint i = 0; i < template->files->len; i++)
            if (is_same_file(g_ptr_array_index(template->files, i), path))
                return at_refuse(
                    error,
                    "%s is a part of the template %s, and would be lost; name another file with -o",
                    path, template->name);
    }
    return TRUE;
}

gboolean at_emit_code(const at_code *code, const char *path, GError **error) {
    static const char *const libraries[] = {
        [AT_LINUX] = ".so", [AT_WINDOWS] = ".dll", [AT_BARE_METAL] = NULL};
    const at_setting *setting = code->setting;
    const char *shared = libraries[at_platforms[setting->target.platform].system];
    const char *const extensions[] = {source_extension(setting), ".o", ".a", shared, NULL};
    const char *extension = strrchr(path, '.');
    if (!extension || !g_strv_contains(extensions, extension))
        return at_refuse(error, "cannot tell what to write to %s; end it in %s, .o%s%s or .a%s",
                         path, *extensions, shared ? ", " : "", shared ? shared : "",
                         code->has_data ? "" : ", or for the knobs alone in .h");
    g_autofree char *header_path = g_strdup_printf("%.*s.h", (int)(extension - path), path);
    if (!spare_templates(setting, path, error) || !spare_templates(setting, header_path, error))
        return FALSE;
    gboolean is_source = strcmp(extension, *extensions) == 0,
             needs_room = !is_source || code->has_data;
    g_autoptr(at_scratch) scratch = needs_room ? at_scratch_new(error) : NULL;
    g_autofree char *source = scratch || !needs_room
                                  ? code->source(code->data, scratch, is_source, error)
                                  : NULL,
                    *binary = NULL;
    gsize size = source ? strlen(source) : 0;
    return source &&
           (is_source || compile(setting, source, extension, scratch, &binary, &size, error)) &&
           at_write_if_changed(path, binary ? binary : source, size, error) &&
           at_write_if_changed(header_path, code->header, strlen(code->header), error);
}

static char *library_source(gconstpointer data, at_scratch *scratch, gboolean stands_alone,
                            GError **error) {
    const at_library *library = data;
    g_autofree char *kernels = at_library_source(library, error);
    if (!kernels || !library->weights)
        return g_steal_pointer(&kernels);
    g_autoptr(GArray) packings = g_array_new(FALSE, FALSE, sizeof(at_packing));
    g_autoptr(GString) source = g_string_new(kernels);
    g_autofree char *path = at_scratch_path(scratch, ".bin"),
                    *function = g_strconcat(library->kernels->name, "_packed", NULL);
    g_array_append_vals(packings, &(at_packing){library->kernels, library->weights}, 1);
    return at_pack(packings, path, scratch, error) &&
                   at_write_data(function, path, &library->kernels->problem->setting, stands_alone,
                                 source, error)
               ? g_string_free(g_steal_pointer(&source), FALSE)
               : NULL;
}

gboolean at_emit(const at_library *library, const char *path, GError **error) {
    at_setting setting = at_library_setting(library);
    gboolean is_knobs = g_str_has_suffix(path, ".h");
    g_autofree char *header =
        is_knobs ? at_library_knobs(library, error) : at_library_header(library);
    if (is_knobs)
        return header && spare_templates(&setting, path, error) &&
               at_write_if_changed(path, header, strlen(header), error);
    return at_emit_code(
        &(at_code){&setting, header, library_source, library, library->weights != NULL}, path,
        error);
}
