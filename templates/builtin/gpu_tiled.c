/* A matrix product through shared memory. A block takes CHUNK of the depth at a time: while its
 * threads multiply one chunk, the next is on its way into their registers. With two buffers, that
 * takes one barrier and not two. Several blocks may split the depth; their sums then meet in the
 * workspace, and a second kernel adds them in a fixed order. */
#pragma autotune task conv2d, dense, batch_matmul
#pragma autotune require !GPU_CPU_LANES

#include "gpu_product.h"

#pragma autotune feature BLOCK_THREADS = THREADS_ACROSS * THREADS_DOWN
#pragma autotune require BLOCK_THREADS >= 32 && PANEL_COLUMNS % 4 == 0
#pragma autotune knob CHUNK 4..32 times 2 default 8
#pragma autotune knob BUFFERS 1, 2 default 2
#pragma autotune let CHUNKS = ceil_div(DEPTH, CHUNK)
#pragma autotune knob SPLITS 1..4, 6, 8, 12, 16, 24, 32, 64
#pragma autotune let SPLIT_CHUNKS = ceil_div(CHUNKS, SPLITS)
#pragma autotune require CHUNK < 2 * DEPTH && (SPLITS - 1) * SPLIT_CHUNKS < CHUNKS

/* A load takes a run of floats that lie together: along the depth, or in a packed panel across. */
#pragma autotune let A_RUN = !NCHW && GROUP_CI % 4 == 0 ? 4 : 1
#pragma autotune let B_RUN = BATCHED ? A_RUN : 4
#pragma autotune let A_RUNS = BLOCK_ROWS * CHUNK / A_RUN
#pragma autotune let B_RUNS = PANEL_COLUMNS * CHUNK / B_RUN
#pragma autotune let A_LOADS = ceil_div(A_RUNS, BLOCK_THREADS)
#pragma autotune let B_LOADS = ceil_div(B_RUNS, BLOCK_THREADS)
#pragma autotune require A_LOADS * A_RUN + B_LOADS * B_RUN <= 40 && CHUNK * TILE_SUMS <= 2048

/* Shared memory is [depth][row], with a pitch that spreads a transposing store over the banks. A
 * thread's rows lie together in clusters, for wide loads from there. */
#pragma autotune let CLUSTER = gcd(TILE_ROWS, 4)
#pragma autotune let A_PITCH = round_up(BLOCK_ROWS, 4) + 4
#pragma autotune let B_PITCH = PANEL_COLUMNS + 4 * BATCHED
#pragma autotune let SHARED_BYTES = 4 * BUFFERS * CHUNK * (A_PITCH + B_PITCH)
#pragma autotune require SHARED_BYTES <= min(GPU_SHARED_BYTES, 49152)

#pragma autotune let PANEL_FLOATS = BATCHED ? 0 : SETS * PANELS * CHUNKS * CHUNK * PANEL_COLUMNS
#pragma autotune let SUM_PITCH = PANELS * PANEL_COLUMNS
#pragma autotune let SPLIT_FLOATS = SETS * ROWS * SUM_PITCH
#pragma autotune let PACKED_BYTES = 4 * PANEL_FLOATS
#pragma autotune let WORKSPACE_BYTES = SPLITS > 1 ? 4 * SPLITS * SPLIT_FLOATS : 0
#pragma autotune let BLOCKS = SPLITS * SETS * PANELS * STRIPS
#pragma autotune require PANEL_FLOATS < 2 ** 31 - 1024 && WORKSPACE_BYTES < 2 ** 31 && (SPLITS == 1 || BLOCKS <= 32 * GPU_UNITS)
#pragma autotune launch pack grid(ceil_div(PANEL_FLOATS / LANES, PACKING_THREADS)) block(PACKING_THREADS)
#pragma autotune launch multiply grid(BLOCKS) block(BLOCK_THREADS) early(EARLY)
#pragma autotune launch finish grid(SPLITS > 1 ? ceil_div(SPLIT_FLOATS / LANES, PACKING_THREADS) : 0) block(PACKING_THREADS) early(EARLY)

