/* The default strategy. Each round it gathers candidates, mostly near the good trials, and takes
 * those with the greatest expected improvement, whichever template they belong to. A new build is
 * dear and a run-time knob cheap, so a round holds a few new builds, several settings of each, and
 * further settings of the builds that exist. */
#include "templates/default.h"
#include "templates/walk.h"
#include "tuner/strategy.h"
#include "tuner/surrogate.h"

#include <math.h>

enum { MUTANTS = 240, STRANGERS = 40, DESCENTS = 3, SETTINGS = 24, MOST_PER_BUILD = 10 };

/* Under a budget of trials, it should reach at least this many builds. */
enum { BUILDS_WANTED = 50 };

/* A setting that promises less is not worth even a run. */
static const double hopeless = 1e-9;

static const at_knob_set all_knobs = ~(at_knob_set)0;

typedef struct {
    at_field *field;
    GPtrArray *surrogates; /* one for each space */
    at_yardstick yardstick;
    double weighted_logs, weights; /* of loss over estimate */
    GPtrArray *pool;
    GHashTable *pooled;
} model;

static void *start(at_field *field) {
    model *m = g_new(model, 1);
    *m = (model){field,
                 g_ptr_array_new_with_free_func((GDestroyNotify)at_surrogate_free),
                 {INFINITY, -INFINITY, NAN}};
    for (guint i = 0; i < field->ledger->spaces->len; i++)
        g_ptr_array_add(m->surrogates,
                        at_surrogate_new(g_ptr_array_index(field->ledger->spaces, i)));
    return m;
}

static void finish(void *state) {
    g_ptr_array_unref(((model *)state)->surrogates);
    g_free(state);
}

static at_surrogate *surrogate_of(const model *m, const at_config *config) {
    guint index = 0;
    g_ptr_array_find((GPtrArray *)m->field->ledger->spaces, config->space, &index);
    return g_ptr_array_index(m->surrogates, index);
}

static void learn(void *state, const at_config *config, double loss) {
    model *m = state;
    at_surrogate_learn(surrogate_of(m, config), config, loss, m->field->rand);
    m->yardstick.best = fmin(m->yardstick.best, loss);
    m->yardstick.worst = fmax(m->yardstick.worst, loss);
    double ratio = loss / at_config_rate(config);
    if (ratio > 0 && m->yardstick.best > 0) {
        double weight = pow(m->yardstick.best / loss, 2);
        m->weighted_logs += weight * log(ratio);
        m->weights += weight;
        m->yardstick.calibration = exp(m->weighted_logs / m->weights);
    }
}

static void add_to_pool(model *m, at_config *config) {
    if (!config)
        return;
    guint64 id = at_config_id(config);
    if (!at_ledger_has(m->field->ledger, config) &&
        g_hash_table_add(m->pooled, g_memdup2(&id, sizeof id)))
        g_ptr_array_add(m->pool, at_candidate_new(surrogate_of(m, config), config));
    else
        g_free(config);
}

static guint nudge(const at_knob *knob, guint choice, GRand *rand) {
    int count = (int)knob->values->len;
    if (!at_knob_is_numeric(knob) || g_rand_int_range(rand, 0, 3) == 0)
        return (choice + g_rand_int_range(rand, 1, count)) % count;
    int step = (int)pow(1 + count / 4.0, g_rand_double(rand));
    int moved = (int)choice + (g_rand_boolean(rand) ? step : -step);
    return CLAMP(moved, 0, count - 1);
}

/* Changes one or more of the knobs in `free`. May be NULL. */
static at_config *mutate(const at_config *parent, at_knob_set free, GRand *rand) {
    guint movable[AT_MAX_KNOBS], index = 0;
    gint32 count = 0;
    for (guint i = 0; i < parent->space->knobs->len; i++)
        if (free >> i & 1 && at_space_knob(parent->space, i)->values->len > 1)
            movable[count++] = i;
    if (!count)
        return NULL;
    g_autoptr(at_config) child = at_config_copy(parent);
    do {
        index = movable[g_rand_int_range(rand, 0, count)];
        child->choices[index] =
            nudge(at_space_knob(parent->space, index), child->choices[index], rand);
    } while (g_rand_boolean(rand));
    return at_config_repair_around(child, index);
}

