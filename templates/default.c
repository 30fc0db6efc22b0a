#include "templates/default.h"

#include "templates/walk.h"

#include <math.h>

enum { MAX_SWEEPS = 6, VALUES_PER_KNOB = 24 };

static gboolean differs_within(const at_config *a, const at_config *b, at_knob_set free) {
    for (guint i = 0; i < a->space->knobs->len; i++)
        if (a->choices[i] != b->choices[i] && !(free >> i & 1))
            return FALSE;
    return TRUE;
}

/* Moves one knob to its best value. Others give way where a constraint makes them. */
static gboolean improve_knob(at_config *config, guint index, at_knob_set free, double *least) {
    guint values = at_space_knob(config->space, index)->values->len;
    g_autoptr(at_config) wanted = at_config_copy(config);
    double before = *least;
    for (guint choice = 0; choice < values; choice += 1 + values / VALUES_PER_KNOB) {
        wanted->choices[index] = choice;
        g_autoptr(at_config) moved = at_config_repair_around(wanted, index);
        if (!moved || !differs_within(moved, config, free))
            continue;
        double estimate = at_config_rate(moved);
        if (estimate < *least * 0.999) {
            *least = estimate;
            memcpy(config->choices, moved->choices, config->space->knobs->len * sizeof(guint32));
        }
    }
    return *least < before;
}

void at_config_descend(at_config *config, at_knob_set free) {
    double least = at_config_rate(config);
    gboolean improved = !isnan(least);
    for (int sweep = 0; improved && sweep < MAX_SWEEPS; sweep++) {
        improved = FALSE;
        at_knob_set relevant = free & at_expr_knobs(config->space->estimate);
        for (guint i = 0; i < config->space->knobs->len; i++)
            if (relevant >> i & 1)
                improved |= improve_knob(config, i, free, &least);
    }
}

at_config *at_space_default(const at_space *space, GError **error) {
    at_config *config = at_space_declared_default(space, error);
    if (config)
        at_config_descend(config, ~(at_knob_set)0);
    return config;
}

at_config *at_spaces_default(const GPtrArray *spaces, GError **error) {
    at_config *best = NULL;
    for (guint i = 0; i < spaces->len; i++) {
        gboolean last_hope = !best && i + 1 == spaces->len;
        g_autoptr(at_config) config =
            at_space_default(g_ptr_array_index(spaces, i), last_hope ? error : NULL);
        if (config && (!best || at_config_rate(config) < at_config_rate(best))) {
            g_free(best);
            best = g_steal_pointer(&config);
        }
    }
    return best;
}
