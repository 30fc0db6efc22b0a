/* What the f32 convolution templates share: their operands, their entry point and the epilogue.
 * A template declares `let PART_FLOATS`, the workspace of one part of its team. */
#pragma once

#include "vector.h"

/* Channels in and out of one group. */
#pragma autotune let GROUP_CI = CI / GROUPS
#pragma autotune let GROUP_CO = CO / GROUPS

typedef struct {
    const float *input, *packed, *bias, *residual;
    float *output, *workspace;
} operands;

static void run_team(const void *operands);

#if WITH_ADD
void kernel(const float *input, const void *packed, const float *bias, const float *residual,
            float *output, void *workspace) {
    run_team(&(operands){input, packed, bias, residual, output, workspace});
}
#else
void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
    run_team(&(operands){input, packed, bias, NULL, output, workspace});
}
#endif

/* The bias of `count` channels from `channel` on. */
INLINE vec load_bias(const operands *o, idx channel, idx count) {
#if WITH_BIAS
    return vec_load_first(o->bias + channel, count);
#else
    (void)o, (void)channel, (void)count;
    return vec_splat(-0.0F); /* adding this, unlike +0, changes nothing and compiles to nothing */
#endif
}

/* Finishes `count` biased sums, and stores them from element `at` of the output on. */
INLINE void store_output(const operands *o, idx at, vec value, idx count) {
#if WITH_ADD
    value += vec_load_first(o->residual + at, count);
#endif
#if WITH_LOW
    value = vec_select(value < (float)CLAMP_LOW, vec_splat((float)CLAMP_LOW), value);
#endif
#if WITH_HIGH
    value = vec_select(value > (float)CLAMP_HIGH, vec_splat((float)CLAMP_HIGH), value);
#endif
    vec_store_first(o->output + at, value, count);
}

/* How many of a vector's lanes hold channels, if it starts at `channel` of a group of `channels`.
 */
INLINE idx lanes_from(idx channel, idx channels) {
    return channels % VECTOR_LANES ? lesser(VECTOR_LANES, channels - channel) : VECTOR_LANES;
}

/* One tap of the filters of a vector of output channels; zeros past the group's last. */
INLINE vec load_tap(const float *weights, idx group, idx co, idx ci, idx ky, idx kx) {
    float taps[VECTOR_LANES] = {0};
    for (idx lane = 0; lane < lanes_from(co, GROUP_CO); lane++)
        taps[lane] =
            weights[(((group * GROUP_CO + co + lane) * GROUP_CI + ci) * KH + ky) * KW + kx];
    return vec_load(taps);
}
