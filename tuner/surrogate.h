/* The default strategy's cost model of one space. A prior, from the template's own estimate and
 * from precedents, is corrected by a Gaussian process over the archived trials. Failures count as
 * the worst success, so it learns to avoid their regions. */
#pragma once

#include "tuner/archive.h"
#include "tuner/gp.h"
#include "tuner/yardstick.h"

typedef struct at_surrogate at_surrogate;

at_surrogate *at_surrogate_new(const at_space *space);
void at_surrogate_free(at_surrogate *surrogate);

/* Where its trials go. */
at_archive *at_surrogate_archive(const at_surrogate *surrogate);

/* Takes in those at_precedents that are in its space, in place of any earlier ones. */
void at_surrogate_advise(at_surrogate *surrogate, const GArray *precedents, GRand *rand);

/* Takes in the archive as it is now. Makes every candidate stale. */
void at_surrogate_train(at_surrogate *surrogate, const at_yardstick *yardstick);

typedef struct {
    at_surrogate *surrogate;
    const at_sample *sample;
    double prior;   /* its merit before any correction */
    double promise; /* as last found; it only falls until the next training */
    at_belief belief;
} at_candidate;

/* Free with g_free. `sample` must live until the next training. */
at_candidate *at_candidate_new(at_surrogate *surrogate, const at_sample *sample);

/* Finds its promise: the expected gain in merit over the best trial. */
double at_candidate_assess(at_candidate *candidate);

/* Notes that it is about to be measured. */
void at_candidate_assume(at_candidate *candidate);
