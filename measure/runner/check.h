/* Judging an output by the reference.
 *
 * A whole reference, and a small workload's, is computed in full. A large one's is computed for a
 * sample that favours the borders. Its other elements are compared with the first output that
 * passed, and wherever two outputs disagree, or a value looks like poison, the reference decides.
 */
#pragma once

#include "measure/runner/tensor.h"

#include <stdbool.h>

typedef struct {
    const struct at_harness *harness;
    const tensor *output;
    const void *const *arguments; /* as the reference takes them */
    double tolerance;

    size_t count, samples;
    void *sample_values;  /* of the output's type, in the order that they were drawn */
    void *expected;       /* of the output's type */
    unsigned char *exact; /* for each element: whether `expected` is the reference's own */
    bool has_witness;     /* the other elements of `expected` hold an output that passed */
    double largest;
} checker;

/* Needs the first four fields. Replies if it fails. */
bool checker_start(checker *c);

/* Computes `sample_values` unless they are given already, and spreads them into `expected`. */
void checker_take_samples(checker *c, bool given);

/* Takes a whole reference's result. A second one must equal the first; replies if it does not. */
bool checker_take_whole(checker *c, const void *result, bool is_second);

/* Sets `largest`, once there are samples. Replies if one is not finite. */
bool checker_find_scale(checker *c);

/* Sets `*error` to the largest difference from the reference, as a share of the largest output.
 * Replies if the output is wrong. */
bool checker_judge(checker *c, const void *output, double *error);
