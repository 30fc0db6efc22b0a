/* A matrix product through shared memory. A block takes CHUNK of the depth at a time. While its
 * threads multiply one chunk, the next is on its way into their registers, and while they multiply
 * one step of it, the next step is. With two buffers, a chunk takes one barrier and not two.
 *
 * Before including this, a template defines `corner` and `corner_of` for the start of a row, and
 * declares A_RUN, the floats along the depth that one load can take, and ROWS_ADJOIN, if memory
 * runs along the rows instead. */
#pragma once

#include "gpu_product.h"

#pragma autotune require BLOCK_THREADS >= 32 && PANEL_COLUMNS % 4 == 0
#pragma autotune knob STEPS 4..32 times 2 default 8
#pragma autotune feature CHUNK = STEPS * SLICES
#pragma autotune knob BUFFERS 1, 2 default 2
#pragma autotune knob AHEAD 0, 1 default 1
#pragma autotune let CHUNKS = ceil_div(DEPTH, CHUNK)
#pragma autotune knob SPLITS 1..4, 6, 8, 9, 12, 16, 24, 32, 64
#pragma autotune feature SPLIT_CHUNKS = ceil_div(CHUNKS, SPLITS)
#pragma autotune require CHUNK < 2 * DEPTH && (SPLITS - 1) * SPLIT_CHUNKS < CHUNKS
#pragma autotune require SPLIT_CHUNKS > 1 || (BUFFERS == 1 && AHEAD)

/* Packed weights are loaded across their panel, and those of a batch like the input. */
#pragma autotune let B_RUN = BATCHED ? A_RUN : 4
#pragma autotune let A_RUNS = BLOCK_ROWS * CHUNK / A_RUN
#pragma autotune let B_RUNS = PANEL_COLUMNS * CHUNK / B_RUN
#pragma autotune let A_LOADS = ceil_div(A_RUNS, BLOCK_THREADS)
#pragma autotune let B_LOADS = ceil_div(B_RUNS, BLOCK_THREADS)
#pragma autotune require A_LOADS * A_RUN + B_LOADS * B_RUN <= 48 && STEPS * TILE_SUMS <= 2048

/* Shared memory is [depth][row], with a gap after each run that spreads a store over the banks. */
#pragma autotune let A_GAP = ROWS_ADJOIN ? 0 : max(4, 32 * A_RUN / CHUNK) % 32
#pragma autotune let B_GAP = BATCHED ? A_GAP : 0
#pragma autotune let A_PITCH = round_up(BLOCK_ROWS, 8)
#pragma autotune let A_FLOATS = CHUNK * A_PITCH + CHUNK / A_RUN * A_GAP
#pragma autotune let BUFFER_FLOATS = A_FLOATS + CHUNK * PANEL_COLUMNS + CHUNK / A_RUN * B_GAP
#pragma autotune let SHARED_FLOATS = max(BUFFERS * BUFFER_FLOATS, PART_FLOATS)
#pragma autotune require SHARED_FLOATS <= MOST_SHARED_FLOATS

/* Sums that are not final go to the workspace, as [split][set][row][column]. */
#pragma autotune let PANEL_FLOATS = BATCHED ? 0 : SETS * PANELS * CHUNKS * CHUNK * PANEL_COLUMNS
#pragma autotune let SUM_PITCH = PANELS * PANEL_COLUMNS
#pragma autotune let SPLIT_FLOATS = SETS * ROWS * SUM_PITCH
#pragma autotune let PACKED_BYTES = 4 * PANEL_FLOATS
#pragma autotune let BLOCKS = SPLITS * SETS * PANELS * STRIPS
#pragma autotune require PANEL_FLOATS < 2 ** 31 - 1024 && (SPLITS == 1 || BLOCKS <= 32 * GPU_UNITS)
#pragma autotune launch pack grid(ceil_div(PANEL_FLOATS / LANES, MOVING_THREADS)) block(MOVING_THREADS)

/* Left alone, the compiler may take a few registers too many for one more block to fit. */
#pragma autotune let REGISTERS = 16 + TILE_SUMS + 2 * (TILE_ROWS + TILE_VECTORS * LANES) + A_LOADS * (A_RUN + 1) + B_LOADS * B_RUN - 1
#pragma autotune let MOST_BLOCKS = min(65536 / (round_up(REGISTERS, 8) * round_up(BLOCK_THREADS, 32)), 1024 / BLOCK_THREADS, 16)
#pragma autotune knob CROWDS 0..IS_CUDA default 1
#pragma autotune require REGISTERS < 256 && MOST_BLOCKS > CROWDS && (!CROWDS || BLOCKS > GPU_UNITS)

