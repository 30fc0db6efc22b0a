#include "tuner/surrogate.h"

#include "templates/precedent.h"
#include "tuner/forest.h"

enum { MOST_KEPT = 176, STEPS = 6, REFITS = 10, LATE_REFITS = 4 };

/* How far merit is thought to stray from the prior, worth as much as a few trials. */
static const double prior_deviation = 0.4, prior_trials = 4;

/* How firmly precedents are trusted before any trial has borne them out, in squared merit. */
static const double trust_inertia = 0.05;

/* A process whose scales were fitted to few trials is too sure of itself by about this much. */
static const double boldness = 1.5;

struct at_surrogate {
    const at_space *space;
    GArray *caps;
    at_archive *archive;
    at_gp *merit;
    guint learnt_at_fit;
    at_yardstick yardstick;
    double offset, deviation;
    at_forest *hearsay; /* of the precedents' surprise; or NULL */
    double kinship, trust;
};

at_surrogate *at_surrogate_new(const at_space *space) {
    at_surrogate *s = g_new(at_surrogate, 1);
    *s = (at_surrogate){space, at_features_caps(space), at_archive_new(MOST_KEPT)};
    s->merit = at_gp_new(s->caps);
    return s;
}

void at_surrogate_free(at_surrogate *s) {
    g_clear_pointer(&s->hearsay, at_forest_free);
    at_gp_free(s->merit);
    at_archive_free(s->archive);
    g_array_unref(s->caps);
    g_free(s);
}

at_archive *at_surrogate_archive(const at_surrogate *s) {
    return s->archive;
}

void at_surrogate_advise(at_surrogate *s, const GArray *precedents, GRand *rand) {
    g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func((GDestroyNotify)at_sample_free);
    g_autofree at_example *examples = g_new(at_example, precedents->len);
    s->kinship = 0;
    for (guint i = 0; i < precedents->len; i++) {
        const at_precedent *precedent = &g_array_index(precedents, at_precedent, i);
        if (precedent->config->space != s->space)
            continue;
        at_sample *sample = at_sample_new(at_config_copy(precedent->config));
        examples[samples->len] =
            (at_example){sample->point, precedent->surprise, precedent->kinship};
        g_ptr_array_add(samples, sample);
        s->kinship = MAX(s->kinship, precedent->kinship);
    }
    g_clear_pointer(&s->hearsay, at_forest_free);
    s->hearsay = s->kinship > 0 ? at_forest_new(examples, samples->len, s->caps->len, rand) : NULL;
}

static double foreseen(const at_surrogate *s, const at_sample *sample) {
    double merit = at_yardstick_foresee(&s->yardstick, sample->estimate);
    return isnan(merit) ? 0.5 : merit;
}

/* How much more merit the precedents speak for. */
static double rumour(const at_surrogate *s, const at_sample *sample) {
    if (!s->hearsay)
        return 0;
    double merit = foreseen(s, sample);
    return at_forest_predict(s->hearsay, sample->point) * (s->space->estimate ? merit : 1) - merit;
}

static double mean(const double *values, guint count) {
    double sum = 0;
    for (guint i = 0; i < count; i++)
        sum += values[i];
    return sum / MAX(count, 1);
}

/* The slope of the trials' residuals against the rumours, drawn towards the kinship. */
static double find_trust(const at_surrogate *s, const double *residuals, const double *rumours,
                         guint count) {
    double covariance = trust_inertia * sqrt(s->kinship), variance = trust_inertia;
    double usual_residual = mean(residuals, count), usual_rumour = mean(rumours, count);
    for (guint i = 0; i < count; i++) {
        covariance += (residuals[i] - usual_residual) * (rumours[i] - usual_rumour);
        variance += pow(rumours[i] - usual_rumour, 2);
    }
    return CLAMP(covariance / variance, 0, 1);
}

static void train_merit(at_surrogate *s, guint count, int steps) {
    const float *points[MOST_KEPT];
    double residuals[MOST_KEPT], rumours[MOST_KEPT];
    for (guint i = 0; i < count; i++) {
        const at_sample *trial = at_archive_sample(s->archive, i);
        residuals[i] = at_yardstick_merit(&s->yardstick, trial->loss) - foreseen(s, trial);
        points[i] = trial->point;
        rumours[i] = rumour(s, trial);
    }
    s->trust = find_trust(s, residuals, rumours, count);
    for (guint i = 0; i < count; i++)
        residuals[i] -= s->trust * rumours[i];
    s->offset = mean(residuals, count) * count / (count + 1);
    double squares = prior_trials * pow(prior_deviation, 2);
    for (guint i = 0; i < count; i++)
        squares += pow(residuals[i] - s->offset, 2);
    s->deviation = sqrt(squares / (count + prior_trials));
    for (guint i = 0; i < count; i++)
        residuals[i] = (residuals[i] - s->offset) / s->deviation;
    at_gp_train(s->merit, points, residuals, count, steps);
}

void at_surrogate_train(at_surrogate *s, const at_yardstick *yardstick) {
    guint count = s->archive->samples->len, learnt = s->archive->learnt;
    s->yardstick = *yardstick;
    /* Scales settle, so learning them again waits for more trials. */
    gboolean refit =
        count >= 4 &&
        learnt > s->learnt_at_fit + s->learnt_at_fit / (learnt > MOST_KEPT ? LATE_REFITS : REFITS);
    int steps = !refit ? 0 : (learnt > 2 * s->learnt_at_fit ? 3 : 1) * STEPS;
    s->learnt_at_fit = refit ? learnt : s->learnt_at_fit;
    train_merit(s, count, steps);
}

static double normal_below(double z) {
    return erfc(-z / G_SQRT2) / 2;
}

at_candidate *at_candidate_new(at_surrogate *s, const at_sample *sample) {
    at_candidate *c = g_new(at_candidate, 1);
    *c = (at_candidate){s,
                        sample,
                        foreseen(s, sample) + s->trust * rumour(s, sample) + s->offset,
                        INFINITY,
                        {sample->point}};
    return c;
}

double at_candidate_assess(at_candidate *c) {
    const at_surrogate *s = c->surrogate;
    at_gp_update(s->merit, &c->belief);
    double spread = boldness * s->deviation * sqrt(c->belief.variance);
    double z = (c->prior + s->deviation * c->belief.mean - 1) / spread;
    c->promise = spread * (z * normal_below(z) + exp(-z * z / 2) / sqrt(2 * G_PI));
    return c->promise;
}

void at_candidate_assume(at_candidate *c) {
    at_gp_assume(c->surrogate->merit, &c->belief);
}
