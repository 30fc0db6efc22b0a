/* A built-in task's entry point, which hands its operands to `run_team`. */
#pragma once

#include "basics.h"

/* Channels in and out of one group. */
#pragma autotune let GROUP_CI = CI / GROUPS
#pragma autotune let GROUP_CO = CO / GROUPS
#pragma autotune let REACH_H = (KH - 1) * DILATION_H + 1
#pragma autotune let REACH_W = (KW - 1) * DILATION_W + 1

static void run_team(const void *shared);

#if INT8
#include "operands_i8.h"
#else
#include "operands_f32.h"
#endif

/* `co` counts over all groups, and `ci` within one. */
INLINE element weight_at(const element *weights, idx co, idx ci, idx ky, idx kx) {
    return weights[((co * GROUP_CI + ci) * KH + ky) * KW + kx];
}
