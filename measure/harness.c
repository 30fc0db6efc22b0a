#include "measure/harness.h"

#include "measure/runner/abi.h"
#include "templates/embedded.h"
#include "templates/launch.h"
#include "templates/metric.h"
#include "templates/render.h"
#include "templates/walk.h"

static_assert((int)AT_MAX_ARGUMENTS == AT_RUNNER_ARGUMENTS && (int)AT_MAX_RANK == AT_RUNNER_RANK);
static_assert((int)AT_IGNORED == AT_USE_IGNORED && (int)AT_WEIGHTS == AT_USE_WEIGHTS &&
              (int)AT_OUTPUT == AT_USE_OUTPUT && (int)AT_UPDATED == AT_USE_UPDATED);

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

/* From the array `a`, up to the closing bracket. */
static void write_arguments(const at_signature *signature, GString *out) {
    for (guint i = 0; i < signature->count; i++) {
        const at_argument *a = &signature->arguments[i];
        g_string_append(out, i ? ", " : "(");
        if (!a->extents[0])
            g_string_append_printf(out, "*(const %s *)", at_types[a->type].c_name);
        g_string_append_printf(out, "a[%u]", i);
    }
}

static gboolean write_reference(const at_problem *problem, GString *out, GError **error) {
    static const char *const entry_points[] = {"reference", NULL};
    const at_task *task = problem->workload->task;
    g_autoptr(at_template) builtin = task->owner ? NULL : at_template_builtin(task->reference);
    g_autoptr(at_space) space =
        at_template_space(builtin ? builtin : task->owner, problem->facts, error);
    g_autoptr(at_config) config = space ? at_space_declared_default(space, error) : NULL;
    if (task->owner) {
        at_signature_write_head(&problem->workload->signature, "at_plain", "reference",
                                g_string_append(out, "static "));
        g_string_append(out, ";\n");
    }
    at_plan plan = {0};
    at_side side = task->owner && task->owner->is_for_gpu ? AT_HOST_SIDE : AT_BOTH_SIDES;
    if (side == AT_HOST_SIDE)
        g_string_append(out, "#define __host__\n#define __device__\n#define __forceinline__ "
                             "inline\n#define __constant__\n#define __constant const\n");
    if (!config ||
        (side == AT_HOST_SIDE &&
         !at_plan_make(config, &problem->workload->signature, &plan, error)) ||
        !at_render(config,
                   &(at_render_options){"at_plain", entry_points, FALSE, TRUE, side,
                                        .kernels = plan.kernels},
                   out, error))
        return FALSE;
    if (task->owner) {
        write_arguments(
            &problem->workload->signature,
            g_string_append(out, "static void at_whole(void *const *a) { at_plain_reference"));
        g_string_append(out, "); }\n");
    }
    return TRUE;
}

static void write_stand_in(const at_entrant *entrant, GString *out) {
    gsize size = 0;
    const guchar *bytes = g_bytes_get_data(entrant->library, &size);
    g_string_append_printf(out, "static const struct at_stand_in at_stand_in = {\"%s\", \"",
                           entrant->symbol);
    for (gsize i = 0; i < size; i++)
        g_string_append_printf(out, "\\%o", bytes[i]);
    g_string_append_printf(out, "\", %zu, {", size);
    for (guint i = 0; i < entrant->values->len; i++)
        g_string_append_printf(out, "%" G_GINT64_FORMAT ",",
                               g_array_index(entrant->values, gint64, i));
    g_string_append(out, "}};\n");
}

