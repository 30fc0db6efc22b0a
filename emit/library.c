#include "emit/library.h"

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
static void write_comment_line(const char *label, const char *text, GString *out) {
    g_string_append_printf(out, " *   %-10s ", label);
    for (const char *p = text; *p; p++) {
        g_string_append_c(out, g_ascii_iscntrl(*p) || *p == '\\' ? ' ' : *p);
        if (strchr("*/?", *p) && p[1] && strchr("*/?", p[1]))
            g_string_append_c(out, ' ');
    }
    g_string_append_c(out, '\n');
}

static void write_head(const at_kernel *kernel, GString *out) {
    const at_workload *workload = kernel->problem->workload;
    const at_config *config = kernel->answer->trial->config;
    g_autofree char *knobs = at_config_text(config);
    g_autofree char *flags = at_compiler_flags(&kernel->problem->setting);
    g_string_append_printf(out, "\n/* %s: %s %s\n", kernel->name, workload->task->name,
                           workload->text);
    write_comment_line("template", config->space->name, out);
    write_comment_line(at_origin_name(kernel->answer->origin), knobs, out);
    write_comment_line("cflags", flags, out);
    g_string_append(out, " */\n");
    at_signature_write_prototypes(&workload->signature, kernel->name, out);
}

static GString *start_file(void) {
    return g_string_new("/* Written by autotune. Emit it again rather than edit it. */\n");
}

static const char includes[] = "#include <stddef.h>\n#include <stdint.h>\n";

/* Kernel a_pack, say, would meet a function of kernel a. */
static gboolean check_prefixes(const at_kernel *kernels, guint count, guint index, const char *code,
                               GError **error) {
    g_autofree char *prefix = g_strconcat(kernels[index].name, "_", NULL);
    for (guint i = 0; i < count; i++) {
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

char *at_library_source(const at_kernel *kernels, guint count, GError **error) {
    g_autoptr(GString) source = g_string_append(start_file(), includes);
    for (guint i = 0; i < count; i++) {
        gsize start = source->len;
        at_render_options options = {
            kernels[i].name, at_signature_entry_points(&kernels[i].problem->workload->signature)};
        write_head(&kernels[i], source);
        g_string_append_c(source, '\n');
        if (!at_check_kernel_name(kernels[i].name, error) ||
            !at_render(kernels[i].answer->trial->config, &options, source, error) ||
            !check_prefixes(kernels, count, i, source->str + start, error))
            return NULL;
    }
    return g_string_free(g_steal_pointer(&source), FALSE);
}

char *at_library_header(const at_kernel *kernels, guint count) {
    GString *header = start_file();
    g_string_append_printf(header,
                           "#ifndef AUTOTUNE_%s_H\n#define AUTOTUNE_%s_H\n\n%s\n"
                           "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
                           kernels[0].name, kernels[0].name, includes);
    for (guint i = 0; i < count; i++)
        write_head(&kernels[i], header);
    g_string_append(header, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return g_string_free(header, FALSE);
}
