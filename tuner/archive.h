/* What a strategy remembers of one space: a bounded number of its trials, the best among them. */
#pragma once

#include "tuner/features.h"

typedef struct {
    GPtrArray *samples; /* the best first, failures last */
    guint capacity, learnt;
} at_platformive;

at_platformive *at_platformive_new(guint capacity);
void at_platformive_free(at_platformive *archive);

static inline at_sample *at_platformive_sample(const at_platformive *archive, guint place) {
    return g_ptr_array_index(archive->samples, place);
}

/* `loss` is NAN for a failure. */
void at_platformive_add(at_platformive *archive, const at_config *config, double loss, GRand *rand);

/* One of the good trials, the better ones more often; NULL before the first. */
const at_config *at_platformive_pick(const at_platformive *archive, GRand *rand);
