/* The search on formulas for costs: no template, compiler or log takes part. */
#include "templates/precedent.h"
#include "tests/suite.h"
#include "tuner/budget.h"
#include "tuner/ids.h"
#include "tuner/leaders.h"

typedef struct {
    const char *tuner, *knobs;
    double (*cost)(const guint32 *choices); /* NAN fails */
    at_budget budget;
    guint32 seed;
    double noise, count;
    guint width;
    double run_seconds; /* that each trial claims to have taken */
    /* Results. */
    gint64 trials, failed;
    double best; /* without the noise */
    guint order, builds, widest;
} experiment;

typedef struct {
    at_evaluator base;
    experiment *e;
    GPtrArray *spaces;
    GQueue pending;
    GHashTable *asked, *built;
    GRand *rand;
} table;

static void submit(at_evaluator *self, at_trial *trial) {
    table *t = (table *)self;
    g_queue_push_head(&t->pending, trial); /* results come back out of order */
    t->e->widest = MAX(t->e->widest, t->pending.length);
}

static at_trial *collect(at_evaluator *self, double best, GError **error) {
    (void)best, (void)error;
    table *t = (table *)self;
    at_trial *trial = g_queue_pop_head(&t->pending);
    char *text = at_config_text(trial->config);
    t->e->order = t->e->order * 31 + g_str_hash(text);
    g_assert_true(g_hash_table_add(t->asked, text));
    g_assert_true(at_config_is_valid(trial->config));
    trial->cost = t->e->cost(trial->config->choices) *
                  (1 + t->e->noise * g_rand_double_range(t->rand, -1, 1));
    trial->run_seconds = t->e->run_seconds;
    if (trial->config->space->runtime_knobs) {
        trial->build_seconds = at_ids_add(t->built, at_config_build_id(trial->config)) ? 1e-6 : 0;
        trial->run_seconds = 1e-8;
    }
    if (isnan(trial->cost))
        at_trial_fail(trial, AT_CRASH, "as recorded");
    return trial;
}

static void abandon(at_evaluator *self) {
    g_queue_clear_full(&((table *)self)->pending, (GDestroyNotify)at_trial_free);
}

static at_claim start(experiment *e, table *t) {
    *t = (table){{e->width ? e->width : 2, submit, collect, abandon},
                 e,
                 g_ptr_array_new_with_free_func((GDestroyNotify)at_space_free),
                 G_QUEUE_INIT,
                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                 at_ids_new(),
                 g_rand_new_with_seed(e->seed)};
    g_ptr_array_add(t->spaces, space_of(e->knobs, NULL));
    e->order = 0;
    return (at_claim){
        at_search_new(&(at_search_options){t->spaces, &t->base, at_strategy_find(e->tuner, NULL),
                                           e->seed, e->budget.trials, e->budget.early_stopping,
                                           at_budget_is_open(e->budget)}),
        e->count ? e->count : 1};
}

static void finish(at_search *search, table *t) {
    const at_standing *standing = at_search_standing(search);
    g_assert_cmpint(standing->trials, ==, g_hash_table_size(t->asked));
    t->e->trials = standing->trials;
    t->e->failed = standing->failed;
    t->e->builds = g_hash_table_size(t->built);
    t->e->best = standing->best ? t->e->cost(standing->best->config->choices) : NAN;
    at_search_free(search);
    g_ptr_array_unref(t->spaces);
    g_hash_table_unref(t->asked);
    g_hash_table_unref(t->built);
    g_rand_free(t->rand);
}

/* They share the budget of the first. */
static void run_together(experiment *all, guint count) {
    g_autofree table *tables = g_new(table, count);
    g_autofree at_claim *claims = g_new(at_claim, count);
    for (guint i = 0; i < count; i++)
        claims[i] = start(&all[i], &tables[i]);
    g_assert_true(at_budget_spend(all[0].budget, claims, count, NULL));
    for (guint i = 0; i < count; i++)
        finish(claims[i].search, &tables[i]);
}

static experiment run(experiment e) {
    run_together(&e, 1);
    return e;
}

