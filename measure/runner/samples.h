/* Which of a candidate's times count, and when there are enough. After a build or a packing, caches
 * take up to a dozen runs to settle, and the first can take three times as long as the last. */
#pragma once

#include "measure/runner/system.h"

#include <math.h>

enum { MAX_SAMPLES = SYSTEM_IS_BOARD ? 4 : 1024, WARMING_SAMPLES = 16, STEADY_SAMPLES = 4 };

/* Cold caches add up to a millisecond, which a long run can bear. */
static const double clear_fall = 0.03, most_warming_ms = 1, long_run_ms = 10;

typedef struct {
    double costs[MAX_SAMPLES];
    int count, taken;
} samples;

/* An early one that is clearly faster than the first shows that those before were still cold. */
static inline void samples_add_time(samples *s, double milliseconds) {
    if (s->taken++ < WARMING_SAMPLES && s->count && *s->costs < long_run_ms &&
        milliseconds < (1 - clear_fall) * *s->costs)
        s->count = 0;
    s->costs[s->count++] = milliseconds;
}

static inline bool samples_suffice(const samples *s, double cutoff_ms, bool is_time_up) {
    if (s->count == 0 || s->count == MAX_SAMPLES)
        return s->count;
    double first = *s->costs;
    bool is_hopeless = first > cutoff_ms + fmin(cutoff_ms, most_warming_ms);
    int least = first >= long_run_ms ? 1 : is_hopeless ? 2 : STEADY_SAMPLES;
    return s->count >= least && (is_time_up || first > cutoff_ms);
}