char *at_harness_source(const at_problem *problem, const at_entrant *stand_in, GError **error) {
    const at_signature *signature = &problem->workload->signature;
    g_autoptr(GString) source = start_source();
    if (stand_in)
        write_stand_in(stand_in, source);
    else if (!write_reference(problem, source, error))
        return NULL;
    g_string_append_printf(source, "const struct at_harness at_harness = {%u, {\n",
                           signature->count);
    for (const at_argument *a = signature->arguments; a < signature->arguments + signature->count;
         a++) {
        g_string_append_printf(source, "{\"%s\", %d, %d, {", a->name, a->type, a->role);
        for (int axis = 0; axis < AT_MAX_RANK; axis++)
            g_string_append_printf(source, "%" G_GINT64_FORMAT ",", a->extents[axis]);
        write_real(a->low, ", ", g_string_append(source, "}, "));
        write_real(a->high, a->is_given ? ", 1},\n" : ", 0},\n", source);
    }
    write_real(signature->depth,
               stand_in                         ? ", 0, 0, &at_stand_in};\n"
               : problem->workload->task->owner ? ", 0, at_whole, 0};\n"
                                                : ", at_plain_reference, 0, 0};\n",
               g_string_append(source, "}, "));
    return g_string_free(g_steal_pointer(&source), FALSE);
}

static void write_variant(const at_problem *problem, gboolean as_emitted, GString *out) {
    const at_signature *signature = &problem->workload->signature;
    gboolean packs = at_signature_find(signature, AT_WEIGHTS) != NULL;
    gboolean reports = problem->workload->task->metric != NULL;
    g_autoptr(GString) glue =
        g_string_new("static void @_at_call(void *const *a, void *w) { (void)w; @");
    write_arguments(signature, glue);
    g_string_append(glue, signature->lacks_workspace ? "); }\n" : ", w); }\n");
    if (reports)
        g_string_append_printf(
            glue, "static double @_at_cost(void) { return %.0f * (double)@_cost(); }\n",
            at_metric_turn(problem->key.metric, 1));
    if (packs)
        g_string_append(glue, "static void @_at_pack(const void *w, void *p) { @_pack(w, p); }\n");
    g_string_append_printf(
        glue, "const struct at_variant @_at_variant = {%s, %s, %s, @_at_call, %s, 0};\n",
        as_emitted ? "0, 0" : "@_runtime, sizeof @_runtime / sizeof *@_runtime",
        signature->lacks_workspace ? "0" : "@_workspace_size",
        packs ? "@_packed_size, @_at_pack" : "0, 0", reports ? "@_at_cost" : "0");
    g_string_replace(glue, "@", placeholder, 0);
    g_string_append(out, glue->str);
}

char *at_variant_source(const at_config *config, const at_problem *problem, gboolean as_emitted,
                        char **symbol, GError **error) {
    const at_signature *signature = &problem->workload->signature;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_addv(names, (const char **)at_signature_entry_points(signature));
    if (problem->workload->task->metric)
        g_strv_builder_add(names, "cost");
    g_auto(GStrv) entry_points = g_strv_builder_end(names);
    g_autoptr(GString) source = start_source();
    at_signature_write_prototypes(signature, placeholder, source);
    at_render_options options = {placeholder, (const char *const *)entry_points, !as_emitted, TRUE};
    if (!at_render(config, &options, source, error))
        return NULL;
    write_variant(problem, as_emitted, source);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA1, source->str, -1);
    g_autofree char *name = g_strdup_printf("k%.*s", NAME_DIGITS, sum);
    g_auto(GStrv) pieces = g_strsplit(source->str, placeholder, -1);
    *symbol = g_strconcat(name, "_at_variant", NULL);
    return g_strjoinv(name, pieces);
}

char *at_harness_explain(const at_signature *signature, const char *complaint) {
    g_autoptr(GRegex) prefix = g_regex_new("\\b(k[0-9a-f]{16}|at_plain)_", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) kernel = g_regex_new("\\bk[0-9a-f]{16}\\b", G_REGEX_RAW, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(prefix, complaint, -1, 0, "", 0, NULL);
    g_autofree char *named = g_regex_replace_literal(kernel, bare, -1, 0, "kernel", 0, NULL);
    GString *text = g_string_new(named);
    static const char *const entry_points[] = {"kernel", "reference", "pack"};
    for (guint i = 0; i < G_N_ELEMENTS(entry_points); i++) {
        g_autofree char *conflict = g_strdup_printf("conflicting types for '%s'", entry_points[i]);
        if (!strstr(named, conflict))
            continue;
        g_string_append_printf(text, "; it must be void %s", entry_points[i]);
        at_signature_write_parameters(signature, entry_points[i], TRUE, text);
    }
    return g_string_free(text, FALSE);
}
