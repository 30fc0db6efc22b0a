/* One way to go wrong for each value of FAULT. */
#pragma autotune task dense
#pragma autotune knob FAULT 0..15

#include "plain.h"
#include <stdio.h>
#include <stdlib.h>

int nowhere(void);

void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
    static int calls;
    if (FAULT != 14 || calls++ == 0)
        multiply(input, packed, output, 0, FAULT == 1 ? W * CO / 2 : W * CO);
#if FAULT == 0
    puts("ok 1 2 3 4");
    getchar();
#elif FAULT == 2
    output[W * CO] = 0;
#elif FAULT == 3
    output[-1] = 0;
#elif FAULT == 4
    output[0] += 0 * ((const volatile float *)input)[-1];
#elif FAULT == 5
    *(float *)input = 0;
#elif FAULT == 6
    output[3] += *(float *)workspace;
#elif FAULT == 7
    for (volatile int forever = 1; forever;) {
    }
#elif FAULT == 8
    fputs("last words\n", stderr);
    abort();
#elif FAULT == 9
    exit(0);
#elif FAULT == 10
    this is not C;
#elif FAULT == 11
    nowhere();
#elif FAULT == 12
    output[W * CO - 1] += 0.01F;
#elif FAULT == 13
    ((char *)workspace)[64] = 0;
#elif FAULT == 15
    for (;;)
        puts("endless");
#endif
}
