/* The search on tables of costs: no template, compiler or log takes part. */
#include "templates/walk.h"
#include "tests/suite.h"
#include "tuner/search.h"

typedef struct {
    at_evaluator base;
    GHashTable *costs; /* by a configuration's text; NAN fails */
    GQueue pending;
    GPtrArray *asked;
} table;

static void submit(at_evaluator *self, at_trial *trial) {
    g_queue_push_head(&((table *)self)->pending, trial); /* results come back out of order */
}

static at_trial *collect(at_evaluator *self, double best, GError **error) {
    (void)best, (void)error;
    table *t = (table *)self;
    at_trial *trial = g_queue_pop_head(&t->pending);
    char *text = at_config_text(trial->config);
    g_assert_false(g_ptr_array_find_with_equal_func(t->asked, text, g_str_equal, NULL));
    g_ptr_array_add(t->asked, text);
    const double *cost = g_hash_table_lookup(t->costs, text);
    g_assert_nonnull(cost);
    trial->cost = *cost;
    if (isnan(*cost))
        at_trial_fail(trial, AT_CRASH, "as recorded");
    return trial;
}

static void abandon(at_evaluator *self) {
    g_queue_clear_full(&((table *)self)->pending, (GDestroyNotify)at_trial_free);
}

typedef struct {
    const char *tuner, *knobs;
    double (*cost)(const guint32 *choices);
    at_budget budget;
    guint32 seed;
    gboolean maximize;
    /* Results. */
    gint64 trials, failed;
    double best;
    const char *order;
} experiment;

static experiment run(experiment e) {
    g_autoptr(at_space) space = space_of(e.knobs, NULL);
    g_autoptr(GPtrArray) spaces = g_ptr_array_new();
    g_ptr_array_add(spaces, space);
    g_autoptr(GHashTable) costs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (at_config *config = at_space_next(space, NULL); config;) {
        g_autoptr(at_config) row = config;
        g_hash_table_insert(costs, at_config_text(row),
                            g_memdup2(&(double){e.cost(row->choices)}, sizeof(double)));
        config = at_space_next(space, row);
    }
    g_autoptr(GPtrArray) asked = g_ptr_array_new_with_free_func(g_free);
    table t = {{"points", e.maximize, 2, submit, collect, abandon}, costs, G_QUEUE_INIT, asked};
    g_autoptr(at_search) search = at_search_new(
        &(at_search_options){spaces, &t.base, at_strategy_find(e.tuner, NULL), e.seed, e.budget});
    g_assert_true(at_search_run(search, NULL));
    const at_standing *standing = at_search_standing(search);
    g_assert_cmpint(standing->trials, ==, asked->len);
    e.trials = standing->trials;
    e.failed = standing->failed;
    e.best = standing->best ? standing->best->cost : NAN;
    g_ptr_array_add(asked, NULL);
    g_autofree char *order = g_strjoinv(";", (char **)asked->pdata);
    e.order = format("%s", order);
    return e;
}

static const char small[] = "knob A 1..6\nknob B 1..6 runtime\nrequire A <= B";
static const char large[] =
    "knob A 1..16\nknob B 1..16\nknob C 1..16\nknob D x, y, z\nrequire A + B < 28";

static double ramp(const guint32 *c) {
    return c[0] == 2 ? NAN : 20.0 - c[0] - c[1];
}

static double bowl(const guint32 *c) {
    double distance = pow(c[0] - 11.0, 2) + pow(c[1] - 3.0, 2) / 2 + pow(c[2] - 8.0, 2) / 4;
    return c[2] > 13 ? NAN : 1 + distance / 20 + (c[3] != 1);
}

static double flat(const guint32 *c) {
    (void)c;
    return 3;
}

static double broken(const guint32 *c) {
    (void)c;
    return NAN;
}

static at_budget trials(gint64 count) {
    return (at_budget){count, -1, -1};
}

TEST(search, every_strategy_covers_a_space_once) {
    for (const at_strategy *const *s = at_strategies; *s; s++) {
        experiment e = run((experiment){(*s)->name, small, ramp, trials(1000)});
        g_assert_cmpint(e.trials, ==, 21);
        g_assert_cmpint(e.failed, ==, 4);
        g_assert_cmpfloat(e.best, ==, 10);
        e.maximize = TRUE;
        g_assert_cmpfloat(run(e).best, ==, 20);
    }
}

TEST(search, edge_cases_end_cleanly) {
    for (const at_strategy *const *s = at_strategies; *s; s++) {
        g_assert_cmpint(run((experiment){(*s)->name, small, flat, trials(0)}).trials, ==, 0);
        g_assert_cmpint(run((experiment){(*s)->name, small, flat, trials(7)}).trials, ==, 7);
        g_assert_cmpint(run((experiment){(*s)->name, "knob A 1", flat, trials(-1)}).trials, ==, 1);
        g_assert_cmpint(run((experiment){(*s)->name, small, flat, {-1, -1, 5}}).trials, ==, 6);
        experiment e = run((experiment){(*s)->name, small, broken, trials(-1)});
        g_assert_cmpint(e.failed, ==, 21);
        g_assert_true(isnan(e.best));
    }
}

TEST(search, the_model_beats_chance) {
    double model = 0, chance = 0;
    for (guint32 seed = 0; seed < 4; seed++) {
        model += run((experiment){"model", large, bowl, trials(60), seed}).best / 4;
        chance += run((experiment){"random", large, bowl, trials(60), seed}).best / 4;
    }
    g_assert_cmpfloat(model, <, 1.02);
    g_assert_cmpfloat(chance, >, 1.1);
}

TEST(search, it_stops_by_itself) {
    experiment e = run((experiment){"model", large, bowl, trials(-1)});
    g_assert_cmpfloat(e.best, ==, 1);
    g_assert_cmpint(e.trials, <, 1000);
}

TEST(search, a_seed_fixes_the_run) {
    experiment e = run((experiment){"model", large, bowl, trials(30), 5});
    g_assert_cmpstr(run(e).order, ==, e.order);
    e.seed = 6;
    g_assert_cmpstr(run(e).order, !=, e.order);
}
