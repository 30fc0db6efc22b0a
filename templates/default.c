#include "templates/default.h"

#include "templates/walk.h"

#include <math.h>

enum { MAX_SWEEPS = 6, VALUES_PER_KNOB = 24, RESTARTS = 4 };

/* Restarts are wasted on a template that is this far behind another without them. */
static const double out_of_reach = 1.25;

static gboolean differs_within(const at_config *a, const at_config *b, at_knob_set free) {
    for (guint i = 0; i < a->space->knobs->len; i++)
        if (a->choices[i] != b->choices[i] && !(free >> i & 1))
            return FALSE;
    return TRUE;
}

/* Moves one knob to its best value. Others give way where a constraint makes them. */
static gboolean improve_knob(at_config *config, guint index, at_knob_set free, double *least) {
    guint values = at_space_knob(config->space, index)->values->len, start = config->choices[index];
    g_autoptr(at_config) wanted = at_config_copy(config);
    double before = *least;
    for (guint choice = 0; choice < values; choice += 1 + values / VALUES_PER_KNOB) {
        wanted->choices[index] = choice;
        double estimate = choice == start ? before : at_config_rate(wanted);
        g_autoptr(at_config) repaired =
            isnan(estimate) ? at_config_repair_around(wanted, index) : NULL;
        if (repaired && differs_within(repaired, config, free))
            estimate = at_config_rate(repaired);
        if (estimate < *least * 0.999) {
            *least = estimate;
            memcpy(config->choices, (repaired ? repaired : wanted)->choices,
                   config->space->knobs->len * sizeof(guint32));
        }
    }
    return *least < before;
}

static void descend(at_config *config, at_knob_set free, gboolean backwards) {
    double least = at_config_rate(config);
    guint knobs = isnan(least) ? 0 : config->space->knobs->len;
    for (guint step = 0, end = knobs; step < MIN(end, MAX_SWEEPS * knobs); step++) {
        guint index = backwards ? knobs - 1 - step % knobs : step % knobs;
        if ((free & at_expr_knobs(config->space->estimate)) >> index & 1 &&
            improve_knob(config, index, free, &least))
            end = step + knobs;
    }
}

void at_config_descend(at_config *config, at_knob_set free) {
    descend(config, free, FALSE);
}

/* Takes over `start`, which may be NULL. */
static void try_start(at_config *best, at_config *start, gboolean backwards) {
    if (start)
        descend(start, AT_ALL_KNOBS, backwards);
    if (start && at_config_rate(start) < 0.99 * at_config_rate(best))
        memcpy(best->choices, start->choices, best->space->knobs->len * sizeof(guint32));
    g_free(start);
}

/* Knobs that must change together, such as a tile's sides, trap a descent. Another order or another
 * start gets out. */
static at_config *rough_default(const at_space *space, GError **error) {
    at_config *config = at_space_declared_default(space, error);
    if (config) {
        at_config *declared = at_config_copy(config);
        descend(config, AT_ALL_KNOBS, FALSE);
        try_start(config, declared, TRUE);
    }
    return config;
}

/* Knobs that the estimate does not see keep their declared values. */
static void restart(at_config *config) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(0);
    for (int i = 0; config->space->estimate && i < RESTARTS; i++) {
        g_autoptr(at_config) start = at_space_sample(config->space, rand);
        for (guint knob = 0; start && knob < config->space->knobs->len; knob++)
            if (!(at_expr_knobs(config->space->estimate) >> knob & 1))
                start->choices[knob] = config->choices[knob];
        try_start(config, start ? at_config_repair(start) : NULL, i % 2);
    }
}

at_config *at_space_default(const at_space *space, GError **error) {
    at_config *config = rough_default(space, error);
    if (config)
        restart(config);
    return config;
}

at_config *at_spaces_default(const GPtrArray *spaces, GError **error) {
    g_autoptr(GPtrArray) configs = g_ptr_array_new_with_free_func(g_free);
    double least = INFINITY;
    for (guint i = 0; i < spaces->len; i++) {
        gboolean last_hope = !configs->len && i + 1 == spaces->len;
        at_config *config = rough_default(g_ptr_array_index(spaces, i), last_hope ? error : NULL);
        if (config) {
            g_ptr_array_add(configs, config);
            least = fmin(least, at_config_rate(config));
        }
    }
    const at_config *best = NULL;
    for (guint i = 0; i < configs->len; i++) {
        at_config *config = g_ptr_array_index(configs, i);
        if (at_config_rate(config) < out_of_reach * least)
            restart(config);
        if (!best || at_config_rate(config) < at_config_rate(best))
            best = config;
    }
    return best ? at_config_copy(best) : NULL;
}
