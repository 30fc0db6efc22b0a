#include "measure/harness.h"

#include "measure/runner/abi.h"
#include "templates/embedded.h"
#include "templates/render.h"

G_STATIC_ASSERT((int)AT_MAX_ARGUMENTS == AT_RUNNER_ARGUMENTS && (int)AT_MAX_RANK == AT_RUNNER_RANK);
G_STATIC_ASSERT((int)AT_I8 == AT_ELEMENT_I8 && (int)AT_I32 == AT_ELEMENT_I32);
G_STATIC_ASSERT((int)AT_IGNORED == AT_USE_IGNORED && (int)AT_WEIGHTS == AT_USE_WEIGHTS &&
                (int)AT_OUTPUT == AT_USE_OUTPUT);

/* Stands for a variant's name until its text, which that name is a hash of, is known. */
static const char placeholder[] = "at_placeholder";
enum { NAME_DIGITS = 16 };

static GString *start_source(void) {
    return g_string_new(at_embedded_text("abi.h"));
}

static void write_real(double real, const char *after, GString *out) {
    at_value_write(at_real(real), out);
    g_string_append(out, after);
}

char *at_harness_source(const at_problem *problem, GError **error) {
    static const char *const entry_points[] = {"reference", NULL};
    const at_signature *signature = &problem->workload->signature;
    g_autoptr(at_template) template = at_template_builtin(problem->workload->task->reference);
    g_autoptr(at_space) space = at_template_space(template, problem->facts, error);
    g_autoptr(at_config) config = space ? at_config_new(space) : NULL;
    g_autoptr(GString) source = start_source();
    if (!config || !at_render(config, &(at_render_options){"plain", entry_points}, source, error))
        return NULL;
    g_string_append_printf(source, "const struct at_harness at_harness = {%u, {\n",
                           signature->count);
    for (const at_argument *a = signature->arguments; a < signature->arguments + signature->count;
         a++) {
        g_string_append_printf(source, "{\"%s\", %d, %d, {", a->name, a->type, a->role);
        for (int axis = 0; axis < AT_MAX_RANK; axis++)
            g_string_append_printf(source, "%" G_GINT64_FORMAT ",", a->extents[axis]);
        write_real(a->low, ", ", g_string_append(source, "}, "));
        write_real(a->high, "},\n", source);
    }
    write_real(signature->depth, ", plain_reference};\n", g_string_append(source, "}, "));
    return g_string_free(g_steal_pointer(&source), FALSE);
}

static void write_variant(const at_signature *signature, gboolean as_emitted, GString *out) {
    gboolean packs = at_signature_find(signature, AT_WEIGHTS) != NULL;
    g_autoptr(GString) glue = g_string_new("static void @_at_call(void *const *a, void *w) { @(");
    for (guint i = 0; i < signature->count; i++)
        g_string_append_printf(glue, "a[%u], ", i);
    g_string_append(glue, "w); }\n");
    if (packs)
        g_string_append(glue, "static void @_at_pack(const void *w, void *p) { @_pack(w, p); }\n");
    g_string_append_printf(
        glue, "const struct at_variant @_at_variant = {%s, @_workspace_size, %s, @_at_call};\n",
        as_emitted ? "0, 0" : "@_runtime, sizeof @_runtime / sizeof *@_runtime",
        packs ? "@_packed_size, @_at_pack" : "0, 0");
    g_string_replace(glue, "@", placeholder, 0);
    g_string_append(out, glue->str);
}

char *at_variant_source(const at_config *config, const at_signature *signature, gboolean as_emitted,
                        char **symbol, GError **error) {
    g_autoptr(GString) source = start_source();
    at_signature_write_prototypes(signature, placeholder, source);
    at_render_options options = {placeholder, at_signature_entry_points(signature), !as_emitted};
    if (!at_render(config, &options, source, error))
        return NULL;
    write_variant(signature, as_emitted, source);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA1, source->str, -1);
    g_autofree char *name = g_strdup_printf("k%.*s", NAME_DIGITS, sum);
    g_auto(GStrv) pieces = g_strsplit(source->str, placeholder, -1);
    *symbol = g_strconcat(name, "_at_variant", NULL);
    return g_strjoinv(name, pieces);
}
