/* The default strategy. Each round it gathers candidates, mostly near the good trials, and takes
 * those with the greatest expected improvement, whichever template they belong to. A new build is
 * dear and a run-time knob cheap, so a round holds a few new builds, several settings of each, and
 * further settings of the builds that exist. */
#include "tuner/moves.h"
#include "tuner/pool.h"
#include "tuner/surrogate.h"

enum { NEIGHBOURS = 40, SETTINGS = 24, MOST_PER_BUILD = 10 };

/* Under a budget of trials, it should reach at least this many builds. */
enum { BUILDS_WANTED = 50 };

/* The model is too smooth to see the last steps along a knob of many values. After so many trials
 * with no new best, they are taken one by one. */
enum { STALLED_TRIALS = 100 };

typedef struct {
    at_field *field;
    GPtrArray *surrogates; /* one for each space */
    at_yardstick yardstick;
    GArray *precedents; /* those that the surrogates have heard of */
    at_config *best;
    guint trials_since_best;
    gboolean has_stalled;
} model;

/* The choices of one round. */
typedef struct {
    model *model;
    GPtrArray *pools, *candidates;
} ballot;

static void *start(at_field *field) {
    model *m = g_new(model, 1);
    *m = (model){field, g_ptr_array_new_with_free_func((GDestroyNotify)at_surrogate_free),
                 AT_YARDSTICK_INIT, g_array_ref(field->precedents)};
    for (guint i = 0; i < field->ledger->spaces->len; i++)
        g_ptr_array_add(m->surrogates,
                        at_surrogate_new(g_ptr_array_index(field->ledger->spaces, i)));
    return m;
}

static void finish(void *state) {
    model *m = state;
    g_ptr_array_unref(m->surrogates);
    g_array_unref(m->precedents);
    g_free(m->best);
    g_free(m);
}

static void learn(void *state, const at_config *config, double loss) {
    model *m = state;
    at_surrogate *surrogate =
        g_ptr_array_index(m->surrogates, at_ledger_space_of(m->field->ledger, config));
    at_archive_add(at_surrogate_archive(surrogate), config, loss, m->field->rand);
    if (loss < m->yardstick.best) {
        g_free(m->best);
        m->best = at_config_copy(config);
        m->trials_since_best = 0;
    }
    m->has_stalled |= m->best && m->trials_since_best++ >= STALLED_TRIALS;
    at_yardstick_learn(&m->yardstick, config, loss);
}

/* Of the space's pool, from `first` on. */
static void nominate(ballot *b, guint space, guint first) {
    const at_pool *pool = g_ptr_array_index(b->pools, space);
    for (guint i = first; i < pool->samples->len; i++)
        g_ptr_array_add(b->candidates,
                        at_candidate_new(g_ptr_array_index(b->model->surrogates, space),
                                         g_ptr_array_index(pool->samples, i)));
}

static void nominate_mutants(ballot *b, const at_config *parent, at_knob_set free, guint count) {
    guint space = at_ledger_space_of(b->model->field->ledger, parent);
    at_pool *pool = g_ptr_array_index(b->pools, space);
    guint first = pool->samples->len;
    at_pool_add_mutants(pool, parent, free, count);
    nominate(b, space, first);
}

typedef enum { NEW_BUILD, SAME_BUILD, ANY_EXISTING_BUILD } wanted_build;

/* The most promising untried candidate of a kind, or NULL. `build` is for SAME_BUILD. */
static at_candidate *find_best(const ballot *b, wanted_build wanted, guint64 build) {
    const at_ledger *ledger = b->model->field->ledger;
    at_candidate *best = NULL;
    double most = -1;
    for (guint i = 0; i < b->candidates->len; i++) {
        at_candidate *c = g_ptr_array_index(b->candidates, i);
        if (c->promise <= most ||
            (wanted == SAME_BUILD
                 ? c->sample->build != build
                 : at_ledger_has_build(ledger, c->sample->config) == (wanted == NEW_BUILD)))
            continue;
        if (at_candidate_assess(c) > most) {
            best = c;
            most = c->promise;
        }
    }
    return best;
}

