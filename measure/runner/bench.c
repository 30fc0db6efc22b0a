/* A candidate is checked AT_END, and timed and checked again AT_START. */
#include "measure/runner/bench.h"

#include "measure/runner/median.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <math.h>

enum { MAX_SAMPLES = SYSTEM_IS_BOARD ? 4 : 1024 };

/* As floats: NaN, and a huge number, which a maximum cannot swallow. */
enum { FIRST_POISON = 0xFF, SECOND_POISON = 0x7F };

/* After a build or a packing, caches take up to a dozen runs to settle, and the first of those can
 * take three times as long as the last. That adds up to a millisecond, which a long run can bear.
 */
enum { WARMING_SAMPLES = 16, STEADY_SAMPLES = 4 };
static const double clear_fall = 0.03, most_warming_ms = 1, long_run_ms = 10;

static bool judge(const candidate *c, double cost, double *error) {
    return c->judge(error) &&
           (isfinite(cost) || reject("bad_metric its function cost gave %g", cost));
}

void bench_check(const candidate *c, bool thorough) {
    double error = 0, cost = 0;
    for (int pass = thorough ? 0 : 1; pass < 2; pass++) {
        if (!c->prepare_run(pass ? AT_END : MISALIGNED, FIRST_POISON))
            return;
        cost = c->run(1);
        if (!judge(c, cost, &error))
            return;
    }
    reply("ok %.6g %" SIZE " %" SIZE " %.15g", error, c->packed_bytes, c->workspace_bytes, cost);
}

static bool is_hopeless(double milliseconds, double cutoff_ms) {
    return milliseconds > cutoff_ms + fmin(cutoff_ms, most_warming_ms);
}

/* Samples count from the last of the early ones that was clearly faster than all before it. */
static int take_times(const candidate *c, double budget_ms, double cutoff_ms, double samples[]) {
    double end = system_seconds() + budget_ms * 1e-3, first = c->run(1);
    double sample_ms =
        c->least_sample_ms > 0 ? fmax(c->least_sample_ms, 2 * budget_ms / MAX_SAMPLES) : 0;
    long calls = 1;
    while (first * (double)calls < sample_ms && system_seconds() < end)
        first = c->run(calls *= 2);
    samples[0] = first;
    for (int count = 1, taken = 1;; taken++) {
        int least = *samples >= long_run_ms            ? 1
                    : is_hopeless(*samples, cutoff_ms) ? 2
                                                       : STEADY_SAMPLES;
        if (count == MAX_SAMPLES ||
            (count >= least && (*samples > cutoff_ms || system_seconds() >= end)))
            return count;
        double milliseconds = c->run(calls);
        if (taken < WARMING_SAMPLES && milliseconds < (1 - clear_fall) * *samples)
            count = 0;
        samples[count++] = milliseconds;
    }
}

/* A cost that comes out the same twice has no noise to average. */
static int take_reports(const candidate *c, double budget_ms, double samples[]) {
    double end = system_seconds() + budget_ms * 1e-3;
    int count = 0;
    do
        samples[count++] = c->run(1);
    while (count < MAX_SAMPLES && system_seconds() < end && isfinite(samples[count - 1]) &&
           (count != 2 || samples[0] != samples[1]));
    return count;
}

void bench_time(const candidate *c, double budget_ms, double cutoff_ms) {
    if (!c->prepare_run(AT_START, SECOND_POISON))
        return;
    double samples[MAX_SAMPLES], error = 0;
    int count = c->reports ? take_reports(c, budget_ms, samples)
                           : take_times(c, budget_ms, cutoff_ms, samples);
    if (judge(c, samples[count - 1], &error))
        reply("ok %.15g", at_median(samples, (size_t)count));
}
