#include "tuner/leaders.h"

#include <math.h>

/* Settings of one build are often alike but for noise, so a few of them stand for the rest. */
enum { MOST_LEADERS = 32, MOST_PER_BUILD = 2 };

/* A trial this much behind the best is not behind by chance. */
static const double contention = 0.2;

/* The default is timed as it is emitted. That can be so much faster than with run-time knobs. */
static const double head_start = 0.7;

void at_leaders_init(at_leaders *leaders, const at_config *default_config) {
    *leaders =
        (at_leaders){g_ptr_array_new_with_free_func((GDestroyNotify)at_trial_free), default_config};
}

void at_leaders_clear(at_leaders *leaders) {
    g_ptr_array_unref(leaders->trials);
}

static at_trial *leader(const at_leaders *leaders, guint place) {
    return g_ptr_array_index(leaders->trials, place);
}

void at_leaders_offer(at_leaders *leaders, const at_trial *trial) {
    guint place = leaders->trials->len;
    while (place > 0 && leader(leaders, place - 1)->cost > trial->cost)
        place--;
    g_ptr_array_insert(leaders->trials, (gint)place, at_trial_copy(trial));
    for (guint i = 0, alike = 0; i < leaders->trials->len; i++) {
        alike +=
            at_config_build_id(leader(leaders, i)->config) == at_config_build_id(trial->config);
        if (alike > MOST_PER_BUILD || i == MOST_LEADERS) {
            g_ptr_array_remove_index(leaders->trials, i);
            return;
        }
    }
}

at_trial *at_leaders_first(const at_leaders *leaders) {
    for (guint i = 0; i < leaders->trials->len; i++)
        if (leader(leaders, i)->status == AT_OK)
            return leader(leaders, i);
    return NULL;
}

static double bar_from(const at_leaders *leaders, guint place) {
    const at_trial *first = leader(leaders, place);
    if (!leaders->default_config || !first->config->space->runtime_knobs ||
        at_config_id(first->config) != at_config_id(leaders->default_config))
        return first->cost;
    return fmin(first->cost + head_start * fabs(first->cost),
                place + 1 < leaders->trials->len ? leader(leaders, place + 1)->cost : INFINITY);
}

double at_leaders_bar(const at_leaders *leaders) {
    return leaders->trials->len ? bar_from(leaders, 0) : NAN;
}

static gboolean is_same_config(gconstpointer a, gconstpointer b) {
    return at_config_id(((const at_trial *)a)->config) ==
           at_config_id(((const at_trial *)b)->config);
}

void at_leaders_pick(const at_leaders *leaders, guint count, GPtrArray *finalists) {
    double best = NAN;
    for (guint i = 0; count && i < leaders->trials->len; i++) {
        at_trial *trial = leader(leaders, i);
        guint place = 0;
        gboolean is_in = g_ptr_array_find_with_equal_func(finalists, trial, is_same_config, &place);
        if (is_in && ((at_trial *)g_ptr_array_index(finalists, place))->status != AT_OK)
            continue;
        best = isnan(best) ? bar_from(leaders, i) : best;
        if (trial->cost - best > contention * fabs(best))
            return;
        if (!is_in)
            g_ptr_array_add(finalists, trial);
        count--;
    }
}