#pragma autotune let STEP_ISSUES = max(TILE_SUMS + TILE_ROWS / CLUSTER + TILE_VECTORS, 4 * (TILE_ROWS / CLUSTER * max(1, CLUSTER / 2) + TILE_VECTORS * max(1, LANES / SQUARE)))
#pragma autotune let ISSUES = 100 + (8 + 2 * (SLICES > 1)) * TILE_SUMS + SPLIT_CHUNKS * (STEPS * STEP_ISSUES + 40 / BUFFERS + (12 + 4 * A_RUN) * A_LOADS + 20 * B_LOADS)
#pragma autotune let WAITS = 2 + SPLIT_CHUNKS
#pragma autotune let SHARED_BYTES = 4 * SHARED_FLOATS
#pragma autotune let FLOATS_MOVED = SPLIT_CHUNKS * max(8, CHUNK) * (BLOCK_ROWS + PANEL_COLUMNS) + BLOCK_ROWS * PANEL_COLUMNS

KERNEL void __launch_bounds__(MOVING_THREADS) pack(READ(weights), WRITTEN(packed)) {
    pack_vector(weights, packed, CHUNKS * CHUNK);
}

#if CROWDS
#define MULTIPLYING_BOUNDS __launch_bounds__(BLOCK_THREADS, MOST_BLOCKS)
#else
#define MULTIPLYING_BOUNDS __launch_bounds__(BLOCK_THREADS)
#endif

/* The template defines it: a run of a row, from `k` in a chunk, if `is_wanted`. */
DEVICE float4 fetch_run(GLOBAL const float *input, corner at, unsigned chunk, unsigned k,
                        int is_wanted);

DEVICE float4 fetch(GLOBAL const float *from, int index, int run, int exists) {
    float4 values = {0, 0, 0, 0};
    if (exists && run == 4)
        values = *(GLOBAL const float4 *)(from + index);
    else if (exists)
        values.x = from[index];
    return values;
}

/* Neighbouring threads take runs that are neighbours in memory. */
DEVICE int row_of(unsigned run) {
    return ROWS_ADJOIN ? run % BLOCK_ROWS : run / (CHUNK / A_RUN);
}

DEVICE int depth_of(unsigned run) {
    return ROWS_ADJOIN ? run / BLOCK_ROWS : run % (CHUNK / A_RUN) * A_RUN;
}

DEVICE int is_run(int run, int runs) {
    return runs % BLOCK_THREADS == 0 || run < runs;
}

DEVICE int a_offset(unsigned k) {
    return k * A_PITCH + k / A_RUN * A_GAP;
}

DEVICE int b_offset(unsigned k) {
    return k * PANEL_COLUMNS + k / A_RUN * B_GAP;
}

/* What a thread moves of one chunk. */
typedef struct {
    float4 a[A_LOADS], b[B_LOADS];
} cargo;

DEVICE void fetch_chunk(GLOBAL const float *input, GLOBAL const float *weights, job j,
                        const corner corners[A_LOADS], int chunk, cargo *c) {
#pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS, k = depth_of(run);
        c->a[i] =
            fetch_run(input, corners[i], chunk, k,
                      is_run(run, A_RUNS) && (DEPTH % CHUNK == 0 || chunk * CHUNK + k < DEPTH));
    }
#pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS, exists = is_run(run, B_RUNS);
#if BATCHED
        int column = min(j.panel * PANEL_COLUMNS + row_of(run), COLUMNS - 1),
            k = chunk * CHUNK + depth_of(run);
        int index = (j.set * COLUMNS + column) * DEPTH + k;
        exists = exists && (DEPTH % CHUNK == 0 || k < DEPTH);
#else
        int index =
            ((j.set * PANELS + j.panel) * CHUNKS + chunk) * (CHUNK * PANEL_COLUMNS) + run * B_RUN;
#endif
        c->b[i] = fetch(weights, index, B_RUN, exists);
    }
}

DEVICE void spread(IN_SHARED float *to, int step, float4 values) {
    to[0] = values.x;
    if (A_RUN == 4)
        to[step] = values.y, to[2 * step] = values.z, to[3 * step] = values.w;
}

