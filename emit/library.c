#include "emit/library.h"

#include "emit/bundle.h"
#include "emit/launcher.h"
#include "measure/compiler.h"
#include "templates/error.h"
#include "templates/render.h"

enum { LONGEST_NAME = 200 };

gboolean at_check_kernel_name(const char *name, GError **error) {
    static const char taken[] =
        " alignas alignof and asm auto bool break case catch char class const constexpr continue "
        "default delete do double else enum explicit export extern false float for friend goto if "
        "inline int long main namespace new not nullptr operator or private protected public "
        "register restrict return short signed sizeof static struct switch template this throw "
        "true try typedef typeof union unsigned using virtual void volatile while xor NULL "
        "offsetof memcpy memset ";
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    if (!at_is_identifier(name) || strlen(name) > LONGEST_NAME)
        return at_refuse(error, "the name '%.40s' must be a C identifier: letters, digits and _",
                         name);
    return (!strstr(taken, spaced) && !g_str_has_prefix(name, "__")) ||
           at_refuse(error, "C or C++ reserves the name %s; choose another", name);
}

/* Users' text cannot end the comment, or continue its line. */
void at_write_comment_line(const char *label, const char *text, GString *out) {
    g_string_append_printf(out, " *   %-11s ", label);
    for (const char *p = text; *p; p++) {
        g_string_append_c(out, g_ascii_iscntrl(*p) || *p == '\\' ? ' ' : *p);
        if (strchr("*/?", *p) && p[1] && strchr("*/?", p[1]))
            g_string_append_c(out, ' ');
    }
    g_string_append_c(out, '\n');
}

at_setting at_library_setting(const at_library *library) {
    at_setting setting = library->kernels[library->variants - 1].problem->setting;
    for (guint i = 0; i < library->variants; i++)
        setting.threads = MAX(setting.threads, library->kernels[i].problem->setting.threads);
    return setting;
}

/* Of the kernel at `first`, with all its variants. */
static void write_comment(const at_library *library, guint first, GString *out) {
    const at_kernel *kernel = &library->kernels[first];
    const at_workload *workload = kernel->problem->workload;
    g_string_append_printf(out, "\n/* %s: %s %s\n", kernel->name, workload->task->name,
                           workload->text);
    for (guint i = 0; i < library->variants; i++) {
        g_autofree char *knobs = at_config_text(kernel[i].config),
                        *label = g_strdup_printf("variant %u", i + 1);
        if (library->variants > 1)
            at_write_comment_line(label, kernel[i].problem->key.target, out);
        at_write_comment_line("template", kernel[i].config->space->name, out);
        at_write_comment_line(at_origin_name(kernel[i].origin), knobs, out);
    }
    at_setting setting = at_library_setting(library);
    g_autofree char *flags = at_compiler_flags(&setting);
    g_autofree char *companions = at_compiler_companions(&setting);
    at_write_comment_line("cflags", flags, out);
    if (*companions)
        at_write_comment_line("tuned with", companions, out);
    g_string_append(out, " */\n");
}

void at_write_kernel_comment(const at_kernel *kernel, GString *out) {
    write_comment(&(at_library){kernel, 1, 1}, 0, out);
}

static at_gpu_api api_of(const at_library *library) {
    return library->kernels->problem->setting.target.gpu.api;
}

static void write_head(const at_library *library, guint first, GString *out) {
    const at_kernel *kernel = &library->kernels[first];
    write_comment(library, first, out);
    if (api_of(library))
        at_launcher_write_prototypes(kernel, out);
    else
        at_signature_write_prototypes(&kernel->problem->workload->signature, kernel->name, out);
    if (library->variants > 1)
        g_string_append_printf(
            out, "int %s_variant(void); /* the one that this CPU gets, from 1 */\n", kernel->name);
    if (library->weights)
        g_string_append_printf(
            out, "const void *%s_packed(void); /* the weights that were given */\n", kernel->name);
}

static GString *start_file(void) {
    return g_string_new("/* Written by autotune. Emit it again rather than edit it. */\n");
}

static GString *write_includes(at_gpu_api api, GString *out) {
    g_string_append(out, "#include <stddef.h>\n#include <stdint.h>\n");
    if (api)
        at_launcher_write_includes(api, out);
    return out;
}

GString *at_start_source(void) {
    return write_includes(AT_NO_GPU, start_file());
}

/* Kernel a_pack, say, would meet a function of kernel a. */
static gboolean check_prefixes(const at_library *library, guint index, const char *code,
                               GError **error) {
    const at_kernel *kernels = library->kernels;
    g_autofree char *prefix = g_strconcat(kernels[index].name, "_", NULL);
    for (guint i = 0; i < library->count; i += library->variants) {
        gboolean clashes = i != index && strcmp(kernels[i].name, kernels[index].name) == 0;
        for (const char *cursor = code;
             g_str_has_prefix(kernels[i].name, prefix) && !clashes && *cursor;)
            clashes = at_token_is(at_token_next(&cursor), kernels[i].name);
        if (clashes)
            return at_refuse(error, "the kernels %s and %s both need the name %s; rename one",
                             kernels[index].name, kernels[i].name, kernels[i].name);
    }
    return TRUE;
}

static gboolean write_kernel(const at_kernel *kernel, const char *name, GString *out,
                             GError **error) {
    if (kernel->problem->setting.target.gpu.api)
        return at_launcher_write_kernel(kernel, out, error);
    at_render_options options = {name,
                                 at_signature_entry_points(&kernel->problem->workload->signature)};
    return at_render(kernel->config, &options, g_string_append_c(out, '\n'), error);
}

