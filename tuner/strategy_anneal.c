/* Simulated annealing. The walker moves to any better trial, and to a worse one with a chance that
 * falls with its shortfall and with the temperature. Once cold, it is heated and starts again. */
#include "tuner/moves.h"
#include "tuner/strategy.h"
#include "tuner/yardstick.h"

enum { ATTEMPTS = 50, LONGEST_COOLING = 200 };

/* In merit. The chance of a jump to anywhere, which may be another template, is the temperature. */
static const double hot = 0.2, cold = 0.005;

typedef struct {
    at_field *field;
    at_yardstick yardstick;
    at_config *place;
    double loss;
    gint64 steps;
} walker;

static void *start(at_field *field) {
    walker *w = g_new(walker, 1);
    *w = (walker){field, AT_YARDSTICK_INIT};
    return w;
}

static void finish(void *state) {
    g_free(((walker *)state)->place);
    g_free(state);
}

static double temperature(const walker *w) {
    gint64 budget = w->field->trial_budget;
    gint64 period = budget > 0 ? MIN(budget, LONGEST_COOLING) : LONGEST_COOLING;
    return hot * pow(cold / hot, (double)(w->steps % period) / (double)period);
}

static void learn(void *state, const at_config *config, double loss) {
    walker *w = state;
    w->steps++;
    if (isnan(loss))
        return;
    at_yardstick_learn(&w->yardstick, config, loss);
    double gain =
        at_yardstick_merit(&w->yardstick, loss) - at_yardstick_merit(&w->yardstick, w->loss);
    if (w->place && g_rand_double(w->field->rand) >= exp(gain / temperature(w)))
        return;
    g_free(w->place);
    w->place = at_config_copy(config);
    w->loss = loss;
}

static void propose(void *state, at_field *field) {
    const walker *w = state;
    if (at_field_propose_openings(field) || !w->place)
        return;
    for (guint i = 0; i < ATTEMPTS * field->width && field->round->len < field->width; i++)
        if (!at_field_propose(field, at_mutate(w->place, AT_ALL_KNOBS, field->rand)) &&
            g_rand_double(field->rand) < temperature(w))
            at_field_propose_draws(field, 1, TRUE);
}

const at_strategy at_strategy_anneal = {
    "anneal", start, propose, learn, finish, (const char *const[]){"annealing", "sa", NULL}};
