/* Vectors of LANES floats. On a GPU they make loads wide, and must be aligned to their size. On a
 * CPU they are its registers, and may lie anywhere. */
#pragma once

#include "gpu.h"

#if IS_CUDA
typedef struct {
    __align__(4 * LANES) float lane[LANES];
} vector;

#define EACH_LANE(value)                                                                           \
    vector result;                                                                                 \
    for (int i = 0; i < LANES; i++)                                                                \
        result.lane[i] = (value);                                                                  \
    return result

DEVICE vector splat(float a) {
    EACH_LANE(a);
}

DEVICE vector add(vector a, vector b) {
    EACH_LANE(a.lane[i] + b.lane[i]);
}

DEVICE vector multiply_add(vector a, vector b, vector c) {
    EACH_LANE(fmaf(a.lane[i], b.lane[i], c.lane[i]));
}

DEVICE vector within(vector a, float low, float high) {
    EACH_LANE(a.lane[i] < low ? low : a.lane[i] > high ? high : a.lane[i]);
}
#else
#define PASTE(a, b) a##b
#define WIDE(name, lanes) PASTE(name, lanes)

#if LANES == 1
typedef float vector;
#else
typedef WIDE(float, LANES) vector;
#endif

DEVICE vector splat(float a) {
    return (vector)(a);
}

DEVICE vector add(vector a, vector b) {
    return a + b;
}

DEVICE vector multiply_add(vector a, vector b, vector c) {
    return a * b + c;
}

DEVICE vector within(vector a, float low, float high) {
    return a < low ? splat(low) : a > high ? splat(high) : a;
}
#endif

#if GPU_CPU_LANES
typedef vector __attribute__((aligned(4))) stored_vector;
#else
typedef vector stored_vector;
#endif

DEVICE vector load(GLOBAL const float *from) {
    return *(GLOBAL const stored_vector *)from;
}

DEVICE void store(GLOBAL float *to, vector value) {
    *(GLOBAL stored_vector *)to = value;
}

typedef union {
    vector whole;
    float lane[LANES];
} lanes;

/* These take `count` floats that lie `step` apart. `is_aligned` must be a constant. */
DEVICE vector gather(GLOBAL const float *from, int step, int count, int is_aligned) {
    if (step == 1 && (is_aligned || GPU_CPU_LANES) && count >= LANES)
        return load(from);
    lanes result = {splat(0)};
    for (int i = 0; i < LANES; i++)
        if (i < count)
            result.lane[i] = from[i * step];
    return result.whole;
}

DEVICE void scatter(GLOBAL float *to, int step, int count, int is_aligned, vector value) {
    lanes given = {value};
    if (step == 1 && (is_aligned || GPU_CPU_LANES) && count >= LANES)
        store(to, value);
    else
        for (int i = 0; i < LANES; i++)
            if (i < count)
                to[i * step] = given.lane[i];
}