DEVICE void share_chunk(const cargo *c, IN_SHARED float *buffer) {
#pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS;
        if (is_run(run, A_RUNS))
            spread(buffer + a_offset(depth_of(run)) + row_of(run), A_PITCH, c->a[i]);
    }
#pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS;
        if (is_run(run, B_RUNS))
#if BATCHED
            spread(buffer + A_FLOATS + b_offset(depth_of(run)) + row_of(run), PANEL_COLUMNS,
                   c->b[i]);
#else
            ((IN_SHARED float4 *)(buffer + A_FLOATS))[run] = c->b[i];
#endif
    }
}

typedef struct {
    float rows[CLUSTER];
} __attribute__((aligned(4 * CLUSTER))) cluster;

/* What a thread multiplies in one step. */
typedef struct {
    cluster a[TILE_ROWS / CLUSTER];
    vector b[TILE_VECTORS];
} factors;

DEVICE factors factors_of(IN_SHARED const float *buffer, job j, int step) {
    IN_SHARED const float *a = buffer + a_offset(j.slice * STEPS) + a_offset(step);
    IN_SHARED const float *b = buffer + A_FLOATS + b_offset(j.slice * STEPS) + b_offset(step);
    factors f;
#pragma unroll
    for (int i = 0; i < TILE_ROWS / CLUSTER; i++)
        f.a[i] = *(IN_SHARED const cluster *)(a + row_in_block(j, i * CLUSTER));
#pragma unroll
    for (int v = 0; v < TILE_VECTORS; v++)
        f.b[v] = *(IN_SHARED const vector *)(b + column_in_panel(j, v));
    return f;
}

/* Multiplies `now`, and replaces it. */
DEVICE void add_step(tile *t, factors *now, factors next) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            t->sums[i][v] = multiply_add(splat(now->a[i / CLUSTER].rows[i % CLUSTER]), now->b[v],
                                         t->sums[i][v]);
    *now = next;
}

DEVICE void multiply_block(GLOBAL const float *input, GLOBAL const float *weights, ending e,
                           IN_SHARED float *room) {
    const job j = own_job();
    const int first = SPLITS > 1 ? j.split * SPLIT_CHUNKS : 0;
    const int count = min(SPLIT_CHUNKS, CHUNKS - first);
    corner corners[A_LOADS];
#pragma unroll
    for (int i = 0; i < A_LOADS; i++)
        corners[i] = corner_of(j.set, j.strip * BLOCK_ROWS +
                                          row_of(THREAD_X + i * BLOCK_THREADS) % BLOCK_ROWS);
    tile t;
    cargo next;
    clear_tile(&t);
    await_operands();
    fetch_chunk(input, weights, j, corners, first, &next);
    share_chunk(&next, room);
    if (SPLIT_CHUNKS > 1 && AHEAD)
        fetch_chunk(input, weights, j, corners, first + min(1, count - 1), &next);
    BARRIER;
    factors now = factors_of(room, j, 0);
#pragma unroll 1
    for (int done = 0; done < count; done++) {
        IN_SHARED float *other = room + (unsigned)(done + 1) % BUFFERS * BUFFER_FLOATS;
        if (!AHEAD)
            fetch_chunk(input, weights, j, corners, first + min(done + 1, count - 1), &next);
#pragma unroll
        for (int step = 1; step < STEPS; step++)
            add_step(&t, &now,
                     factors_of(room + (unsigned)done % BUFFERS * BUFFER_FLOATS, j, step));
#if SPLIT_CHUNKS > 1 && BUFFERS == 1
        BARRIER;
#endif
#if SPLIT_CHUNKS > 1
        share_chunk(&next, other);
        if (AHEAD)
            fetch_chunk(input, weights, j, corners, first + min(done + 2, count - 1), &next);
        BARRIER;
#endif
        add_step(&t, &now, factors_of(other, j, 0));
    }
#if SLICES > 1
    BARRIER;
#endif
    keep_tile(e, j, &t, room);
}

DEVICE void keep_unfinished(ending e, job j, int row, int column, vector sum) {
    if (ROWS % BLOCK_ROWS == 0 || row < ROWS)
        store(e.workspace + j.split * SPLIT_FLOATS + (j.set * ROWS + row) * SUM_PITCH + column,
              sum);
}
