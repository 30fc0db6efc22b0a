/* Compiled code that is ready to run on a workload's operands, on the CPU or on a GPU. Each
 * function replies if it fails. */
#pragma once

#include "measure/runner/abi.h"
#include "measure/runner/buffer.h"

typedef struct {
    const struct at_harness *harness;
    int weights;         /* the index of that argument; -1 for none */
    bool cold;           /* time with the weights out of the caches */
    double memory_limit; /* bytes, for packed weights and workspace together */
} candidate_setting;

typedef struct {
    /* Fills whatever it may write with the byte `poison`. */
    bool (*prepare_run)(placement where, int poison);
    /* The cost of one call, as the mean of `calls`; or the cost that a single one reports. What is
     * updated in place is restored before each, while the clock stands still. */
    double (*run)(long calls);
    bool (*judge)(double *error);

    size_t packed_bytes, workspace_bytes;
    bool reports;           /* a cost of its own, in place of its time */
    double least_sample_ms; /* its clock is read once in this time at most; 0 for after each call */
} candidate;

bool candidate_has_room(const candidate_setting *setting, size_t workspace, size_t packed);

/* Packs if asked to. The result lasts until the next call; NULL after a reply. */
const candidate *candidate_on_cpu(const candidate_setting *setting,
                                  const struct at_variant *variant, bool repack);
