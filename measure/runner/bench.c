/* The tensors exist once for each placement, so that both ends of each meet a guard: a candidate
 * is checked AT_END, and timed and checked again AT_START. */
#include "measure/runner/bench.h"

#include "measure/runner/buffer.h"
#include "measure/runner/check.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PLACEMENTS = 3, ALIGNMENT = 64, MAX_SAMPLES = 1024, FEW_OUTPUTS = 256, MAX_SEEDS = 16 };

/* The clock is read once in this time at most. A run of the second length needs no warming up. */
static const double least_sample_ms = 0.02, long_run_ms = 10;

static struct {
    const struct at_harness *harness;
    bench_options options;
    int output, weights; /* indices of arguments; -1 for none */
    buffer tensors[PLACEMENTS][AT_RUNNER_ARGUMENTS];
    const void *originals[AT_RUNNER_ARGUMENTS];
    checker checker;

    const struct at_variant *variant;
    buffer packed, workspace;
    void *arguments[AT_RUNNER_ARGUMENTS];
} bench;

static bool place_tensor(placement where, int index) {
    const tensor *t = &bench.harness->arguments[index];
    size_t element = tensor_element_size(t);
    return buffer_place(&bench.tensors[where][index], t->name, tensor_count(t) * element, element,
                        where);
}

static bool is_read(int index) {
    return index != bench.output && bench.harness->arguments[index].use != AT_USE_IGNORED;
}

static bool make_originals(uint64_t seed) {
    for (int i = 0; i < bench.harness->count; i++) {
        if (!is_read(i))
            continue;
        if (!place_tensor(AT_END, i))
            return false;
        buffer *b = &bench.tensors[AT_END][i];
        tensor_fill(&bench.harness->arguments[i], b->data, seed * AT_RUNNER_ARGUMENTS + i);
        buffer_protect(b, false);
        bench.originals[i] = b->data;
    }
    return true;
}

static int find_argument(enum at_use use) {
    int index = bench.harness->count - 1;
    while (index >= 0 && bench.harness->arguments[index].use != use)
        index--;
    return index;
}

void bench_set_up(const struct at_harness *harness, bench_options options, const void *known,
                  size_t known_size) {
    bench.harness = harness;
    bench.options = options;
    bench.output = find_argument(AT_USE_OUTPUT);
    bench.weights = find_argument(AT_USE_WEIGHTS);
    checker *c = &bench.checker;
    *c = (checker){harness, &harness->arguments[bench.output], bench.originals, options.tolerance};
    if (!checker_start(c))
        return;
    size_t size = c->samples * tensor_element_size(c->output);
    bool few = c->count < FEW_OUTPUTS, given = known_size == size && !few;
    if (given)
        memcpy(c->sample_values, known, size);
    /* A few outputs can all be near zero by chance, which leaves no scale to judge errors by. */
    double seconds = 0;
    for (uint64_t seed = 0; seed == 0 || (few && c->largest < 0.25 && seed < MAX_SEEDS); seed++) {
        if (!make_originals(seed))
            return;
        double start = system_seconds();
        checker_take_samples(c, given);
        seconds = (system_seconds() - start) * (double)c->count / (double)c->samples;
    }
    reply("ok %zu %.6g", given ? 0 : size, seconds);
    reply_bytes(c->sample_values, given ? 0 : size);
}

/* Points the arguments at one placement's tensors, and poisons what the candidate may write: with
 * NaN, and on the timed placement with a huge number, which a maximum cannot swallow. */
static bool prepare_run(placement where) {
    for (int i = 0; i < bench.harness->count; i++) {
        buffer *b = &bench.tensors[where][i];
        if (!b->data && (i == bench.output || (is_read(i) && i != bench.weights))) {
            if (!place_tensor(where, i))
                return false;
            if (i != bench.output)
                memcpy(b->data, bench.originals[i], b->size);
            buffer_protect(b, i == bench.output);
        }
        bench.arguments[i] = i == bench.weights ? bench.packed.data : b->data;
    }
    int poison = where == AT_START ? 0x7F : 0xFF;
    memset(bench.arguments[bench.output], poison, bench.tensors[where][bench.output].size);
    memset(bench.workspace.data, poison, bench.workspace.size);
    return true;
}

/* Milliseconds for one call, as the mean of `calls`. */
static double run(long calls) {
    if (bench.options.cold)
        system_evict(bench.packed.data, bench.packed.size);
    double start = system_seconds();
    for (long i = 0; i < calls; i++)
        bench.variant->call(bench.arguments, bench.workspace.data);
    return (system_seconds() - start) * 1e3 / (double)calls;
}

static bool judge(placement where, double *error) {
    const buffer *output = &bench.tensors[where][bench.output];
    return buffer_check_margins(output) && buffer_check_margins(&bench.workspace) &&
           checker_judge(&bench.checker, output->data, error);
}

static bool pack(size_t size) {
    if (!buffer_place(&bench.packed, "the packed weights", size, ALIGNMENT, AT_END))
        return false;
    memset(bench.packed.data, 0xFF, size);
    bench.variant->pack(bench.originals[bench.weights], bench.packed.data);
    buffer_protect(&bench.packed, false);
    return buffer_check_margins(&bench.packed);
}

static bool prepare_candidate(bool repack) {
    size_t workspace = bench.variant->workspace_size();
    size_t packed = bench.variant->pack ? bench.variant->packed_size() : 0;
    if ((double)workspace + (double)packed > bench.options.memory_limit)
        return reject("out_of_memory it needs %zu bytes of workspace and %zu of packed weights, "
                      "and only %.0f are free",
                      workspace, packed, bench.options.memory_limit);
    return buffer_place(&bench.workspace, "the workspace", workspace, ALIGNMENT, AT_END) &&
           (!bench.variant->pack || !repack || pack(packed));
}

void bench_check(const struct at_variant *variant, bool repack, bool thorough) {
    bench.variant = variant;
    if (!prepare_candidate(repack))
        return;
    double error = 0, milliseconds = 0;
    for (int pass = thorough ? 0 : 1; pass < 2; pass++) {
        placement where = pass ? AT_END : MISALIGNED;
        if (!prepare_run(where))
            return;
        milliseconds = run(1);
        if (!judge(where, &error))
            return;
    }
    reply("ok %.6g %zu %zu %.9g", error, bench.packed.size, bench.workspace.size, milliseconds);
}

static int compare_samples(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void bench_time(double budget_ms, double cutoff_ms) {
    if (!prepare_run(AT_START))
        return;
    double end = system_seconds() + budget_ms * 1e-3, samples[MAX_SAMPLES] = {run(1)};
    double fastest = samples[0], sample_ms = fmax(least_sample_ms, 2 * budget_ms / MAX_SAMPLES);
    int count = samples[0] >= long_run_ms, least = count ? 1 : 3;
    long calls = 1;
    while (count < MAX_SAMPLES && (count < least || system_seconds() < end) &&
           (count == 0 || fastest <= cutoff_ms)) {
        double milliseconds = run(calls);
        fastest = fmin(fastest, milliseconds);
        if (count == 0 && !bench.options.cold && milliseconds * (double)calls < sample_ms)
            calls *= 2;
        else
            samples[count++] = milliseconds;
    }
    double error = 0;
    qsort(samples, (size_t)count, sizeof *samples, compare_samples);
    if (judge(AT_START, &error))
        reply("ok %.9g", (samples[(count - 1) / 2] + samples[count / 2]) / 2);
}
