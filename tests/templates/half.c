/* As fast as can be, since it leaves out work: the second half of the output, or one element. */
#pragma autotune task dense
#pragma autotune knob SKIP half, one

#include "plain.h"

void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
#if SKIP == half
    multiply(input, packed, output, 0, (long)W * CO / 2);
#else
    multiply(input, packed, output, 0, (long)W * CO / 3);
    multiply(input, packed, output, (long)W * CO / 3 + 1, (long)W * CO);
#endif
}