/* Proposes `best`, which may be NULL, and returns it; or NULL. */
static const at_candidate *take(ballot *b, at_candidate *best) {
    if (!best || !at_field_propose(b->model->field, at_config_copy(best->sample->config)))
        return NULL;
    at_candidate_assume(best);
    best->promise = -1;
    return best;
}

static const at_candidate *take_best(ballot *b, wanted_build wanted, guint64 build) {
    return take(b, find_best(b, wanted, build));
}

/* The one that the precedents speak for most, however little there is to learn from it. */
static const at_candidate *take_advice(ballot *b) {
    at_candidate *best = NULL;
    for (guint i = 0; i < b->candidates->len; i++) {
        at_candidate *c = g_ptr_array_index(b->candidates, i);
        best = !best || c->prior > best->prior ? c : best;
    }
    return take(b, best);
}

/* As many settings as take about half the time that their build does. */
static guint trials_per_build(const at_field *field) {
    double count = field->run_seconds > 0 ? 0.5 * field->build_seconds / field->run_seconds : 1;
    if (field->trial_budget >= 0)
        count = MIN(count, (double)field->trial_budget / (2 * BUILDS_WANTED));
    return (guint)CLAMP(count, 1, MOST_PER_BUILD);
}

static void fill_round(ballot *b, gboolean has_news) {
    const at_field *field = b->model->field;
    const at_candidate *leader = find_best(b, NEW_BUILD, 0);
    if (leader) /* its neighbours may promise more still */
        nominate_mutants(b, leader->sample->config, AT_ALL_KNOBS, NEIGHBOURS);
    guint per_build = trials_per_build(field), builds = 0;
    for (; builds < field->width; builds++) {
        const at_candidate *first =
            has_news && !builds ? take_advice(b) : take_best(b, NEW_BUILD, 0);
        if (!first)
            break;
        if (per_build > 1)
            nominate_mutants(b, first->sample->config, first->sample->config->space->runtime_knobs,
                             SETTINGS);
        for (guint i = 1; i < per_build; i++)
            take_best(b, SAME_BUILD, first->sample->build);
    }
    for (guint i = 0; i < field->width * per_build && take_best(b, ANY_EXISTING_BUILD, 0);)
        i++;
}

/* Returns whether there were new ones. */
static gboolean heed_precedents(model *m) {
    if (m->precedents == m->field->precedents)
        return FALSE;
    g_array_unref(m->precedents);
    m->precedents = g_array_ref(m->field->precedents);
    for (guint i = 0; i < m->surrogates->len; i++)
        at_surrogate_advise(g_ptr_array_index(m->surrogates, i), m->precedents, m->field->rand);
    return m->precedents->len > 0;
}

static void propose_next_values(const model *m) {
    for (guint i = 0; i < 2 * m->best->space->knobs->len; i++) {
        const at_knob *knob = at_space_knob(m->best->space, i / 2);
        g_autoptr(at_config) next = at_config_copy(m->best);
        next->choices[i / 2] += i % 2 ? 1 : -1;
        if (at_knob_is_numeric(knob) && next->choices[i / 2] < knob->values->len &&
            at_config_is_valid(next))
            at_field_propose(m->field, g_steal_pointer(&next));
    }
}

static void propose(void *state, at_field *field) {
    model *m = state;
    /* Until something has worked, there is nothing to model. */
    if (isinf(m->yardstick.best)) {
        at_field_propose_openings(field);
        return;
    }
    gboolean has_news = heed_precedents(m);
    g_autoptr(GPtrArray) pools = g_ptr_array_new_with_free_func((GDestroyNotify)at_pool_free);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    ballot b = {m, pools, candidates};
    for (guint i = 0; i < m->surrogates->len; i++) {
        at_surrogate *surrogate = g_ptr_array_index(m->surrogates, i);
        at_surrogate_train(surrogate, &m->yardstick);
        g_ptr_array_add(pools, at_pool_gather(field, i, at_surrogate_archive(surrogate)));
        nominate(&b, i, 0);
    }
    fill_round(&b, has_news);
    if (m->has_stalled)
        propose_next_values(m);
}

const at_strategy at_strategy_model = {"model", start, propose, learn, finish};
