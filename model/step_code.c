#include "model/step_code.h"

#include "model/window.h"
#include "templates/render.h"
#include "templates/template.h"

/* A flat loop is cut into jobs of this many elements at most, and at least. */
enum { LONGEST_JOB = 256, SHORTEST_JOB = 16 };

/* A long formula waits on itself unless four vectors go through it at once. */
enum { INTERLEAVED_ELEMENTS = 4 * 16 };
static const char interleaving[] = "#ifdef __clang__\n"
                                   "#pragma clang diagnostic ignored \"-Wpass-failed\"\n"
                                   "#pragma clang loop interleave_count(4)\n"
                                   "#endif\n";

static gboolean render(const char *file, const at_scope *facts, const char *name,
                       const char *const *entry_points, GString *out, GError **error) {
    g_autoptr(at_template) template = at_template_builtin(file);
    g_autoptr(at_space) space = at_template_space(template, facts, error);
    g_autoptr(at_config) config = space ? at_config_new(space) : NULL;
    return config && at_render(config, &(at_render_options){name, entry_points}, out, error);
}

gboolean at_write_formulas(const GPtrArray *steps, const char *prefix, GString *out,
                           GError **error) {
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < steps->len; i++)
        for (const char *p = ((at_step *)g_ptr_array_index(steps, i))->formula;
             p && (p = strchr(p, '@')); p++)
            g_hash_table_add(used, g_strndup(p + 1, strcspn(p + 1, "(")));
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(used, NULL);
    return !*names || render("step_formulas.c", NULL, prefix, names, out, error);
}

/* With a stride for each operand, and last for the output. */
typedef struct {
    gint64 extent, strides[AT_MAX_OPERANDS + 1];
} loop;

static gboolean continues(const loop *outer, const loop *inner, int count) {
    for (int i = 0; i <= count; i++)
        if (outer->strides[i] != inner->strides[i] * inner->extent)
            return FALSE;
    return TRUE;
}

/* In the output's order, and joined where every operand allows. Returns their number. */
static int find_loops(const at_step *step, loop loops[AT_MAX_AXES]) {
    at_order order = at_tensor_order(&step->output);
    int depth = 0;
    loops[0] = (loop){1};
    for (int i = 0; i < step->output.rank; i++) {
        int axis = order.axes[i];
        loop next = {step->output.extents[axis]};
        for (int j = 0; j <= step->count; j++)
            next.strides[j] = (j < step->count ? &step->operands[j] : &step->output)->strides[axis];
        if (next.extent > 1 && depth && continues(&loops[depth - 1], &next, step->count))
            next.extent *= loops[--depth].extent;
        if (next.extent > 1)
            loops[depth++] = next;
    }
    gint64 length = MIN(loops->extent & -loops->extent, LONGEST_JOB);
    if (depth > 1 || length < SHORTEST_JOB)
        return MAX(depth, 1);
    loops[1] = loops[0];
    loops[1].extent = length;
    loops->extent /= length;
    for (int j = 0; j <= step->count; j++)
        loops->strides[j] *= length;
    return 2;
}

static void write_index(const loop *loops, int depth, int operand, GString *out) {
    const char *plus = "";
    g_string_append_c(out, '[');
    for (int i = 0; i < depth; i++) {
        gint64 stride = loops[i].strides[operand];
        if (stride)
            g_string_append_printf(out, "%si%d", plus, i);
        if (stride && stride != 1)
            g_string_append_printf(out, " * %" G_GINT64_FORMAT, stride);
        plus = stride ? " + " : plus;
    }
    g_string_append(out, *plus ? "]" : "0]");
}

static gint64 write_map(const at_step *step, const char *name, const char *prefix,
                        gboolean is_plain, GString *out) {
    loop loops[AT_MAX_AXES];
    int depth = find_loops(step, loops), operand = 0;
    g_string_append_printf(out, "static void %s(", name);
    for (int i = 0; i < step->count; i++)
        g_string_append_printf(out, "const %s *restrict x%d, ",
                               at_types[step->operands[i].store->type].c_name, i);
    g_string_append_printf(out,
                           "%s *restrict y, ptrdiff_t first, ptrdiff_t end) {\n"
                           "    for (ptrdiff_t i0 = first; i0 < end; i0++)\n",
                           at_types[step->output.store->type].c_name);
    for (int i = 1; i < depth; i++) {
        if (i == depth - 1 && !is_plain && strchr(step->formula, '@') &&
            loops[i].extent % INTERLEAVED_ELEMENTS == 0)
            g_string_append(out, interleaving);
        g_string_append_printf(out,
                               "%*sfor (ptrdiff_t i%d = 0; i%d < %" G_GINT64_FORMAT "; i%d++)\n",
                               4 * (i + 1), "", i, i, loops[i].extent, i);
    }
    g_string_append_printf(out, "%*sy", 4 * (depth + 1), "");
    write_index(loops, depth, step->count, out);
    g_string_append(out, " = ");
    for (const char *p = step->formula; *p; p++)
        if (*p == '$') {
            g_string_append_printf(out, "x%d", operand);
            write_index(loops, depth, operand++, out);
        } else if (*p == '@') {
            g_string_append_printf(out, "%s_", prefix);
        } else {
            g_string_append_c(out, *p);
        }
    g_string_append(out, ";\n}\n");
    return loops->extent;
}

static gboolean write_window(const at_step *step, const char *name, GString *out, GError **error) {
    const at_window *w = step->window;
    const char *type = at_types[step->output.store->type].c_name;
    const struct {
        const char *name;
        gint64 value;
    } numbers[] = {{"TAKES_MOST", w->combining == AT_COMBINE_MOST},
                   {"ROWS", w->extents[0]},
                   {"COLUMNS", w->extents[1]},
                   {"INNER", w->inner},
                   {"NEW_ROWS", w->taps[0].outputs},
                   {"NEW_COLUMNS", w->taps[1].outputs},
                   {"ROW_TAPS", w->taps[0].taps},
                   {"COLUMN_TAPS", w->taps[1].taps}};
    g_autoptr(at_scope) facts = at_scope_new();
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
        at_scope_set_integer(facts, numbers[i].name, numbers[i].value);
    at_scope_set(facts, "FACTOR", at_real(w->factor));
    at_scope_set(facts, "ELEMENT", at_word(type));
    return render(step->kind == AT_STEP_REDUCE ? "step_reduce.c" : "step_resample.c", facts, name,
                  (const char *[]){"kernel", NULL}, out, error);
}

gboolean at_write_step(const at_step *step, const char *name, const char *prefix, gboolean is_plain,
                       gint64 *jobs, GString *out, GError **error) {
    const at_window *w = step->window;
    *jobs =
        !w ? write_map(step, name, prefix, is_plain, out) : w->outer * MAX(w->taps[0].outputs, 1);
    return !w || write_window(step, name, out, error);
}
