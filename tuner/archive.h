/* What a strategy remembers of one space: a bounded number of its trials, the best among them. */
#pragma once

#include "tuner/features.h"

typedef struct {
    GPtrArray *samples; /* the best first, failures last */
    guint capacity, learnt;
} at_archive;

at_archive *at_archive_new(guint capacity);
void at_archive_free(at_archive *archive);

static inline at_sample *at_archive_sample(const at_archive *archive, guint place) {
    return g_ptr_array_index(archive->samples, place);
}

/* `loss` is NAN for a failure. */
void at_archive_add(at_archive *archive, const at_config *config, double loss, GRand *rand);

/* One of the good trials, the better ones more often; NULL before the first. */
const at_config *at_archive_pick(const at_archive *archive, GRand *rand);
