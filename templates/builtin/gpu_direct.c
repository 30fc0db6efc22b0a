/* A matrix product whose threads read their operands straight through the caches. That suits thin
 * shapes, and a CPU. */
#pragma autotune task conv2d, dense, batch_matmul

#pragma autotune let SHARES = 0
#include "gpu_implicit.h"

#pragma autotune knob STEPS 1..8 times 2 default GPU_CPU_LANES ? 1 : 4
#pragma autotune require GROUP_CI % STEPS == 0 && SLICES * STEPS <= GROUP_CI
#pragma autotune require STEPS * TILE_SUMS <= (GPU_CPU_LANES ? 64 : 256)

#pragma autotune let PANEL_FLOATS = SETS * PANELS * DEPTH * PANEL_COLUMNS
#pragma autotune require PANEL_FLOATS < 2 ** 31 - 1024
#pragma autotune let PACKED_BYTES = BATCHED ? 0 : 4 * PANEL_FLOATS
#pragma autotune let WORKSPACE_BYTES = BATCHED ? 4 * PANEL_FLOATS : 0
#pragma autotune let BLOCKS = SETS * PANELS * STRIPS
#pragma autotune let PACKING_BLOCKS = ceil_div(PANEL_FLOATS / LANES, MOVING_THREADS)
#pragma autotune launch pack grid(BATCHED ? 0 : PACKING_BLOCKS) block(MOVING_THREADS)
#pragma autotune launch transpose grid(BATCHED ? PACKING_BLOCKS : 0) block(MOVING_THREADS) early(EARLY)
#pragma autotune launch multiply grid(BLOCKS) block(BLOCK_THREADS) early(EARLY)

#if GPU_CPU_LANES
#pragma autotune require 4 * LANES > min(GPU_CPU_LANES * 2, COLUMNS)
#pragma autotune let SPILLS = TILE_SUMS + TILE_VECTORS + 1 > (GPU_CPU_LANES < 16 ? 16 : 32) || TILE_ROWS > 12
#pragma autotune let STEP_CYCLES = max(4, TILE_SUMS / 2.0 + (TILE_ROWS * (1 + PADS) + 2 * TILE_VECTORS) / 6.0) * (1 + SPILLS)
#pragma autotune estimate ceil_div(BLOCKS, GPU_UNITS) * (60 + THREADS_DOWN * (DEPTH * STEP_CYCLES + KH * KW * 4 * TILE_ROWS + 4 * TILE_SUMS))
#else
#pragma autotune require BLOCK_THREADS >= min(32, ROWS * COLUMNS / 8)
#pragma autotune let REGISTERS = 24 + TILE_SUMS + STEPS * (TILE_ROWS + TILE_VECTORS * LANES)
#pragma autotune let ROUNDS = KH * KW * ceil_div(GROUP_CI, SLICES * STEPS)
#pragma autotune let LINES = TILE_ROWS * (NCHW ? 1 : max(1, 32 / THREADS_ACROSS)) + TILE_VECTORS * LANES
#pragma autotune let ISSUES = 100 + 8 * TILE_SUMS + ROUNDS * (4 + STEPS * max(TILE_SUMS + TILE_ROWS + TILE_VECTORS, 4 * LINES))
#pragma autotune let WAITS = 1 + ROUNDS + SLICES / 16.0
#pragma autotune let FLOATS_MOVED = DEPTH * (BLOCK_ROWS + max(8, PANEL_COLUMNS))
#pragma autotune let SHARED_BYTES = 4 * PART_FLOATS
#pragma autotune let LAUNCHES = 1 + BATCHED
#pragma autotune let OTHER_FLOATS = BATCHED ? 4 * PANEL_FLOATS : 0
#include "gpu_estimate.h"
#endif

#if BATCHED
KERNEL void __launch_bounds__(MOVING_THREADS) transpose(OPERANDS) {
    await_operands();
    pack_vector(weights, workspace, DEPTH);
}
#else
KERNEL void __launch_bounds__(MOVING_THREADS) pack(READ(weights), WRITTEN(packed)) {
    pack_vector(weights, packed, DEPTH);
}
#endif

/* Padding reads the input's start, and drops what it finds. */
DEVICE void add_tap(GLOBAL const float *input, const corner corners[TILE_ROWS], int tap,
                    GLOBAL const float *columns, int slice, tile *t) {
    GLOBAL const float *rows[TILE_ROWS];
    int is_there[TILE_ROWS];
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++) {
        is_there[i] = has_tap(corners[i], tap);
        rows[i] = input + (is_there[i] ? corners[i].index + tap_offset(tap) : 0);
    }
#pragma unroll 1
    for (int first = slice * STEPS; first < GROUP_CI; first += SLICES * STEPS)
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            vector b[TILE_VECTORS];
#pragma unroll
            for (int v = 0; v < TILE_VECTORS; v++)
                b[v] = load(columns + (first + step) * PANEL_COLUMNS + v * THREADS_ACROSS * LANES);
#pragma unroll
            for (int i = 0; i < TILE_ROWS; i++) {
                vector a = splat(rows[i][(first + step) * CHANNEL_STEP]);
                a = is_there[i] ? a : splat(0);
#pragma unroll
                for (int v = 0; v < TILE_VECTORS; v++)
                    t->sums[i][v] = multiply_add(a, b[v], t->sums[i][v]);
            }
        }
}

DEVICE void keep_sum(ending e, job j, int row, int column, vector sum) {
    put_sum(e, j.set, row, column, sum);
}

KERNEL void __launch_bounds__(BLOCK_THREADS) multiply(OPERANDS) {
    SHARED float room[SLICES > 1 ? PART_FLOATS : 1];
    const job j = own_job();
    GLOBAL const float *panel = (BATCHED ? workspace : weights) +
                                (j.set * PANELS + j.panel) * (DEPTH * PANEL_COLUMNS) +
                                column_in_panel(j, 0);
    corner corners[TILE_ROWS];
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
        corners[i] = corner_of(j.set, j.strip * BLOCK_ROWS + row_in_block(j, i));
    tile t;
    clear_tile(&t);
    await_operands();
#pragma unroll 1
    for (int tap = 0; tap < KH * KW; tap++)
        add_tap(input, corners, tap, panel + tap * GROUP_CI * PANEL_COLUMNS, j.slice, &t);
    const ending e = ENDING;
    keep_tile(e, j, &t, room);
}
