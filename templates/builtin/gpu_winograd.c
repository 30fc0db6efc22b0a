/* Winograd convolution in three kernels, which meet in the workspace: the patches of the input are
 * transformed, multiplied with the transformed filters at each point, and transformed back. At a
 * point, the product's rows are the patches, and its depth is the phases times the channels. */
#pragma autotune task conv2d
#pragma autotune require !GPU_CPU_LANES && GROUPS == 1

#include "basics.h"

/* A thread transforms one channel of a patch. */
typedef float vec;
#include "winograd_transforms.h"

#include "patches.h"

#pragma autotune let SETS = POINTS
#pragma autotune let ROWS = N * PATCHES_H * PATCHES_W
#pragma autotune let COLUMNS = CO
#pragma autotune let TERMS = PHASES_H * PHASES_W * CI
#pragma autotune let DEPTH = round_up(TERMS, 4)
#pragma autotune require TERMS < LONGEST_SUM
#pragma autotune let SHARES = 1
#include "gpu_product.h"

/* The transformed input follows the sums, as [point][patch][depth]. */
typedef int corner;

DEVICE corner corner_of(int point, int patch) {
    return (point * ROWS + min(patch, ROWS - 1)) * DEPTH;
}

#pragma autotune let ROWS_ADJOIN = 0
#pragma autotune let A_RUN = 4
#include "gpu_chunks.h"

#pragma autotune let SUM_FLOATS = SPLITS * SPLIT_FLOATS
#pragma autotune let WORKSPACE_BYTES = 4 * (SUM_FLOATS + POINTS * ROWS * DEPTH)
#pragma autotune require SPLITS <= 4 && WORKSPACE_BYTES < 2 ** 32
#pragma autotune launch to_points grid(ceil_div(ROWS * DEPTH, MOVING_THREADS)) block(MOVING_THREADS) early(EARLY)
#pragma autotune launch multiply grid(BLOCKS) block(BLOCK_THREADS) early(EARLY)
#pragma autotune launch from_points grid(ceil_div(ROWS * CO, MOVING_THREADS)) block(MOVING_THREADS) early(EARLY)

#pragma autotune let LAUNCHES = 3
#pragma autotune let OTHER_FLOATS = WORKSPACE_BYTES / 2 + N * (H * W * CI + OH * OW * CO) * (1 + 3 * NCHW)
#include "gpu_estimate.h"

DEVICE vector weights_at(GLOBAL const float *weights, int point, int k, int column, int count) {
    float rows[SIZE_H][MAX_SIZE], columns[SIZE_W][MAX_SIZE];
    derive_filter_matrix(rows, SIZE_H, TAPS_H);
    derive_filter_matrix(columns, SIZE_W, TAPS_W);
    vector sum = splat(0);
    for (int ky = k / CI / PHASES_W; ky < KH && k < TERMS; ky += PHASES_H)
        for (int kx = k / CI % PHASES_W; kx < KW; kx += PHASES_W)
            sum = multiply_add(
                splat(rows[point / SIZE_W][ky / PHASES_H] * columns[point % SIZE_W][kx / PHASES_W]),
                gather(weights + ((column * CI + k % CI) * KH + ky) * KW + kx, CI * KH * KW, count,
                       0),
                sum);
    return sum;
}

KERNEL void __launch_bounds__(MOVING_THREADS) to_points(OPERANDS) {
    const int item = BLOCK_X * MOVING_THREADS + THREAD_X, k = item % DEPTH;
    const place patch = patch_place(item / DEPTH);
    const int top = patch.y * STRIDE_H - PAD_TOP + k / CI / PHASES_W * DILATION_H;
    const int left = patch.x * STRIDE_W - PAD_LEFT + k / CI % PHASES_W * DILATION_W;
    await_operands();
    if (item >= ROWS * DEPTH)
        return;
    const int start = patch.image * (H * W * CI) + k % CI * CHANNEL_STEP;
    float points[SIZE_W][SIZE_H];
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        int y = top + i % SIZE_H * STEP_H, x = left + i / SIZE_H * STEP_W;
        points[i / SIZE_H][i % SIZE_H] = k < TERMS && (unsigned)y < H && (unsigned)x < W
                                             ? input[start + (y * W + x) * PIXEL_STEP]
                                             : 0;
    }
#pragma unroll
    for (int x = 0; x < SIZE_W; x++)
        transform_data(points[x], SIZE_H);
#pragma unroll
    for (int y = 0; y < SIZE_H; y++) {
        float line[SIZE_W];
#pragma unroll
        for (int x = 0; x < SIZE_W; x++)
            line[x] = points[x][y];
        transform_data(line, SIZE_W);
#pragma unroll
        for (int x = 0; x < SIZE_W; x++)
            (workspace + item)[SUM_FLOATS + (y * SIZE_W + x) * (ROWS * DEPTH)] = line[x];
    }
}

DEVICE float4 fetch_run(GLOBAL const float *input, corner at, unsigned chunk, unsigned k,
                        int is_wanted) {
    return fetch(input, at + (int)(chunk * CHUNK + k), A_RUN, is_wanted);
}

DEVICE void keep_sum(ending e, job j, int row, int column, vector sum) {
    keep_unfinished(e, j, row, column, sum);
}

KERNEL void MULTIPLYING_BOUNDS multiply(OPERANDS) {
    SHARED float room[SHARED_FLOATS];
    const ending e = ENDING;
    multiply_block(workspace + SUM_FLOATS, weights, e, room);
}

KERNEL void __launch_bounds__(MOVING_THREADS) from_points(OPERANDS) {
    const int item = BLOCK_X * MOVING_THREADS + THREAD_X, channel = item % CO;
    const place patch = patch_place(item / CO);
    await_operands();
    if (item >= ROWS * CO)
        return;
    GLOBAL const float *sums = workspace + item / CO * SUM_PITCH + channel;
    float points[SIZE_W][SIZE_H];
#pragma unroll
    for (int i = 0; i < SPLITS * POINTS; i++) {
        float *point = &points[i % SIZE_W][i / SIZE_W % SIZE_H];
        *point = i < POINTS ? sums[i * (ROWS * SUM_PITCH)] : *point + sums[i * (ROWS * SUM_PITCH)];
    }
#pragma unroll
    for (int x = 0; x < SIZE_W; x++)
        transform_products(points[x], SIZE_H, PATCH_H);
    const ending e = ENDING;
#pragma unroll
    for (int y = 0; y < PATCH_H; y++) {
        float line[SIZE_W];
#pragma unroll
        for (int x = 0; x < SIZE_W; x++)
            line[x] = points[x][y];
        transform_products(line, SIZE_W, PATCH_W);
#pragma unroll
        for (int x = 0; x < PATCH_W; x++)
            if (patch.y + y * GAP_H < OH && patch.x + x * GAP_W < OW)
                put(e, (patch.image * OH + patch.y + y * GAP_H) * OW + patch.x + x * GAP_W, channel,
                    1, splat(line[x]));
    }
}
