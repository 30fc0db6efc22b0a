/* The cost model of one space: the template's own estimate, corrected by a Gaussian process over a
 * bounded number of trials. It predicts merit, which is 1 for the best trial of all spaces and
 * falls with speed, so that differences among slow configurations count for little. */
#pragma once

#include "templates/config.h"
#include "tuner/gp.h"

/* What the models of a search's spaces share. */
typedef struct {
    double best, worst; /* losses; infinite before the first success */
    double calibration; /* loss over estimate among good trials; NAN while unknown */
} at_yardstick;

typedef struct at_surrogate at_surrogate;

typedef struct {
    at_config *config;
    float *point;
    double estimate;
    at_belief belief;
} at_candidate;

at_surrogate *at_surrogate_new(const at_space *space);
void at_surrogate_free(at_surrogate *surrogate);

/* `loss` is NAN for a failure. */
void at_surrogate_learn(at_surrogate *surrogate, const at_config *config, double loss, GRand *rand);

/* Takes in what was learnt. Makes every candidate stale. */
void at_surrogate_train(at_surrogate *surrogate, const at_yardstick *yardstick);

/* One of the good trials, the better ones more often; NULL before the first. */
const at_config *at_surrogate_pick_parent(const at_surrogate *surrogate, GRand *rand);

/* Takes over `config`. */
at_candidate *at_candidate_new(const at_surrogate *surrogate, at_config *config);
void at_candidate_free(at_candidate *candidate);

/* The expected gain in merit over `incumbent`. */
double at_surrogate_promise(const at_surrogate *surrogate, at_candidate *candidate,
                            double incumbent);

/* Notes that the candidate, which must live until the next training, is about to be measured. */
void at_surrogate_assume(at_surrogate *surrogate, at_candidate *candidate);
