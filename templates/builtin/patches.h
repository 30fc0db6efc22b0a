/* How Winograd's convolution cuts the output into patches of PATCH_H x PATCH_W pixels, each of
 * which has SIZE_H x SIZE_W points. Along an axis, the outputs of a patch lie GAP apart and its
 * inputs STEP apart, which covers dilation. With a stride, the taps fall into PHASES interleaved
 * filters of stride 1, which add to the depth. */
#pragma once

#include "winograd_points.h"

#pragma autotune let GAP_H = DILATION_H / gcd(STRIDE_H, DILATION_H)
#pragma autotune let GAP_W = DILATION_W / gcd(STRIDE_W, DILATION_W)

/* With patches of 1, an axis is not transformed: each of its taps is a phase. */
#pragma autotune knob PATCH_H 1..min(8, ceil_div(OH, GAP_H)) default 4
#pragma autotune let PHASES_H = PATCH_H == 1 ? KH : min(KH, STRIDE_H * GAP_H / DILATION_H)
#pragma autotune let TAPS_H = ceil_div(KH, PHASES_H)
#pragma autotune let SIZE_H = PATCH_H + TAPS_H - 1
#pragma autotune require SIZE_H <= MOST_POINTS && (PATCH_H == 1 || TAPS_H > 1)
#pragma autotune knob PATCH_W 1..min(8, ceil_div(OW, GAP_W)) default 4
#pragma autotune let PHASES_W = PATCH_W == 1 ? KW : min(KW, STRIDE_W * GAP_W / DILATION_W)
#pragma autotune let TAPS_W = ceil_div(KW, PHASES_W)
#pragma autotune let SIZE_W = PATCH_W + TAPS_W - 1
#pragma autotune require SIZE_W <= MOST_POINTS && (PATCH_W == 1 || TAPS_W > 1)
#pragma autotune require PATCH_H * PATCH_W > 1

#pragma autotune let STEP_H = STRIDE_H * GAP_H
#pragma autotune let STEP_W = STRIDE_W * GAP_W
#pragma autotune let PATCHES_H = GAP_H * ceil_div(OH, GAP_H * PATCH_H)
#pragma autotune let PATCHES_W = GAP_W * ceil_div(OW, GAP_W * PATCH_W)
#pragma autotune let POINTS = SIZE_H * SIZE_W

/* Each further point multiplies the rounding error by about 1.6. */
#pragma autotune let GROWTH = pow(1.6, max(SIZE_H, 4) + max(SIZE_W, 4) - 7.2)
#include "rounding.h"

/* The first output pixel of a patch. */
typedef struct {
    idx image, y, x;
} place;

INLINE place patch_place(uint32_t patch) {
    uint32_t row = patch / PATCHES_W % PATCHES_H, column = patch % PATCHES_W;
    place first = {(idx)(patch / (PATCHES_H * PATCHES_W)),
                   (idx)(row / GAP_H) * GAP_H * PATCH_H + (idx)(row % GAP_H),
                   (idx)(column / GAP_W) * GAP_W * PATCH_W + (idx)(column % GAP_W)};
    return first;
}
