/* One workload's tensors, and what the reference makes of them. Each function replies if it fails.
 */
#pragma once

#include "measure/runner/abi.h"
#include "measure/runner/buffer.h"

/* `given` holds the arguments that the harness marks so, one after the other. `known` is what an
 * earlier runner replied with. Replies "ok BYTES SECONDS", then the reference's bytes; SECONDS is
 * what a full one would take. */
void operands_set_up(const struct at_harness *harness, double tolerance, const void *given,
                     const void *known, size_t known_size);

/* The values that an argument starts with. */
const void *operands_original(int index);

/* Points `arguments` at one placement's tensors, but for the weights. Outputs are filled with
 * `poison`, and what is updated in place is restored. */
bool operands_prepare(placement where, int poison, void *arguments[]);

/* Restores what is updated in place. False, without a reply, if there is nothing of the kind. */
bool operands_restore(placement where);

/* Takes the inputs out of the caches. */
void operands_evict(placement where);

/* Sets `*error` to the largest among the results. */
bool operands_judge(placement where, double *error);

/* Replies "ok BYTES", then the first result as it was last judged. */
void operands_send_output(void);