static void gather(model *m, guint space) {
    at_field *field = m->field;
    for (int i = 0; i < STRANGERS; i++) {
        at_config *stranger = at_ledger_draw(field->ledger, space, field->rand);
        if (stranger && i < DESCENTS)
            at_config_descend(stranger, all_knobs);
        add_to_pool(m, stranger);
    }
    for (int i = 0; i < MUTANTS; i++) {
        const at_config *parent =
            at_surrogate_pick_parent(g_ptr_array_index(m->surrogates, space), field->rand);
        if (!parent)
            return;
        at_knob_set runtime = parent->space->runtime_knobs;
        add_to_pool(m, mutate(parent, runtime && i % 2 ? runtime : all_knobs, field->rand));
    }
}

typedef enum { NEW_BUILD, SAME_BUILD, ANY_EXISTING_BUILD } wanted_build;

/* Proposes the most promising candidate of a kind, and returns it. `like` is for SAME_BUILD. */
static const at_candidate *take_best(model *m, wanted_build wanted, const at_config *like) {
    at_candidate *best = NULL;
    double most = wanted == NEW_BUILD ? -1 : hopeless;
    for (guint i = 0; i < m->pool->len; i++) {
        at_candidate *c = g_ptr_array_index(m->pool, i);
        if (wanted == SAME_BUILD
                ? at_config_build_id(c->config) != at_config_build_id(like)
                : at_ledger_has_build(m->field->ledger, c->config) == (wanted == NEW_BUILD))
            continue;
        double promise = at_surrogate_promise(surrogate_of(m, c->config), c, 1);
        if (promise > most && !at_ledger_has(m->field->ledger, c->config)) {
            best = c;
            most = promise;
        }
    }
    if (!best || !at_field_propose(m->field, at_config_copy(best->config)))
        return NULL;
    at_surrogate_assume(surrogate_of(m, best->config), best);
    return best;
}

/* As many settings as take about half the time that their build does. */
static guint trials_per_build(const at_field *field) {
    double count = field->run_seconds > 0 ? 0.5 * field->build_seconds / field->run_seconds : 1;
    if (field->trial_budget >= 0)
        count = MIN(count, (double)field->trial_budget / (2 * BUILDS_WANTED));
    return (guint)CLAMP(count, 1, MOST_PER_BUILD);
}

static void fill_round(model *m) {
    at_field *field = m->field;
    guint per_build = trials_per_build(field), builds = 0;
    for (const at_candidate *first;
         builds < field->width && (first = take_best(m, NEW_BUILD, NULL)); builds++) {
        for (int i = 0; per_build > 1 && i < SETTINGS; i++)
            add_to_pool(m, mutate(first->config, first->config->space->runtime_knobs, field->rand));
        for (guint i = 1; i < per_build; i++)
            take_best(m, SAME_BUILD, first->config);
    }
    for (guint i = 0; i < field->width * per_build && take_best(m, ANY_EXISTING_BUILD, NULL);)
        i++;
}

static void propose(void *state, at_field *field) {
    model *m = state;
    g_autoptr(GPtrArray) pool = g_ptr_array_new_with_free_func((GDestroyNotify)at_candidate_free);
    g_autoptr(GHashTable) pooled = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    m->pool = pool;
    m->pooled = pooled;
    /* Until something has worked, there is nothing to model. */
    if (isinf(m->yardstick.best)) {
        for (guint i = 0; i < m->surrogates->len; i++)
            at_field_propose(field,
                             at_space_default(g_ptr_array_index(field->ledger->spaces, i), NULL));
    } else {
        for (guint i = 0; i < m->surrogates->len; i++) {
            at_surrogate_train(g_ptr_array_index(m->surrogates, i), &m->yardstick);
            gather(m, i);
        }
        fill_round(m);
    }
    if (!field->round->len)
        at_field_propose_draws(field, field->width, TRUE);
}

const at_strategy at_strategy_model = {
    "model", "guided by a learned cost model", start, propose, learn, finish};
