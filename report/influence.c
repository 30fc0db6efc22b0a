#include "report/influence.h"

#include <math.h>

typedef struct {
    double count, sum;
} group;

typedef struct {
    const char *name;
    GHashTable *groups; /* by the value's text */
    double count, sum, squares;
} factor;

static void clear_factor(gpointer f) {
    g_hash_table_unref(((factor *)f)->groups);
}

static void observe(GArray *factors, const char *name, const char *value, double y) {
    guint place = 0;
    while (place < factors->len && strcmp(g_array_index(factors, factor, place).name, name) != 0)
        place++;
    if (place > AT_MAX_KNOBS)
        return;
    if (place == factors->len)
        g_array_append_vals(
            factors,
            &(factor){g_intern_string(name),
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)},
            1);
    factor *f = &g_array_index(factors, factor, place);
    group *g = g_hash_table_lookup(f->groups, value);
    if (!g)
        g_hash_table_insert(f->groups, g_strdup(value), g = g_new0(group, 1));
    *g = (group){g->count + 1, g->sum + y};
    f->count++;
    f->sum += y;
    f->squares += y * y;
}

/* The adjusted R^2 of a mean for each value; NAN where the trials cannot tell. */
static double explained(const factor *f) {
    double values = g_hash_table_size(f->groups), total = f->squares - f->sum * f->sum / f->count,
           within = f->squares;
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, f->groups);
    for (group *g; g_hash_table_iter_next(&groups, NULL, (gpointer *)&g);)
        within -= g->sum * g->sum / g->count;
    if (values < 2 || f->count < values + 2 || total < 1e-9)
        return NAN;
    return CLAMP(1 - within / (f->count - values) / (total / (f->count - 1)), 0, 1);
}

static void observe_knobs(GArray *factors, const char *config, double y) {
    g_autoptr(json_t) knobs = json_loads(config, 0, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = NULL;
    json_t *json = NULL;
    at_value value;
    json_object_foreach(knobs, name, json) if (at_value_from_json(json, &value)) {
        at_value_write(value, g_string_truncate(text, 0));
        observe(factors, name, text->str, y);
    }
}

static int greatest_first(gconstpointer a, gconstpointer b) {
    double x = ((const at_influence *)a)->share, y = ((const at_influence *)b)->share;
    return (x < y) - (x > y);
}

GArray *at_summary_influences(at_log *log, const at_summary *summary) {
    g_autoptr(GArray) factors = g_array_new(FALSE, FALSE, sizeof(factor));
    g_array_set_clear_func(factors, clear_factor);
    for (guint i = 0; summary->best && i < summary->sample->len; i++) {
        const at_point *point = &g_array_index(summary->sample, at_point, i);
        g_autoptr(at_row) row = at_log_row(log, point->id);
        double y = at_summary_has_ratios(summary) ? log2(fabs(point->cost)) : point->cost;
        if (row)
            observe(factors, "(template)", row->template, y);
        if (row && strcmp(row->template, summary->best->template) == 0)
            observe_knobs(factors, row->config, y);
    }
    GArray *influences = g_array_new(FALSE, FALSE, sizeof(at_influence));
    for (guint i = 0; i < factors->len; i++) {
        at_influence influence = {g_array_index(factors, factor, i).name,
                                  explained(&g_array_index(factors, factor, i))};
        if (!isnan(influence.share))
            g_array_append_val(influences, influence);
    }
    g_array_sort(influences, greatest_first);
    return influences;
}