#pragma autotune let REGISTERS = 24 + TILE_SUMS + TILE_ROWS + TILE_VECTORS * LANES + A_LOADS * (A_RUN + 2) + B_LOADS * B_RUN
#pragma autotune let STEP_ISSUES = max(TILE_SUMS + TILE_ROWS / CLUSTER + TILE_VECTORS, 4 * (TILE_ROWS / CLUSTER + TILE_VECTORS) + TILE_ROWS + TILE_VECTORS * LANES)
#pragma autotune let ISSUES = 100 + 8 * TILE_SUMS + SPLIT_CHUNKS * (CHUNK * STEP_ISSUES + 40 / BUFFERS + (12 + 2 * A_RUN) * A_LOADS + 8 * B_LOADS)
#pragma autotune let WAITS = 2 + SPLIT_CHUNKS
#pragma autotune let FLOATS_MOVED = SPLIT_CHUNKS * max(8, CHUNK) * (BLOCK_ROWS + PANEL_COLUMNS) + BLOCK_ROWS * PANEL_COLUMNS * (SPLITS > 1 ? 3 : 1)
#pragma autotune let LAUNCHES = 1 + (SPLITS > 1)
#include "gpu_estimate.h"

KERNEL void __launch_bounds__(PACKING_THREADS) pack(READ(weights), WRITTEN(packed)) {
    pack_vector(weights, packed, CHUNKS * CHUNK);
}

/* Zeros for an index of -1. */
DEVICE float4 fetch(GLOBAL const float *from, int index, int run) {
    float4 values = {0, 0, 0, 0};
    if (index >= 0 && run == 4)
        values = *(GLOBAL const float4 *)(from + index);
    else if (index >= 0)
        values.x = from[index];
    return values;
}

DEVICE void spread(IN_SHARED float *to, int step, int run, float4 values) {
    to[0] = values.x;
    if (run == 4)
        to[step] = values.y, to[2 * step] = values.z, to[3 * step] = values.w;
}

/* Neighbouring threads take runs that are neighbours in memory. */
DEVICE int row_of(int run) {
    return NCHW ? run % BLOCK_ROWS : run / (CHUNK / A_RUN);
}

DEVICE int depth_of(int run) {
    return NCHW ? run / BLOCK_ROWS : run % (CHUNK / A_RUN) * A_RUN;
}

/* What a thread moves of one chunk. */
typedef struct {
    float4 a[A_LOADS], b[B_LOADS];
} cargo;

DEVICE void fetch_chunk(GLOBAL const float *input, GLOBAL const float *weights, job j,
                        const corner corners[A_LOADS], int chunk, cargo *c) {
#pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS, k = chunk * CHUNK + depth_of(run);
        int first = index_at(corners[i], KH * KW > 1 ? k / GROUP_CI : 0);
        int exists = (A_RUNS % BLOCK_THREADS == 0 || run < A_RUNS) &&
                     (DEPTH % CHUNK == 0 || k < DEPTH) && (!PADS || first >= 0);
        c->a[i] = fetch(
            input, exists ? first + (KH * KW > 1 ? k % GROUP_CI : k) * CHANNEL_STEP : -1, A_RUN);
    }
#pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS,
            exists = B_RUNS % BLOCK_THREADS == 0 || run < B_RUNS;
#if BATCHED
        int column = j.panel * PANEL_COLUMNS + row_of(run), k = chunk * CHUNK + depth_of(run);
        int index = column < COLUMNS && k < DEPTH ? (j.set * COLUMNS + column) * DEPTH + k : -1;
#else
        int index =
            ((j.set * PANELS + j.panel) * CHUNKS + chunk) * (CHUNK * PANEL_COLUMNS) + run * B_RUN;
#endif
        c->b[i] = fetch(weights, exists ? index : -1, B_RUN);
    }
}

DEVICE void share_chunk(const cargo *c, IN_SHARED float *a, IN_SHARED float *b) {
#pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS;
        if (A_RUNS % BLOCK_THREADS == 0 || run < A_RUNS)
            spread(a + depth_of(run) * A_PITCH + row_of(run), A_PITCH, A_RUN, c->a[i]);
    }
#pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
        int run = THREAD_X + i * BLOCK_THREADS;
        if (B_RUNS % BLOCK_THREADS == 0 || run < B_RUNS)
#if BATCHED
            spread(b + depth_of(run) * B_PITCH + row_of(run), B_PITCH, B_RUN, c->b[i]);
#else
            ((IN_SHARED float4 *)b)[run] = c->b[i];
#endif
    }
}

DEVICE int row_in_block(int i) {
    return (i / CLUSTER * THREADS_DOWN + THREAD_X / THREADS_ACROSS) * CLUSTER + i % CLUSTER;
}

DEVICE int column_in_panel(int v) {
    return (v * THREADS_ACROSS + THREAD_X % THREADS_ACROSS) * LANES;
}

DEVICE void add_chunk(IN_SHARED const float *a, IN_SHARED const float *b,
                      vector sums[TILE_ROWS][TILE_VECTORS]) {
#pragma unroll
    for (int k = 0; k < CHUNK; k++) {
        vector columns[TILE_VECTORS];
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            columns[v] = *(IN_SHARED const vector *)(b + k * B_PITCH + column_in_panel(v));
#pragma unroll
        for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[i][v] =
                    multiply_add(splat(a[k * A_PITCH + row_in_block(i)]), columns[v], sums[i][v]);
    }
}

KERNEL void __launch_bounds__(BLOCK_THREADS) multiply(OPERANDS) {
    SHARED float a[BUFFERS][CHUNK * A_PITCH];
    SHARED float b[BUFFERS][CHUNK * B_PITCH];
    const job j = job_of(BLOCK_X);
    const int split = SPLITS > 1 ? BLOCK_X / (BLOCKS / SPLITS) : 0, first = split * SPLIT_CHUNKS;
    const int count = min(SPLIT_CHUNKS, CHUNKS - first);
    corner corners[A_LOADS];
#pragma unroll
    for (int i = 0; i < A_LOADS; i++)
        corners[i] = corner_of(j.set, j.strip * BLOCK_ROWS +
                                          row_of(THREAD_X + i * BLOCK_THREADS) % BLOCK_ROWS);
    vector sums[TILE_ROWS][TILE_VECTORS];
#pragma unroll
    for (int i = 0; i < TILE_ROWS * TILE_VECTORS; i++)
        sums[i / TILE_VECTORS][i % TILE_VECTORS] = splat(0);

    cargo next;
    await_operands();
    fetch_chunk(input, weights, j, corners, first, &next);
#pragma unroll 1
    for (int done = 0; done < count; done++) {
        share_chunk(&next, a[done % BUFFERS], b[done % BUFFERS]);
        BARRIER;
        fetch_chunk(input, weights, j, corners, first + min(done + 1, count - 1), &next);
        add_chunk(a[done % BUFFERS], b[done % BUFFERS], sums);
#if BUFFERS == 1
        BARRIER;
#endif
    }

#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++) {
            int row = j.strip * BLOCK_ROWS + row_in_block(i),
                column = j.panel * PANEL_COLUMNS + column_in_panel(v);
#if SPLITS > 1
            if (row < ROWS)
                store(workspace + split * SPLIT_FLOATS + (j.set * ROWS + row) * SUM_PITCH + column,
                      sums[i][v]);
#else
            const ending e = ENDING;
            put_sum(e, j.set, row, column, sums[i][v]);
#endif
        }
}

KERNEL void __launch_bounds__(PACKING_THREADS) finish(OPERANDS) {
    const int place = (BLOCK_X * PACKING_THREADS + THREAD_X) * LANES;
    await_operands();
    if (place >= SPLIT_FLOATS)
        return;
    vector sum = splat(0);
    for (int split = 0; split < SPLITS; split++)
        sum = add(sum, load(workspace + split * SPLIT_FLOATS + place));
    const ending e = ENDING;
    put_sum(e, place / SUM_PITCH / ROWS, place / SUM_PITCH % ROWS, place % SUM_PITCH, sum);
}
