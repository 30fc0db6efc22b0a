#include "templates/default.h"

#include "templates/walk.h"

#include <math.h>

enum { MAX_SWEEPS = 6, VALUES_PER_KNOB = 24, RESTARTS = 4, REPAIR_STEPS = 100, REACH = 2 };

/* Restarts are wasted on a template that is this far behind another without them. */
static const double out_of_reach = 1.25;

static gboolean differs_within(const at_config *a, const at_config *b, at_knob_set free) {
    for (guint i = 0; i < a->space->knobs->len; i++)
        if (a->choices[i] != b->choices[i] && !(free >> i & 1))
            return FALSE;
    return TRUE;
}

typedef struct {
    at_config *best;
    double least;
    at_knob_set free;
    at_frame frame;
} descent;

/* Others give way where a constraint makes them. FALSE if they cannot. */
static gboolean try_value(descent *d, const at_config *wanted, guint index) {
    double estimate = at_config_rate_in(wanted, &d->frame);
    g_autoptr(at_config) repaired =
        isnan(estimate) ? at_config_repair_around(wanted, index, REPAIR_STEPS, &d->frame) : NULL;
    if (repaired && differs_within(repaired, d->best, d->free))
        estimate = at_config_rate_in(repaired, &d->frame);
    if (estimate < d->least * 0.999) {
        d->least = estimate;
        memcpy(d->best->choices, (repaired ? repaired : wanted)->choices,
               wanted->space->knobs->len * sizeof(guint32));
    }
    return repaired || !isnan(estimate);
}

/* Moves one knob to its best value. Past a number that nothing can meet, larger ones are no use. */
static gboolean improve_knob(descent *d, guint index) {
    const at_knob *knob = at_space_knob(d->best->space, index);
    guint values = knob->values->len, start = d->best->choices[index];
    g_autoptr(at_config) wanted = at_config_copy(d->best);
    double before = d->least;
    for (guint choice = 0; choice < values; choice += 1 + values / VALUES_PER_KNOB) {
        wanted->choices[index] = choice;
        if (!try_value(d, wanted, index) && choice > start && at_knob_is_numeric(knob))
            break;
    }
    return d->least < before;
}

static void descend(at_config *config, at_knob_set free, gboolean backwards) {
    descent d = {config, .free = free};
    at_frame_start(&d.frame, config->space);
    d.least = at_config_rate_in(config, &d.frame);
    guint knobs = isnan(d.least) ? 0 : config->space->knobs->len;
    for (guint step = 0, end = knobs; step < MIN(end, MAX_SWEEPS * knobs); step++) {
        guint index = backwards ? knobs - 1 - step % knobs : step % knobs;
        if ((free & at_expr_knobs(config->space->estimate)) >> index & 1 && improve_knob(&d, index))
            end = step + knobs;
    }
}

void at_config_descend(at_config *config, at_knob_set free) {
    descend(config, free, FALSE);
}

/* Takes over `start`, which may be NULL. */
static void try_start(at_config *best, at_config *start, at_knob_set free, gboolean backwards) {
    if (start)
        descend(start, free, backwards);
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
        try_start(config, declared, AT_ALL_KNOBS, TRUE);
    }
    return config;
}

void at_config_take_estimated(at_config *config, const at_config *from) {
    const at_space *space = config->space;
    for (guint knob = 0; space->estimate && knob < space->knobs->len; knob++)
        if (at_expr_knobs(space->estimate) >> knob & 1)
            config->choices[knob] = from->choices[knob];
}

/* Knobs that the estimate does not see keep their declared values. */
static void restart(at_config *config) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(0);
    for (int i = 0; config->space->estimate && i < RESTARTS; i++) {
        g_autoptr(at_config) sample = at_space_sample(config->space, rand);
        g_autoptr(at_config) start = at_config_copy(config);
        at_config_take_estimated(start, sample ? sample : config);
        try_start(config, at_config_repair(start), AT_ALL_KNOBS, i % 2);
    }
}

/* A step may only pay once the run-time knobs have followed it, as a block must follow its tile. */
static at_config *polish(at_config *config) {
    const at_space *space = config->space;
    at_knob_set estimated = space->estimate ? at_expr_knobs(space->estimate) : 0;
    at_knob_set leading = estimated & space->runtime_knobs ? estimated & ~space->runtime_knobs : 0;
    at_frame frame;
    at_frame_start(&frame, space);
    for (guint i = 0; i < space->knobs->len; i++)
        for (int step = -REACH; leading >> i & 1 && step <= REACH; step++) {
            g_autoptr(at_config) wanted = at_config_copy(config);
            wanted->choices[i] += (guint32)step;
            if (step && wanted->choices[i] < at_space_knob(space, i)->values->len)
                try_start(config, at_config_repair_around(wanted, i, REPAIR_STEPS, &frame),
                          space->runtime_knobs, TRUE);
        }
    return config;
}

at_config *at_space_default(const at_space *space, GError **error) {
    at_config *config = rough_default(space, error);
    if (config)
        restart(config);
    return config ? polish(config) : NULL;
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
    return best ? polish(at_config_copy(best)) : NULL;
}
