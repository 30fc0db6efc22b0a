#include "emit/packer.h"

#include "emit/output.h"
#include "measure/compiler.h"
#include "templates/embedded.h"
#include "templates/error.h"
#include "templates/render.h"

#include <errno.h>
#include <glib/gstdio.h>

static gboolean write_kernel(const at_kernel *kernel, const char *name, GString *out,
                             GError **error) {
    const at_signature *signature = &kernel->problem->workload->signature;
    gboolean packs = at_signature_find(signature, AT_WEIGHTS) != NULL;
    const char *const wanted[] = {"pack", "packed_size",
                                  signature->lacks_workspace ? NULL : "workspace_size", NULL};
    if (!at_render(kernel->config, &(at_render_options){name, wanted + (packs ? 0 : 2)}, out,
                   error))
        return FALSE;
    if (packs)
        g_string_append_printf(
            out, "static void %s_any(const void *w, void *p) { %s_pack(w, p); }\n", name, name);
    return TRUE;
}

static char *program_source(const GArray *packings, GError **error) {
    g_autoptr(GString) source = g_string_new("#include <stddef.h>\n#include <stdint.h>\n"),
                       table = g_string_new(NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < packings->len; i++) {
        const at_packing *p = &g_array_index(packings, at_packing, i);
        char *name = g_hash_table_lookup(names, p->kernel);
        if (!name) {
            g_hash_table_insert(names, (gpointer)p->kernel, name = g_strdup_printf("k%u", i));
            if (!write_kernel(p->kernel, name, source, error))
                return NULL;
        }
        if (p->kernel->problem->workload->signature.lacks_workspace)
            g_string_append(table, "{0");
        else
            g_string_append_printf(table, "{%s_workspace_size", name);
        if (p->weights)
            g_string_append_printf(table, ", %s_packed_size, %s_any, %zu", name, name,
                                   g_bytes_get_size(p->weights));
        g_string_append(table, "}, ");
    }
    return g_strdup_printf("%s#define JOBS %s\n%s", source->str, table->str,
                           at_embedded_text("packing_program.h"));
}

static char *write_weights(const GArray *packings, at_scratch *scratch, GError **error) {
    g_autofree char *path = at_scratch_path(scratch, ".bin");
    FILE *file = fopen(path, "wbe");
    gboolean is_written = file != NULL;
    for (guint i = 0; is_written && i < packings->len; i++) {
        gsize size = 0;
        GBytes *weights = g_array_index(packings, at_packing, i).weights;
        const void *bytes = weights ? g_bytes_get_data(weights, &size) : "";
        is_written = fwrite(bytes, 1, size, file) == size;
    }
    if (file && fclose(file) == 0 && is_written)
        return g_steal_pointer(&path);
    at_fail(error, "TMPDIR needs more room: %s", g_strerror(errno));
    return NULL;
}

/* Without fused multiply-adds, every machine packs the same bytes. */
static char **compiler_command(const at_setting *setting, const char *source, const char *program) {
    g_autofree char *usual = g_find_program_in_path("cc");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, usual ? "cc" : "clang", "-O1", "-w", "-ffp-contract=off", source,
                            "-o", program, NULL);
    for (guint t = 0; setting->templates && t < setting->templates->len; t++) {
        const GPtrArray *flags = ((at_template *)g_ptr_array_index(setting->templates, t))->flags;
        for (guint i = 0; i < flags->len; i++)
            if (g_str_has_prefix(g_ptr_array_index(flags, i), "-I"))
                g_strv_builder_add(words, g_ptr_array_index(flags, i));
    }
    g_auto(GStrv) own = at_words_split(setting->cflags);
    for (char **flag = own; *flag; flag++)
        if (g_regex_match_simple("^-[DI].", *flag, G_REGEX_RAW, 0))
            g_strv_builder_add(words, *flag);
    g_strv_builder_add(words, "-lm");
    return g_strv_builder_end(words);
}

gboolean at_pack(GArray *packings, const char *path, at_scratch *scratch, GError **error) {
    if (!packings->len)
        return TRUE;
    g_autofree char *text = program_source(packings, error),
                    *source = text ? at_scratch_write(scratch, ".c", text, error) : NULL,
                    *weights = source ? write_weights(packings, scratch, error) : NULL;
    if (!weights)
        return FALSE;
    g_autofree char *program = at_scratch_path(scratch, ""),
                    *report = at_scratch_path(scratch, ".txt"), *numbers = NULL;
    g_auto(GStrv) command = compiler_command(
        &g_array_index(packings, at_packing, 0).kernel->problem->setting, source, program);
    gboolean has_run =
        at_run_tool((const char *const *)command, scratch, error) &&
        at_run_tool((const char *[]){program, weights, path, report, NULL}, scratch, error) &&
        g_file_get_contents(report, &numbers, NULL, error);
    g_unlink(weights);
    if (!has_run) {
        g_prefix_error(error, "packing the weights: ");
        return FALSE;
    }
    char *cursor = numbers;
    for (guint i = 0; i < packings->len; i++) {
        at_packing *p = &g_array_index(packings, at_packing, i);
        p->offset = g_ascii_strtoll(cursor, &cursor, 10);
        p->workspace_bytes = g_ascii_strtoll(cursor, &cursor, 10);
    }
    return TRUE;
}
