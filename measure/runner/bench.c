/* A candidate is checked AT_END, and timed and checked again AT_START. */
#include "measure/runner/bench.h"

#include "measure/runner/median.h"
#include "measure/runner/reply.h"
#include "measure/runner/samples.h"
#include "measure/runner/system.h"

#include <math.h>

/* As floats: NaN, and a huge number, which a maximum cannot swallow. */
enum { FIRST_POISON = 0xFF, SECOND_POISON = 0x7F };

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

static void take_times(const candidate *c, double budget_ms, double cutoff_ms, samples *s) {
    double end = system_seconds() + budget_ms * 1e-3;
    double sample_ms =
        c->least_sample_ms > 0 ? fmax(c->least_sample_ms, 2 * budget_ms / MAX_SAMPLES) : 0;
    for (long calls = 1; !samples_suffice(s, cutoff_ms, system_seconds() >= end);) {
        double milliseconds = c->run(calls);
        if (s->taken < WARMING_SAMPLES && milliseconds * (double)calls < sample_ms &&
            system_seconds() < end) {
            calls *= 2;
            s->count = 0;
        } else {
            samples_add_time(s, milliseconds);
        }
    }
}

/* A cost that comes out the same twice has no noise to average. */
static void take_reports(const candidate *c, double budget_ms, samples *s) {
    double end = system_seconds() + budget_ms * 1e-3;
    do
        s->costs[s->count++] = c->run(1);
    while (s->count < MAX_SAMPLES && system_seconds() < end && isfinite(s->costs[s->count - 1]) &&
           (s->count != 2 || s->costs[0] != s->costs[1]));
}

void bench_time(const candidate *c, double budget_ms, double cutoff_ms) {
    if (!c->prepare_run(AT_START, SECOND_POISON))
        return;
    samples s = {0};
    if (c->reports)
        take_reports(c, budget_ms, &s);
    else
        take_times(c, budget_ms, cutoff_ms, &s);
    double error = 0;
    if (judge(c, s.costs[s.count - 1], &error))
        reply("ok %.15g", at_median(s.costs, (size_t)s.count));
}
