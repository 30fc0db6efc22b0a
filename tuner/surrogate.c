#include "tuner/surrogate.h"

#include "tuner/features.h"

#include <math.h>

enum { MOST_KEPT = 176, TOURNAMENT = 4, STEPS = 4 };

/* How far merit is thought to stray from the estimate, worth as much as a few trials. */
static const double prior_deviation = 0.2, prior_trials = 4;

typedef struct {
    at_config *config;
    float *point;
    guint64 build;
    double estimate, loss;
} observation;

struct at_surrogate {
    guint dimensions;
    at_gp *gp;
    observation kept[MOST_KEPT]; /* the best first, failures last */
    guint count, learnt, learnt_at_fit;
    at_yardstick yardstick;
    double offset, deviation;
};

at_surrogate *at_surrogate_new(const at_space *space) {
    at_surrogate *surrogate = g_new0(at_surrogate, 1);
    surrogate->dimensions = at_features_count(space);
    surrogate->gp = at_gp_new(surrogate->dimensions);
    return surrogate;
}

static void forget(at_surrogate *s, guint index) {
    g_free(s->kept[index].config);
    g_free(s->kept[index].point);
    memmove(&s->kept[index], &s->kept[index + 1], (--s->count - index) * sizeof *s->kept);
}

void at_surrogate_free(at_surrogate *surrogate) {
    while (surrogate->count)
        forget(surrogate, surrogate->count - 1);
    at_gp_free(surrogate->gp);
    g_free(surrogate);
}

/* The least missed trial is one that many better ones share a build with; else a poor one. */
static guint choose_victim(const at_surrogate *s, GRand *rand) {
    guint victim = 0, victim_score = 0;
    for (int round = 0; round < TOURNAMENT; round++) {
        guint index = g_rand_int_range(rand, 1, (gint32)s->count), score = index;
        for (guint better = 0; better < index; better++)
            score += s->kept[better].build == s->kept[index].build ? MOST_KEPT : 0;
        if (score > victim_score) {
            victim = index;
            victim_score = score;
        }
    }
    return victim;
}

void at_surrogate_learn(at_surrogate *s, const at_config *config, double loss, GRand *rand) {
    if (s->count == MOST_KEPT)
        forget(s, choose_victim(s, rand));
    observation o = {at_config_copy(config), g_new(float, s->dimensions + 1),
                     at_config_build_id(config), .loss = isnan(loss) ? INFINITY : loss};
    o.estimate = at_features_fill(config, o.point);
    guint place = s->count++;
    for (; place > 0 && s->kept[place - 1].loss > o.loss; place--)
        s->kept[place] = s->kept[place - 1];
    s->kept[place] = o;
    s->learnt++;
}

/* A failure counts as the worst success. Losses that are not all positive have no ratios. */
static double merit(const at_yardstick *y, double loss) {
    loss = MIN(loss, y->worst);
    if (isinf(y->best))
        return 0;
    if (y->best > 0)
        return y->best / loss;
    return y->worst > y->best ? (y->worst - loss) / (y->worst - y->best) : 1;
}

static double prior_merit(const at_yardstick *y, double estimate) {
    return isnan(estimate * y->calibration) ? 0.5 : y->best / (estimate * y->calibration);
}

void at_surrogate_train(at_surrogate *s, const at_yardstick *yardstick) {
    const float *points[MOST_KEPT];
    double residuals[MOST_KEPT], sum = 0, squares = prior_trials * pow(prior_deviation, 2);
    s->yardstick = *yardstick;
    for (guint i = 0; i < s->count; i++) {
        points[i] = s->kept[i].point;
        residuals[i] =
            merit(yardstick, s->kept[i].loss) - prior_merit(yardstick, s->kept[i].estimate);
        sum += residuals[i];
    }
    s->offset = sum / (s->count + 1);
    for (guint i = 0; i < s->count; i++)
        squares += pow(residuals[i] - s->offset, 2);
    s->deviation = sqrt(squares / (s->count + prior_trials));
    for (guint i = 0; i < s->count; i++)
        residuals[i] = (residuals[i] - s->offset) / s->deviation;
    /* Scales settle, so learning them again waits for a tenth more trials. */
    gboolean refit = s->count >= 4 && s->learnt > s->learnt_at_fit + s->learnt_at_fit / 10;
    int steps = !refit ? 0 : s->learnt > 2 * s->learnt_at_fit ? 3 * STEPS : STEPS;
    at_gp_train(s->gp, points, residuals, s->count, steps);
    s->learnt_at_fit = refit ? s->learnt : s->learnt_at_fit;
}

const at_config *at_surrogate_pick_parent(const at_surrogate *s, GRand *rand) {
    return s->count ? s->kept[(guint)(pow(g_rand_double(rand), 4) * s->count)].config : NULL;
}

at_candidate *at_candidate_new(const at_surrogate *s, at_config *config) {
    at_candidate *candidate = g_new0(at_candidate, 1);
    candidate->config = config;
    candidate->belief.point = candidate->point = g_new(float, s->dimensions + 1);
    candidate->estimate = at_features_fill(config, candidate->point);
    return candidate;
}

void at_candidate_free(at_candidate *candidate) {
    g_free(candidate->config);
    g_free(candidate->point);
    g_free(candidate);
}

double at_surrogate_promise(const at_surrogate *s, at_candidate *candidate, double incumbent) {
    at_gp_update(s->gp, &candidate->belief);
    double mean = prior_merit(&s->yardstick, candidate->estimate) + s->offset +
                  s->deviation * candidate->belief.mean;
    double spread = s->deviation * sqrt(candidate->belief.variance);
    double z = (mean - incumbent) / spread;
    return spread * (z * erfc(-z / G_SQRT2) / 2 + exp(-z * z / 2) / sqrt(2 * G_PI));
}

void at_surrogate_assume(at_surrogate *s, at_candidate *candidate) {
    at_gp_assume(s->gp, &candidate->belief);
}
