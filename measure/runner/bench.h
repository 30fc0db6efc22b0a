/* The candidate that is on a workload's operands. Checking and timing reply by themselves. */
#pragma once

#include "measure/runner/abi.h"

#include <stdbool.h>

typedef struct {
    bool cold;           /* time with the weights out of the caches */
    double memory_limit; /* bytes, for packed weights and workspace together */
} bench_options;

void bench_set_up(const struct at_harness *harness, bench_options options);

/* Makes `variant` the candidate, packs if asked to, runs it once and checks that. A thorough check
 * runs it on misaligned tensors too. Replies "ok ERROR PACKED_BYTES WORKSPACE_BYTES COST".
 */
void bench_check(const struct at_variant *variant, bool repack, bool thorough);

/* Runs the candidate for about `budget_ms`, or less once it is clearly slower than `cutoff_ms`,
 * and checks it again. Replies "ok COST", the median. */
void bench_time(double budget_ms, double cutoff_ms);
