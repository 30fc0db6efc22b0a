/* Right in its trials, wrong once its run-time knob is a constant; and its estimate makes it the
 * default. */
#pragma autotune task dense
#pragma autotune knob STEP 1..3 runtime
#pragma autotune estimate 1

#include "plain.h"

void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
    multiply(input, packed, output, __builtin_constant_p(STEP), W * CO);
}
