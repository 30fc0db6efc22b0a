/* A matrix product whose threads read their operands straight through the caches. That suits thin
 * shapes, and a CPU. Several slices of a block's threads may share the depth, and then add up their
 * sums in shared memory. */
#pragma autotune task conv2d, dense, batch_matmul

#include "gpu_product.h"

#pragma autotune knob STEPS 1..8 times 2 default GPU_CPU_LANES ? 1 : 4
#pragma autotune knob SLICES 1..(GPU_CPU_LANES ? 1 : 64) times 2
#pragma autotune require GROUP_CI % STEPS == 0 && SLICES * STEPS <= GROUP_CI
#pragma autotune require STEPS * TILE_SUMS <= (GPU_CPU_LANES ? 64 : 256)
#pragma autotune let SLICE_THREADS = THREADS_ACROSS * THREADS_DOWN
#pragma autotune feature BLOCK_THREADS = SLICE_THREADS * SLICES
#pragma autotune let SHARED_BYTES = SLICES > 1 ? 4 * SLICES * BLOCK_ROWS * PANEL_COLUMNS : 0
#pragma autotune require SHARED_BYTES <= min(GPU_SHARED_BYTES, 49152)

#pragma autotune let PANEL_FLOATS = SETS * PANELS * DEPTH * PANEL_COLUMNS
#pragma autotune require PANEL_FLOATS < 2 ** 31 - 1024
#pragma autotune let PACKED_BYTES = BATCHED ? 0 : 4 * PANEL_FLOATS
#pragma autotune let WORKSPACE_BYTES = BATCHED ? 4 * PANEL_FLOATS : 0
#pragma autotune let BLOCKS = SETS * PANELS * STRIPS
#pragma autotune let PACKING_BLOCKS = ceil_div(PANEL_FLOATS / LANES, PACKING_THREADS)
#pragma autotune launch pack grid(BATCHED ? 0 : PACKING_BLOCKS) block(PACKING_THREADS)
#pragma autotune launch transpose grid(BATCHED ? PACKING_BLOCKS : 0) block(PACKING_THREADS) early(EARLY)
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
#pragma autotune let LAUNCHES = 1 + BATCHED
#include "gpu_estimate.h"
#endif

#if BATCHED
KERNEL void __launch_bounds__(PACKING_THREADS) transpose(OPERANDS) {
    await_operands();
    pack_vector(weights, workspace, DEPTH);
}
#else
KERNEL void __launch_bounds__(PACKING_THREADS) pack(READ(weights), WRITTEN(packed)) {
    pack_vector(weights, packed, DEPTH);
}
#endif

/* Padding reads the input's start, and drops what it finds. */
DEVICE void add_tap(GLOBAL const float *input, const int indices[TILE_ROWS],
                    GLOBAL const float *columns, int slice, vector sums[TILE_ROWS][TILE_VECTORS]) {
    GLOBAL const float *rows[TILE_ROWS];
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
        rows[i] = input + (PADS && indices[i] < 0 ? 0 : indices[i]);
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
                a = PADS && indices[i] < 0 ? splat(0) : a;
#pragma unroll
                for (int v = 0; v < TILE_VECTORS; v++)
                    sums[i][v] = multiply_add(a, b[v], sums[i][v]);
            }
        }
}

KERNEL void __launch_bounds__(BLOCK_THREADS) multiply(OPERANDS) {
    const job j = job_of(BLOCK_X);
    const int across = THREAD_X % THREADS_ACROSS, down = THREAD_X / THREADS_ACROSS % THREADS_DOWN;
    const int slice = THREAD_X / SLICE_THREADS % SLICES;
    const int first_row = j.strip * BLOCK_ROWS + down,
              first_column = j.panel * PANEL_COLUMNS + across * LANES;
    GLOBAL const float *panel =
        (BATCHED ? workspace : weights) + (j.set * PANELS + j.panel) * (DEPTH * PANEL_COLUMNS);
    corner corners[TILE_ROWS];
    vector sums[TILE_ROWS][TILE_VECTORS];
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++) {
        corners[i] = corner_of(j.set, first_row + i * THREADS_DOWN);
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[i][v] = splat(0);
    }
    await_operands();
#pragma unroll 1
    for (int tap = 0; tap < KH * KW; tap++) {
        int indices[TILE_ROWS];
#pragma unroll
        for (int i = 0; i < TILE_ROWS; i++)
            indices[i] = index_at(corners[i], tap);
        add_tap(input, indices, panel + tap * GROUP_CI * PANEL_COLUMNS + across * LANES, slice,
                sums);
    }

    const ending e = ENDING;
#if SLICES > 1
    /* Each thread then finishes its share of the block's vectors. */
    SHARED vector parts[SLICES][BLOCK_ROWS][PANEL_COLUMNS / LANES];
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            parts[slice][down + i * THREADS_DOWN][across + v * THREADS_ACROSS] = sums[i][v];
    BARRIER;
    for (int item = slice; item < TILE_ROWS * TILE_VECTORS; item += SLICES) {
        int below = item / TILE_VECTORS * THREADS_DOWN,
            beside = item % TILE_VECTORS * THREADS_ACROSS;
        vector sum = splat(0);
#pragma unroll
        for (int s = 0; s < SLICES; s++)
            sum = add(sum, parts[s][down + below][across + beside]);
        put_sum(e, j.set, first_row + below, first_column + beside * LANES, sum);
    }
#else
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            put_sum(e, j.set, first_row + i * THREADS_DOWN,
                    first_column + v * THREADS_ACROSS * LANES, sums[i][v]);
#endif
}
