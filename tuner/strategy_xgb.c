/* AutoTVM's method: boosted trees learn from the trials, and each round takes the candidates that
 * they rate highest, with a few random ones. */
#include "tuner/forest.h"
#include "tuner/pool.h"
#include "tuner/yardstick.h"

enum { MOST_KEPT = 1000, FIRST_DRAWS = 12, LEAST_ROUND = 4 };

static const double random_share = 0.05;

typedef struct {
    at_field *field;
    GPtrArray *archives; /* one for each space */
    at_yardstick yardstick;
    guint learnt;
} booster;

typedef struct {
    const at_config *config;
    double merit;
} rating;

static void *start(at_field *field) {
    booster *b = g_new(booster, 1);
    *b = (booster){field, g_ptr_array_new_with_free_func((GDestroyNotify)at_archive_free),
                   AT_YARDSTICK_INIT};
    for (guint i = 0; i < field->ledger->spaces->len; i++)
        g_ptr_array_add(b->archives, at_archive_new(MOST_KEPT));
    return b;
}

static void finish(void *state) {
    g_ptr_array_unref(((booster *)state)->archives);
    g_free(state);
}

static void learn(void *state, const at_config *config, double loss) {
    booster *b = state;
    at_archive_add(g_ptr_array_index(b->archives, at_ledger_space_of(b->field->ledger, config)),
                   config, loss, b->field->rand);
    at_yardstick_learn(&b->yardstick, config, loss);
    b->learnt++;
}

static void rate(const booster *b, const at_archive *archive, const at_pool *pool,
                 GArray *ratings) {
    guint count = archive->samples->len;
    if (!count)
        return;
    g_autofree at_example *examples = g_new(at_example, count);
    for (guint i = 0; i < count; i++) {
        const at_sample *trial = at_archive_sample(archive, i);
        examples[i] = (at_example){
            trial->point, isinf(trial->loss) ? 0 : at_yardstick_merit(&b->yardstick, trial->loss),
            1};
    }
    g_autoptr(GArray) caps = at_features_caps(at_archive_sample(archive, 0)->config->space);
    g_autoptr(at_forest) forest = at_forest_new(examples, count, caps->len, b->field->rand);
    for (guint i = 0; i < pool->samples->len; i++) {
        const at_sample *candidate = g_ptr_array_index(pool->samples, i);
        g_array_append_vals(
            ratings, &(rating){candidate->config, at_forest_predict(forest, candidate->point)}, 1);
    }
}

static int highest_first(gconstpointer a, gconstpointer b) {
    double x = ((const rating *)a)->merit, y = ((const rating *)b)->merit;
    return (x < y) - (x > y);
}

static void propose(void *state, at_field *field) {
    const booster *b = state;
    if (at_field_propose_openings(field) || b->learnt < FIRST_DRAWS)
        return;
    g_autoptr(GPtrArray) pools = g_ptr_array_new_with_free_func((GDestroyNotify)at_pool_free);
    g_autoptr(GArray) ratings = g_array_new(FALSE, FALSE, sizeof(rating));
    for (guint i = 0; i < b->archives->len; i++) {
        g_ptr_array_add(pools, at_pool_gather(field, i, g_ptr_array_index(b->archives, i)));
        rate(b, g_ptr_array_index(b->archives, i), g_ptr_array_index(pools, i), ratings);
    }
    g_array_sort(ratings, highest_first);
    for (guint i = 0; i < MIN(ratings->len, MAX(LEAST_ROUND, 2 * field->width)); i++)
        if (g_rand_double(field->rand) < random_share)
            at_field_propose_draws(field, 1, TRUE);
        else
            at_field_propose(field, at_config_copy(g_array_index(ratings, rating, i).config));
}

const at_strategy at_strategy_xgb = {
    "xgb",
    start,
    propose,
    learn,
    finish,
    (const char *const[]){"xgboost", "xgb_knob", "xgb_itervar", "xgb_curve", "xgb_rank",
                          "xgb_rank_knob", "xgb_rank_itervar", "xgb_rank_curve", "xgb_rank_binary",
                          "xgb_rank_binary_knob", "xgb_rank_binary_itervar",
                          "xgb_rank_binary_curve", NULL}};
