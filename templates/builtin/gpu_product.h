/* How a GPU's threads share SETS matrix products. Before including this, a template declares SETS,
 * ROWS, COLUMNS and DEPTH, and SHARES: whether its operands go through shared memory. */
#pragma once

#include "gpu_operands.h"

/* A thread keeps a tile of sums in its registers. A slice of threads covers a panel's width and a
 * strip's height. The slices of a block share its depth, and so may several blocks. */
#pragma autotune knob TILE_VECTORS 1..4, 6 default GPU_CPU_LANES ? 4 : 2
#pragma autotune knob TILE_ROWS 1..8, 12, 14, 16 default GPU_CPU_LANES ? 6 : 8
#pragma autotune feature TILE_SUMS = TILE_ROWS * TILE_VECTORS * (GPU_CPU_LANES ? 1 : LANES)
#pragma autotune require TILE_ROWS <= ROWS && TILE_SUMS <= (GPU_CPU_LANES ? 30 : 128)
#pragma autotune knob THREADS_ACROSS 1..(GPU_CPU_LANES ? 1 : 64) times 2 default 16
#pragma autotune knob THREADS_DOWN 1..(GPU_CPU_LANES ? 8 : 128) times 2 default GPU_CPU_LANES ? 1 : 16
#pragma autotune knob SLICES 1..(GPU_CPU_LANES ? 1 : SHARES ? 16 : 128) times 2
#pragma autotune let SLICE_THREADS = THREADS_ACROSS * THREADS_DOWN
#pragma autotune feature BLOCK_THREADS = SLICE_THREADS * SLICES
#pragma autotune feature PANEL_COLUMNS = THREADS_ACROSS * TILE_VECTORS * LANES
#pragma autotune feature BLOCK_ROWS = THREADS_DOWN * TILE_ROWS
#pragma autotune require PANEL_COLUMNS < 2 * COLUMNS && BLOCK_ROWS < 2 * ROWS
#pragma autotune let PANELS = ceil_div(COLUMNS, PANEL_COLUMNS)
#pragma autotune let STRIPS = ceil_div(ROWS, BLOCK_ROWS)
#pragma autotune let PART_FLOATS = SLICES > 1 ? SLICES * BLOCK_ROWS * PANEL_COLUMNS : 0
#pragma autotune let MOST_SHARED_FLOATS = min(GPU_SHARED_BYTES, 49152) / 4
#pragma autotune require PART_FLOATS <= MOST_SHARED_FLOATS

/* Whether neighbouring blocks share their input, or else their weights. */
#pragma autotune knob PANELS_FIRST 0, 1 default ROWS > COLUMNS
#pragma autotune require !PANELS_FIRST || min(PANELS, STRIPS) > 1

/* Of the kernels that only move values. */
#pragma autotune let MOVING_THREADS = min(GPU_THREADS, 128)

/* A thread's rows lie together in clusters, for wide loads from shared memory. */
#pragma autotune let CLUSTER = SHARES ? gcd(TILE_ROWS, 4) : 1

/* Four neighbouring threads form a square, so that each of their loads serves two. That halves the
 * time of a wide load from shared memory. */
#pragma autotune let SQUARE = min(2, THREADS_ACROSS, THREADS_DOWN)

typedef struct {
    int split, set, strip, panel, slice, across, down;
} job;

DEVICE job own_job(void) {
    unsigned block = BLOCK_X, rest = block % (STRIPS * PANELS), thread = THREAD_X;
    job j;
    j.split = block / (STRIPS * PANELS * SETS);
    j.set = block / (STRIPS * PANELS) % SETS;
    j.strip = PANELS_FIRST ? rest / PANELS : rest % STRIPS;
    j.panel = PANELS_FIRST ? rest % PANELS : rest / STRIPS;
    j.slice = thread / SLICE_THREADS % SLICES;
    j.across = thread / (SQUARE * SQUARE) * SQUARE % THREADS_ACROSS + thread % SQUARE;
    j.down = thread / (SQUARE * THREADS_ACROSS) * SQUARE % THREADS_DOWN + thread / SQUARE % SQUARE;
    return j;
}

DEVICE int row_in_block(job j, int i) {
    return (i / CLUSTER * THREADS_DOWN + j.down) * CLUSTER + i % CLUSTER;
}

DEVICE int column_in_panel(job j, int v) {
    return (v * THREADS_ACROSS + j.across) * LANES;
}

typedef struct {
    vector sums[TILE_ROWS][TILE_VECTORS];
} tile;

DEVICE void clear_tile(tile *t) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS * TILE_VECTORS; i++)
        t->sums[i / TILE_VECTORS][i % TILE_VECTORS] = splat(0);
}

/* The template defines it. Rows and columns may be past the last. */
DEVICE void keep_sum(ending e, job j, int row, int column, vector sum);

DEVICE void keep_item(ending e, job j, int item, vector sum) {
    keep_sum(e, j, j.strip * BLOCK_ROWS + row_in_block(j, item / TILE_VECTORS),
             j.panel * PANEL_COLUMNS + column_in_panel(j, item % TILE_VECTORS), sum);
}

/* Slices add up their tiles in `room`, and each then finishes its share. */
DEVICE void keep_tile(ending e, job j, const tile *t, IN_SHARED float *room) {
#if SLICES > 1
    IN_SHARED vector *parts = (IN_SHARED vector *)room + THREAD_X % SLICE_THREADS;
#pragma unroll
    for (int item = 0; item < TILE_ROWS * TILE_VECTORS; item++)
        parts[(item * SLICES + j.slice) * SLICE_THREADS] =
            t->sums[item / TILE_VECTORS][item % TILE_VECTORS];
    BARRIER;
    for (int item = j.slice; item < TILE_ROWS * TILE_VECTORS; item += SLICES) {
        vector sum = splat(0);
        /* As a loop in one whose length varies between threads, PoCL 3 gets this wrong. */
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++)
            sum = add(sum, parts[(item * SLICES + slice) * SLICE_THREADS]);
        keep_item(e, j, item, sum);
    }
#else
    (void)room;
#pragma unroll
    for (int item = 0; item < TILE_ROWS * TILE_VECTORS; item++)
        keep_item(e, j, item, t->sums[item / TILE_VECTORS][item % TILE_VECTORS]);
#endif
}

/* The template defines it, for `count` columns that exist. */
DEVICE vector weights_at(GLOBAL const float *weights, int set, int k, int column, int count);

/* One thread's vector of [set][panel][depth][column], with zeros around the weights. */
DEVICE void pack_vector(GLOBAL const float *weights, GLOBAL float *packed, int panel_depth) {
    int place = (BLOCK_X * MOVING_THREADS + THREAD_X) * LANES,
        k = place / PANEL_COLUMNS % panel_depth;
    int panel = place / PANEL_COLUMNS / panel_depth, set = panel / PANELS;
    int column = panel % PANELS * PANEL_COLUMNS + place % PANEL_COLUMNS;
    if (set < SETS)
        store(packed + place, k < DEPTH && column < COLUMNS
                                  ? weights_at(weights, set, k, column, COLUMNS - column)
                                  : splat(0));
}
