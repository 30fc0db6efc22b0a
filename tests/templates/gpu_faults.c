/* FAULT chooses what goes wrong, on either kind of GPU. */
#pragma autotune in float x[1000]
#pragma autotune out float y[1000]
#pragma autotune knob FAULT none, wrong, unwritten, beyond, input, wild, slow, broken, shared, again
#pragma autotune launch twice grid(10) block(100) shared(IS_CUDA && FAULT == shared ? GPU_SHARED_BYTES : 0)
#pragma autotune let ROOM = IS_OPENCL && FAULT == shared ? GPU_SHARED_BYTES / 4 + 100 : 100
#include "gpu.h"

void reference(const float *x, float *y) {
    for (int i = 0; i < 1000; i++)
        y[i] = 2 * x[i];
}

KERNEL void twice(GLOBAL const float *x, GLOBAL float *y) {
    SHARED float room[ROOM];
    int i = BLOCK_X * 100 + THREAD_X;
    room[ROOM - 1 - THREAD_X] = x[i];
    BARRIER;
#if FAULT == unwritten
    if (i == 7)
        return;
#endif
    y[i] = 2 * room[ROOM - 1 - THREAD_X];
#if FAULT == wrong
    y[i] = x[i];
#elif FAULT == beyond
    y[1000] = 0;
#elif FAULT == input
    ((GLOBAL float *)x)[i] = 5;
#elif FAULT == wild
    y[(long)1 << 44] = 0;
#elif FAULT == slow
    for (int n = 0; n < 1 << 27 && ((volatile GLOBAL const float *)x)[i] < 1e9F; n++)
        y[i] = 0;
#elif FAULT == broken
    y[i] = undeclared;
#endif
}