static gboolean write_bundle(const at_kernel *variants, guint count, GString *out, GError **error) {
    const at_signature *signature = &variants->problem->workload->signature;
    g_autofree at_target *targets = g_new(at_target, count);
    for (guint i = 0; i < count; i++) {
        g_autofree char *name = at_bundle_variant_name(variants->name, i);
        targets[i] = variants[i].problem->setting.target;
        at_bundle_enter_target(&targets[i], g_string_append_c(out, '\n'));
        for (const char *const *entry = at_signature_entry_points(signature); *entry; entry++) {
            at_signature_write_head(signature, name, *entry, g_string_append(out, "static "));
            g_string_append(out, ";\n");
        }
        if (!write_kernel(&variants[i], name, out, error))
            return FALSE;
        at_bundle_leave_target(&targets[i], out);
    }
    at_bundle_write_dispatch(variants->name, signature, targets, count, out);
    return TRUE;
}

char *at_library_source(const at_library *library, GError **error) {
    g_autoptr(GString) source = write_includes(api_of(library), start_file());
    if (api_of(library))
        at_launcher_write_support(api_of(library), source);
    if (library->variants > 1)
        at_bundle_write_probe(source);
    for (guint i = 0; i < library->count; i += library->variants) {
        const at_kernel *kernel = &library->kernels[i];
        gsize start = source->len;
        g_string_append(source, api_of(library) == AT_CUDA ? "\nextern \"C\" {" : "");
        write_head(library, i, source);
        g_string_append(source, api_of(library) == AT_CUDA ? "}\n" : "");
        if (!at_check_kernel_name(kernel->name, error) ||
            !(library->variants > 1 ? write_bundle(kernel, library->variants, source, error)
                                    : write_kernel(kernel, kernel->name, source, error)) ||
            !check_prefixes(library, i, source->str + start, error))
            return NULL;
    }
    return g_string_free(g_steal_pointer(&source), FALSE);
}

static GString *start_header(const char *name, const char *kind) {
    GString *header = start_file();
    g_string_append_printf(header, "#ifndef AUTOTUNE_%s_%s\n#define AUTOTUNE_%s_%s\n", name, kind,
                           name, kind);
    return header;
}

char *at_header_around(const char *name, at_gpu_api api, const char *declarations) {
    GString *header = write_includes(api, g_string_append_c(start_header(name, "H"), '\n'));
    g_string_append_printf(header,
                           "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n%s"
                           "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
                           declarations);
    return g_string_free(header, FALSE);
}

char *at_library_header(const at_library *library) {
    g_autoptr(GString) declarations = g_string_new(NULL);
    for (guint i = 0; i < library->count; i += library->variants)
        write_head(library, i, declarations);
    return at_header_around(library->kernels->name, api_of(library), declarations->str);
}

/* A word becomes a string, with nothing in it that C would read. */
static gboolean write_macro(const char *kernel, const char *knob, at_value value, GHashTable *taken,
                            GString *out, GError **error) {
    g_autofree char *upper = g_ascii_strup(kernel, -1);
    char *name = g_strconcat(upper, "_", knob, NULL);
    if (!g_hash_table_add(taken, name))
        return at_refuse(error, "two macros would be named %s; rename the kernel %s", name, kernel);
    g_autoptr(GString) text = g_string_new(NULL);
    at_value_write(value, text);
    g_autofree char *escaped = g_strescape(text->str, NULL);
    g_string_replace(g_string_assign(text, escaped), "?", "\\?", 0);
    const char *marks = value.kind == AT_VALUE_WORD ? "\"\"" : *text->str == '-' ? "()" : "";
    g_string_append_printf(out, "#define %s %.1s%s%s\n", name, marks, text->str,
                           marks + (*marks != '\0'));
    return TRUE;
}

static gboolean write_macros(const char *name, json_t *config, GHashTable *taken, GString *out,
                             GError **error) {
    const char *knob = NULL;
    json_t *json = NULL;
    at_value value;
    json_object_foreach(config, knob, json) {
        if (!at_is_identifier(knob) || !at_value_from_json(json, &value))
            return at_fail(error, "the log's record of %s is damaged; tune it again", name);
        if (!write_macro(name, knob, value, taken, out, error))
            return FALSE;
    }
    return TRUE;
}

char *at_program_knobs(const char *program, json_t *config, GError **error) {
    g_autofree char *name = at_as_identifier(program);
    g_autoptr(GString) header = g_string_append_c(start_header(name, "KNOBS_H"), '\n');
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return write_macros(name, config, taken, header, error)
               ? g_strconcat(header->str, "\n#endif\n", NULL)
               : NULL;
}

char *at_library_knobs(const at_library *library, GError **error) {
    g_autoptr(GString) header = start_header(library->kernels->name, "KNOBS_H");
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gboolean is_fine = library->variants == 1 ||
                       at_refuse(error, "a header of knobs is for one target; write one for each");
    for (guint i = 0; is_fine && i < library->count; i++) {
        const at_kernel *kernel = &library->kernels[i];
        g_autoptr(json_t) config = at_config_to_json(kernel->config);
        write_comment(library, i, header);
        is_fine = write_macro(kernel->name, "TEMPLATE", at_word(kernel->config->space->name), taken,
                              header, error) &&
                  write_macros(kernel->name, config, taken, header, error);
    }
    return is_fine ? g_strconcat(header->str, "\n#endif\n", NULL) : NULL;
}
