/* A candidate is checked AT_END, and timed and checked again AT_START. */
#include "measure/runner/bench.h"

#include "measure/runner/median.h"
#include "measure/runner/operands.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <math.h>
#include <string.h>

enum { ALIGNMENT = 64, MAX_SAMPLES = SYSTEM_IS_BOARD ? 4 : 1024 };

/* The clock is read once in this time at most. A run of the second length needs no warming up. */
static const double least_sample_ms = 0.02, long_run_ms = 10;

static struct {
    const struct at_harness *harness;
    bench_options options;
    int weights; /* the index of that argument; -1 for none */

    const struct at_variant *variant;
    buffer packed, workspace;
    placement where;
    void *arguments[AT_RUNNER_ARGUMENTS];
} bench;

void bench_set_up(const struct at_harness *harness, bench_options options) {
    bench.harness = harness;
    bench.options = options;
    bench.weights = harness->count - 1;
    while (bench.weights >= 0 && harness->arguments[bench.weights].use != AT_USE_WEIGHTS)
        bench.weights--;
}

/* Poisons what the candidate may write: with NaN, and on the timed placement with a huge number,
 * which a maximum cannot swallow. */
static bool prepare_run(placement where) {
    int poison = where == AT_START ? 0x7F : 0xFF;
    bench.where = SYSTEM_IS_BOARD ? AT_END : where; /* it has room for one placement */
    if (!operands_prepare(bench.where, poison, bench.arguments))
        return false;
    if (bench.weights >= 0)
        bench.arguments[bench.weights] = bench.packed.data;
    memset(bench.workspace.data, poison, bench.workspace.size);
    return true;
}

/* The cost of one call, as the mean of `calls`; or the cost that a single one reports. What is
 * updated in place is restored before each, while the clock stands still. */
static double run(long calls) {
    uint64_t ticks = 0;
    for (long left = calls, together; left > 0; left -= together) {
        together = operands_restore(bench.where) ? 1 : left;
        if (bench.options.cold && bench.weights >= 0)
            system_evict(bench.packed.data, bench.packed.size);
        else if (bench.options.cold && bench.harness->whole_reference)
            operands_evict(bench.where);
        uint64_t start = system_ticks();
        for (long i = 0; i < together; i++)
            bench.variant->call(bench.arguments, bench.workspace.data);
        ticks += system_ticks() - start;
    }
    return bench.variant->cost ? bench.variant->cost()
                               : fmax((double)ticks, 1) * system_tick_cost() / (double)calls;
}

static bool judge(double cost, double *error) {
    return buffer_check_margins(&bench.workspace) && operands_judge(bench.where, error) &&
           (isfinite(cost) || reject("bad_metric its function cost gave %g", cost));
}

static bool pack(size_t size) {
    if (!buffer_place(&bench.packed, "the packed weights", size, ALIGNMENT, AT_END))
        return false;
    memset(bench.packed.data, 0xFF, size);
    bench.variant->pack(operands_original(bench.weights), bench.packed.data);
    buffer_protect(&bench.packed, false);
    return buffer_check_margins(&bench.packed);
}

static bool prepare_candidate(bool repack) {
    size_t workspace = bench.variant->workspace_size ? bench.variant->workspace_size() : 0;
    size_t packed = bench.variant->pack ? bench.variant->packed_size() : 0;
    if ((double)workspace + (double)packed > bench.options.memory_limit)
        return reject("out_of_memory it needs %" SIZE " bytes of workspace and %" SIZE
                      " of packed weights, "
                      "and only %.0f are free",
                      workspace, packed, bench.options.memory_limit);
    return buffer_place(&bench.workspace, "the workspace", workspace, ALIGNMENT, AT_END) &&
           (!bench.variant->pack || !repack || pack(packed));
}

void bench_check(const struct at_variant *variant, bool repack, bool thorough) {
    bench.variant = variant;
    if (!prepare_candidate(repack))
        return;
    double error = 0, cost = 0;
    for (int pass = thorough ? 0 : 1; pass < 2; pass++) {
        if (!prepare_run(pass ? AT_END : MISALIGNED))
            return;
        cost = run(1);
        if (!judge(cost, &error))
            return;
    }
    reply("ok %.6g %" SIZE " %" SIZE " %.15g", error, bench.packed.size, bench.workspace.size,
          cost);
}

static int take_times(double budget_ms, double cutoff_ms, double samples[]) {
    double end = system_seconds() + budget_ms * 1e-3, fastest = samples[0] = run(1);
    double sample_ms = fmax(least_sample_ms, 2 * budget_ms / MAX_SAMPLES);
    int count = samples[0] >= long_run_ms, least = count ? 1 : 3;
    long calls = 1;
    while (count < MAX_SAMPLES && (count < least || system_seconds() < end) &&
           (count == 0 || fastest <= cutoff_ms)) {
        double milliseconds = run(calls);
        fastest = fmin(fastest, milliseconds);
        if (count == 0 && !bench.options.cold && milliseconds * (double)calls < sample_ms &&
            system_seconds() < end)
            calls *= 2;
        else
            samples[count++] = milliseconds;
    }
    return count;
}

/* A cost that comes out the same twice has no noise to average. */
static int take_reports(double budget_ms, double samples[]) {
    double end = system_seconds() + budget_ms * 1e-3;
    int count = 0;
    do
        samples[count++] = run(1);
    while (count < MAX_SAMPLES && system_seconds() < end && isfinite(samples[count - 1]) &&
           (count != 2 || samples[0] != samples[1]));
    return count;
}

void bench_time(double budget_ms, double cutoff_ms) {
    if (!prepare_run(AT_START))
        return;
    double samples[MAX_SAMPLES], error = 0;
    int count = bench.variant->cost || SYSTEM_IS_BOARD ? take_reports(budget_ms, samples)
                                                       : take_times(budget_ms, cutoff_ms, samples);
    if (judge(samples[count - 1], &error))
        reply("ok %.15g", at_median(samples, (size_t)count));
}
