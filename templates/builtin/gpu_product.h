/* A task as SETS matrix products, one for each group or batch. The rows are the output pixels, the
 * columns the output channels, and the depth is the filter's taps times the input channels. No row
 * is ever built: it is read from the input where it lies. */
#pragma once

#pragma autotune let SETS = BATCHED ? N : GROUPS
#pragma autotune let ROWS = BATCHED ? W : N * OH * OW
#pragma autotune let COLUMNS = CO / GROUPS

#include "gpu_operands.h"

#pragma autotune let DEPTH = KH * KW * GROUP_CI
#pragma autotune let IS_MATRIX = !NCHW && !PADS && KH * KW * STRIDE_H * STRIDE_W == 1

/* A thread keeps a tile of sums in its registers. A block's threads cover a panel's width. */
#pragma autotune knob TILE_VECTORS 1..4, 6 default GPU_CPU_LANES ? 4 : 2
#pragma autotune knob TILE_ROWS 1..8, 12, 14, 16 default GPU_CPU_LANES ? 6 : 8
#pragma autotune feature TILE_SUMS = TILE_ROWS * TILE_VECTORS * (GPU_CPU_LANES ? 1 : LANES)
#pragma autotune require TILE_ROWS <= ROWS && TILE_SUMS <= (GPU_CPU_LANES ? 30 : 128)
#pragma autotune knob THREADS_ACROSS 1..(GPU_CPU_LANES ? 1 : 64) times 2 default 16
#pragma autotune knob THREADS_DOWN 1..(GPU_CPU_LANES ? 8 : 128) times 2 default GPU_CPU_LANES ? 1 : 16
#pragma autotune feature PANEL_COLUMNS = THREADS_ACROSS * TILE_VECTORS * LANES
#pragma autotune feature BLOCK_ROWS = THREADS_DOWN * TILE_ROWS
#pragma autotune require PANEL_COLUMNS < 2 * COLUMNS && BLOCK_ROWS < 2 * ROWS
#pragma autotune let PANELS = ceil_div(COLUMNS, PANEL_COLUMNS)
#pragma autotune let STRIPS = ceil_div(ROWS, BLOCK_ROWS)

/* Whether neighbouring blocks share their input, or else their weights. */
#pragma autotune knob PANELS_FIRST 0, 1 default ROWS * CI > DEPTH * CO
#pragma autotune require !PANELS_FIRST || min(PANELS, STRIPS) > 1

typedef struct {
    int set, strip, panel;
} job;

DEVICE job job_of(int block) {
    int rest = block % (STRIPS * PANELS);
    job j = {block / (STRIPS * PANELS) % SETS, PANELS_FIRST ? rest / PANELS : rest % STRIPS,
             PANELS_FIRST ? rest % PANELS : rest / STRIPS};
    return j;
}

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

/* The index of the input's first channel under a tap of the filter; -1 in the padding. */
DEVICE int index_at(corner at, int tap) {
    int down = tap / KW * DILATION_H, across = tap % KW * DILATION_W;
    return is_inside(at.top + down, at.left + across) ? at.index + (down * W + across) * PIXEL_STEP
                                                      : -1;
}

DEVICE void put_sum(ending e, int set, int row, int column, vector sum) {
    if ((ROWS % BLOCK_ROWS == 0 || row < ROWS) &&
        (COLUMNS % PANEL_COLUMNS == 0 || column < COLUMNS))
        put(e, BATCHED ? set * ROWS + row : row, BATCHED ? column : set * COLUMNS + column,
            COLUMNS - column, sum);
}

#pragma autotune let PACKING_THREADS = min(GPU_THREADS, 64)

/* One thread's vector of [set][panel][tap and channel][column], with zeros around the weights. */
DEVICE void pack_vector(GLOBAL const float *weights, GLOBAL float *packed, int panel_depth) {
    int place = (BLOCK_X * PACKING_THREADS + THREAD_X) * LANES,
        k = place / PANEL_COLUMNS % panel_depth;
    int panel = place / PANEL_COLUMNS / panel_depth, set = panel / PANELS;
    int column = panel % PANELS * PANEL_COLUMNS + place % PANEL_COLUMNS;
    if (set < SETS)
        store(packed + place, k < DEPTH && column < COLUMNS
                                  ? gather(weights + (set * COLUMNS + column) * DEPTH +
                                               k % GROUP_CI * (KH * KW) + k / GROUP_CI,
                                           DEPTH, COLUMNS - column, 0)
                                  : splat(0));
}