static double mean_best(experiment e) {
    double sum = 0;
    for (e.seed = 0; e.seed < 4; e.seed++)
        sum += run(e).best;
    return sum / 4;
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

static double falling_ramp(const guint32 *choices) {
    return -ramp(choices);
}

TEST(search, every_strategy_covers_a_space_once) {
    for (const at_strategy *const *s = at_strategies; *s; s++) {
        experiment e = run((experiment){(*s)->name, small, ramp, trials(1000)});
        g_assert_cmpint(e.trials, ==, 21);
        g_assert_cmpint(e.failed, ==, 4);
        g_assert_cmpfloat(e.best, ==, 10);
        e.cost = falling_ramp;
        g_assert_cmpfloat(run(e).best, ==, -20);
    }
}

static double wide_bowl(const guint32 *choices) {
    return pow(choices[0] - 333.0, 2) + pow(choices[1] - 77.0, 2) - 1e6;
}

TEST(search, the_model_takes_the_last_steps_along_a_long_knob) {
    for (guint32 seed = 0; seed < 4; seed++)
        g_assert_cmpfloat(
            run((experiment){"model", "knob A 0..999\nknob B 0..999", wide_bowl, trials(-1), seed})
                .best,
            ==, -1e6);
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

TEST(search, the_guided_strategies_beat_chance) {
    g_assert_cmpfloat(mean_best((experiment){"model", large, bowl, trials(60)}), <, 1.02);
    double chance = mean_best((experiment){"random", large, bowl, trials(200)});
    g_assert_cmpfloat(chance, >, 1.05);
    static const char *const names[] = {"ga", "annealing", "XGB_rank_knob"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        g_assert_cmpfloat(mean_best((experiment){names[i], large, bowl, trials(200)}) - 1, <,
                          (chance - 1) / 3);
}

TEST(search, the_model_sees_through_noise) {
    g_assert_cmpfloat(mean_best((experiment){"model", large, bowl, trials(80), .noise = 0.1}), <,
                      1.08);
}

/* The best lies at the edge of what works, and three quarters of the space do not. */
static double cliff(const guint32 *c) {
    return c[0] > 7 || c[2] > 7 ? NAN : 30.0 - c[0] - c[2] + c[1] / 4.0;
}

TEST(search, the_model_learns_where_trials_fail) {
    gint64 failed = 0;
    for (guint32 seed = 0; seed < 4; seed++) {
        experiment e = run((experiment){"model", large, cliff, trials(80), seed});
        g_assert_cmpfloat(e.best, <, 17);
        failed += e.failed;
    }
    g_assert_cmpint(failed, <, 4 * 80 / 2);
}

TEST(search, the_model_feeds_many_workers) {
    experiment e = run((experiment){"model", large, bowl, trials(192), .width = 32});
    g_assert_cmpint(e.widest, ==, 32);
    g_assert_cmpfloat(e.best, <, 1.02);
}

TEST(search, the_model_prefers_settings_to_builds) {
    const char *knobs = "knob A 1..16\nknob B 1..16\nknob C 1..16 runtime\nknob D 1..3 runtime";
    experiment e = run((experiment){"model", knobs, bowl, trials(-1), .noise = 0.05});
    g_assert_cmpfloat(e.best, <, 1.1);
    g_assert_cmpint(e.builds, <, e.trials / 3);
}

static double deep_bowl(const guint32 *c) {
    return 30 * bowl(c);
}

TEST(search, a_budget_goes_where_the_sum_gains_most) {
    experiment all[] = {{"model", large, bowl, trials(240)},
                        {"model", large, deep_bowl, trials(240)},
                        {"model", large, bowl, trials(240), .count = 30},
                        {"model", "knob A 1..2", flat, trials(240), .count = 1000}};
    run_together(all, G_N_ELEMENTS(all));
    g_assert_cmpint(all[0].trials + all[1].trials + all[2].trials, ==, 238);
    g_assert_cmpint(all[0].trials, >, 1);
    g_assert_cmpint(all[1].trials, >, 2 * all[0].trials);
    g_assert_cmpint(all[2].trials, >, 2 * all[0].trials);
    all[0].budget = trials(4);
    run_together(all, G_N_ELEMENTS(all));
    for (guint i = 0; i < G_N_ELEMENTS(all); i++)
        g_assert_cmpint(all[i].trials, ==, 1);
}

TEST(search, a_budget_goes_where_a_neighbour_gained) {
    experiment all[] = {{"random", large, flat, trials(200)}, {"random", large, flat, trials(200)}};
    table tables[2];
    at_claim claims[2];
    for (guint i = 0; i < 2; i++) {
        claims[i] = start(&all[i], &tables[i]);
        GArray *precedents = g_array_new(FALSE, FALSE, sizeof(at_precedent));
        at_search_advise(
            claims[i].search,
            g_array_append_vals(precedents, &(at_precedent){.rank = 1, .headroom = 0.2 * i}, 1));
    }
    g_assert_true(at_budget_spend(trials(200), claims, 2, NULL));
    for (guint i = 0; i < 2; i++)
        finish(claims[i].search, &tables[i]);
    g_assert_cmpint(all[1].trials, >, 4 * all[0].trials);
}

TEST(search, it_stops_by_itself) {
    experiment e = run((experiment){"model", large, bowl, trials(-1)});
    g_assert_cmpfloat(e.best, ==, 1);
    g_assert_cmpint(e.trials, <, 1000);
    /* Slow trials end it in the middle of a round. */
    e = run((experiment){"random", large, bowl, trials(-1), .width = 64, .run_seconds = 5});
    g_assert_cmpint(e.trials, ==, 24);
}

TEST(search, a_seed_fixes_the_run) {
    for (const at_strategy *const *s = at_strategies; *s; s++) {
        experiment e = run((experiment){(*s)->name, large, bowl, trials(40), 5});
        g_assert_cmpuint(run(e).order, ==, e.order);
        e.seed = 6;
        g_assert_true((run(e).order == e.order) == (strcmp((*s)->name, "gridsearch") == 0));
    }
}

/* The first cost is the default's. */
static guint finalists_among(const char *knobs, const double costs[3]) {
    g_autoptr(at_space) space = space_of(knobs, NULL);
    g_autoptr(at_config) default_config = at_config_new(space);
    at_leaders leaders;
    at_leaders_init(&leaders, default_config);
    for (guint32 i = 0; i < 3; i++) {
        g_autoptr(at_trial) trial = at_trial_new(at_config_new(space));
        trial->config->choices[0] = i;
        trial->cost = costs[i];
        at_leaders_offer(&leaders, trial);
    }
    g_autoptr(GPtrArray) finalists = g_ptr_array_new();
    at_leaders_pick(&leaders, 6, finalists);
    at_leaders_clear(&leaders);
    return finalists->len;
}

TEST(search, a_default_without_variables_does_not_shut_out_its_rivals) {
    const char *with_variables = "knob A 0..2\nknob B 1..2 runtime";
    g_assert_cmpuint(finalists_among(with_variables, (double[]){1, 1.5, 1.9}), ==, 2);
    g_assert_cmpuint(finalists_among(with_variables, (double[]){1, 2.1, 2.2}), ==, 1);
    g_assert_cmpuint(finalists_among(with_variables, (double[]){1.1, 1, 1.5}), ==, 2);
    g_assert_cmpuint(finalists_among("knob A 0..2", (double[]){1, 1.5, 1.9}), ==, 1);
}
