/* One workload's tensors, and the candidate that is on them. Each function replies by itself. */
#pragma once

#include "measure/runner/abi.h"

#include <stdbool.h>

typedef struct {
    double tolerance;
    bool cold;           /* time with the weights out of the caches */
    double memory_limit; /* bytes, for packed weights and workspace together */
} bench_options;

/* Makes the inputs and the reference. `known` is what an earlier runner replied with, or NULL.
 * Replies "ok BYTES SECONDS", then the reference's bytes; SECONDS is what a full one would take. */
void bench_set_up(const struct at_harness *harness, bench_options options, const void *known,
                  size_t known_size);

/* Makes `variant` the candidate, packs if asked to, runs it once and checks that. A thorough check
 * runs it on misaligned tensors too. Replies "ok ERROR PACKED_BYTES WORKSPACE_BYTES MILLISECONDS".
 */
void bench_check(const struct at_variant *variant, bool repack, bool thorough);

/* Runs the candidate for about `budget_ms`, or less once it is clearly slower than `cutoff_ms`,
 * and checks it again. Replies "ok MILLISECONDS", the median. */
void bench_time(double budget_ms, double cutoff_ms);
