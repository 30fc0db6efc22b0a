/* A task as SETS matrix products, one for each group or batch. The rows are the output pixels, the
 * columns the output channels, and the depth is the filter's taps times the input channels. No row
 * is ever built: it is read from the input where it lies. */
#pragma once

#pragma autotune let SETS = BATCHED ? N : GROUPS
#pragma autotune let ROWS = BATCHED ? W : N * OH * OW
#pragma autotune let COLUMNS = CO / GROUPS
#pragma autotune let DEPTH = KH * KW * CI / GROUPS

#include "gpu_product.h"

#pragma autotune let IS_MATRIX = !NCHW && !PADS && KH * KW * STRIDE_H * STRIDE_W == 1

/* Where a row's filter starts, which may be in the padding. */
typedef struct {
    int index, top, left;
} corner;

/* Rows past the last read that one again. */
DEVICE corner corner_of(int set, int row) {
    row = ROWS % BLOCK_ROWS && row >= ROWS ? ROWS - 1 : row;
#if IS_MATRIX
    corner at = {BATCHED ? (set * ROWS + row) * CI : row * CI + set * GROUP_CI, 0, 0};
#else
    int top = row / OW % OH * STRIDE_H - PAD_TOP, left = row % OW * STRIDE_W - PAD_LEFT;
    corner at = {row / (OW * OH) * (H * W * CI) + (top * W + left) * PIXEL_STEP +
                     set * GROUP_CI * CHANNEL_STEP,
                 top, left};
#endif
    return at;
}

DEVICE int has_tap(corner at, unsigned tap) {
    return is_inside(at.top + (int)(tap / KW) * DILATION_H, at.left + (int)(tap % KW) * DILATION_W);
}

/* From the corner to the first channel under a tap. */
DEVICE int tap_offset(unsigned tap) {
    return (tap / KW * DILATION_H * W + tap % KW * DILATION_W) * PIXEL_STEP;
}

DEVICE vector weights_at(GLOBAL const float *weights, int set, int k, int column, int count) {
    return gather(weights + (set * COLUMNS + column) * DEPTH + k % GROUP_CI * (KH * KW) +
                      k / GROUP_CI,
                  DEPTH, count, 0);
}

DEVICE void put_sum(ending e, int set, int row, int column, vector sum) {
    if ((ROWS % BLOCK_ROWS == 0 || row < ROWS) &&
        (COLUMNS % PANEL_COLUMNS == 0 || column < COLUMNS))
        put(e, BATCHED ? set * ROWS + row : row, BATCHED ? column : set * COLUMNS + column,
            WHOLE_VECTORS ? LANES : COLUMNS - column, sum);
}
