/* Winograd convolution in ISO C. A block of patches is transformed, multiplied with the transformed
 * filters at each point, and transformed back. The transforms are small matrices, which are derived
 * when the weights are packed, and kept after them. */
#pragma autotune task conv2d
#pragma autotune require !INT8

#include "plain.h"

#include "patches.h"

/* Input channels are transformed CHUNK at a time. */
#pragma autotune let CHUNK = LANES * gcd(ceil_div(GROUP_CI, LANES), 4)
#pragma autotune let PHASE_TERMS = round_up(GROUP_CI, CHUNK)
#pragma autotune let TERMS = PHASES_H * PHASES_W * PHASE_TERMS
#pragma autotune require PHASES_H * PHASES_W * GROUP_CI < LONGEST_SUM

#pragma autotune let ROWS = N * PATCHES_H * PATCHES_W
#pragma autotune let COLUMNS = GROUP_CO
#include "plain_tile_f32.h"

#pragma autotune let PANELS = ceil_div(COLUMNS, NR)
#pragma autotune let ROW_JOBS = ceil_div(ROWS, MR)
#pragma autotune let COLUMN_JOBS = GROUPS * PANELS
#include "team.h"

/* A patch's data is [point][phase][channel], and its products [point][channel of the panel]. An odd
 * number of cache lines for each keeps a tile's rows in different cache sets. */
#pragma autotune let ROW_PITCH = (ceil_div(POINTS * DEPTH, 16) | 1) * 16
#pragma autotune let SUM_PITCH = (ceil_div(POINTS * NR, 16) | 1) * 16

/* Tiles of patches in a block. */
#pragma autotune knob BLOCK_TILES 1..4, 6, 8, 12, 16 runtime default 2
#pragma autotune require BLOCK_TILES <= ROW_JOBS
#pragma autotune feature PART_FLOATS = BLOCK_TILES * MR * (ROW_PITCH + SUM_PITCH) + round_up(POINTS * CHUNK, 16)
#pragma autotune require PART_FLOATS < 1 << 21 || BLOCK_TILES == 1
#pragma autotune feature FILTER_FLOATS = COLUMN_JOBS * POINTS * PANEL_WEIGHTS
#pragma autotune let PACKED_BYTES = 4 * (FILTER_FLOATS + (SIZE_H + PATCH_H) * SIZE_H + (SIZE_W + PATCH_W) * SIZE_W)
#include "buffers.h"

#pragma autotune let TRANSFORM_CYCLES = 1.3 * LANE_CYCLES / LANES * (GROUPS * DEPTH * POINTS * (SIZE_H + SIZE_W + 4 + 2 * NCHW * LANES) + \
    COLUMN_SHARE * COLUMN_JOBS * NR * PATCH_H * SIZE_W * (SIZE_H + PATCH_W + 2))
#pragma autotune estimate TEAM_CYCLES + ROW_SHARE * (PART_FLOATS > 150000 ? 1.1 : 1) * \
    (ROWS * (TRANSFORM_CYCLES + PATCH_H * PATCH_W * (CO * STORE_CYCLES + 6 * COLUMN_JOBS) + 4 * GROUPS * POINTS * DEPTH / CHUNK) + \
     COLUMN_SHARE * (ROW_JOBS * COLUMN_JOBS * POINTS * TILE_CYCLES + \
                     ceil_div(ROW_JOBS, BLOCK_TILES) * (FILTER_FLOATS > 100000) * FILTER_FLOATS / 3))

/* For each axis, what takes a line of inputs to the points, and the points to a line of outputs. */
typedef struct {
    float data_h[SIZE_H][SIZE_H], outputs_h[PATCH_H][SIZE_H];
    float data_w[SIZE_W][SIZE_W], outputs_w[PATCH_W][SIZE_W];
} transforms;

/* The coefficient of x^k in the product of (x - p) over the other finite points p. */
static float data_factor(int size, int point, int k) {
    double coefficients[MAX_SIZE] = {1};
    for (int other = 0; other < size - 1; other++)
        for (int i = size - 1; other != point && i >= 0; i--)
            coefficients[i] =
                (i ? coefficients[i - 1] : 0) - finite_point(size, other) * coefficients[i];
    return (float)coefficients[k];
}

/* A finite point to the power of `output`. Infinity counts for the last output alone. */
static float output_factor(int size, int point, int output, int outputs) {
    double power = 1;
    for (int i = 0; i < output; i++)
        power *= finite_point(size, point);
    return (float)(point < size - 1 ? power : output == outputs - 1);
}

static void derive_transforms(transforms *t) {
    for (int point = 0; point < SIZE_H; point++) {
        for (int k = 0; k < SIZE_H; k++)
            t->data_h[point][k] = data_factor(SIZE_H, point, k);
        for (int y = 0; y < PATCH_H; y++)
            t->outputs_h[y][point] = output_factor(SIZE_H, point, y, PATCH_H);
    }
    for (int point = 0; point < SIZE_W; point++) {
        for (int k = 0; k < SIZE_W; k++)
            t->data_w[point][k] = data_factor(SIZE_W, point, k);
        for (int x = 0; x < PATCH_W; x++)
            t->outputs_w[x][point] = output_factor(SIZE_W, point, x, PATCH_W);
    }
}

/* One phase of one filter at a point, whose factors for rows and columns are given. */
static float transformed_filter(const float *weights, idx co, idx ci, idx phase, const float *rows,
                                const float *columns) {
    float sum = 0;
    for (idx ky = phase / PHASES_W; ky < KH; ky += PHASES_H)
        for (idx kx = phase % PHASES_W; kx < KW; kx += PHASES_W)
            sum +=
                rows[ky / PHASES_H] * columns[kx / PHASES_W] * weight_at(weights, co, ci, ky, kx);
    return sum;
}

/* [group][panel][point][phase][ci][the panel's channels], then the transforms. */
void pack(const float *weights, void *packed) {
    float rows[SIZE_H][MAX_SIZE], columns[SIZE_W][MAX_SIZE], *panel = packed;
    derive_filter_matrix(rows, SIZE_H, TAPS_H);
    derive_filter_matrix(columns, SIZE_W, TAPS_W);
    for (idx job = 0; job < COLUMN_JOBS; job++)
        for (idx point = 0; point < POINTS; point++, panel += PANEL_WEIGHTS)
            for (idx i = 0; i < PANEL_WEIGHTS; i++) {
                idx k = i / NR, column = job % PANELS * NR + i % NR, ci = k % PHASE_TERMS;
                panel[i] = column < COLUMNS && ci < GROUP_CI
                               ? transformed_filter(weights, job / PANELS * COLUMNS + column, ci,
                                                    k / PHASE_TERMS, rows[point / SIZE_W],
                                                    columns[point % SIZE_W])
                               : 0;
            }
    derive_transforms((transforms *)panel);
}

/* `count` channels of each pixel that one phase of a patch reads, and zeros for the rest of CHUNK.
 */
static void copy_window(const operands *o, place patch, idx phase, idx channel, idx count,
                        float *restrict window) {
    idx top = patch.y * STRIDE_H - PAD_TOP + phase / PHASES_W * DILATION_H;
    idx left = patch.x * STRIDE_W - PAD_LEFT + phase % PHASES_W * DILATION_W;
    for (idx y = top; y < top + SIZE_H * STEP_H; y += STEP_H)
        for (idx x = left; x < left + SIZE_W * STEP_W; x += STEP_W, window += CHUNK) {
            if (count < CHUNK || !is_inside(y, x))
                for (idx c = 0; c < CHUNK; c++)
                    window[c] = 0;
            if (is_inside(y, x)) {
                const float *input = input_at(o, patch.image, y, x, channel);
                for (idx c = 0; c < count; c++)
                    window[c] = input[c * INPUT_STEP];
            }
        }
}

/* Sums start at -0, since adding to that changes nothing, and so costs nothing. */
static void transform_window(const transforms *t, const float *restrict window,
                             float *restrict data) {
    for (idx i = 0; i < SIZE_H; i++) {
        float line[SIZE_W * CHUNK];
        for (idx x = 0; x < SIZE_W * CHUNK; x++) {
            float sum = -0.0F;
#pragma autotune unroll
            for (int k = 0; k < SIZE_H; k++)
                sum += t->data_h[i][k] * window[k * SIZE_W * CHUNK + x];
            line[x] = sum;
        }
        for (idx j = 0; j < SIZE_W; j++, data += DEPTH)
            for (idx c = 0; c < CHUNK; c++) {
                float sum = -0.0F;
#pragma autotune unroll
                for (int k = 0; k < SIZE_W; k++)
                    sum += t->data_w[j][k] * line[k * CHUNK + c];
                data[c] = sum;
            }
    }
}

static void transform_patch(const operands *o, const transforms *t, place patch, idx group,
                            float *window, float *data) {
    for (idx phase = 0; phase < PHASES_H * PHASES_W; phase++)
        for (idx c = 0; c < GROUP_CI; c += CHUNK) {
            copy_window(o, patch, phase, group * GROUP_CI + c, block_size(c, CHUNK, GROUP_CI),
                        window);
            transform_window(t, window, data + phase * PHASE_TERMS + c);
        }
}

/* From a patch's products to its outputs, for `count` channels. */
static void restore_patch(const operands *o, const transforms *t, const float *products,
                          place patch, const channels *these, idx count) {
    for (idx i = 0, y = patch.y; i < PATCH_H && y < OH; i++, y += GAP_H) {
        float line[SIZE_W * NR], sums[NR];
        for (idx x = 0; x < SIZE_W * NR; x++) {
            float sum = -0.0F;
#pragma autotune unroll
            for (int k = 0; k < SIZE_H; k++)
                sum += t->outputs_h[i][k] * products[k * SIZE_W * NR + x];
            line[x] = sum;
        }
        for (idx j = 0, x = patch.x; j < PATCH_W && x < OW; j++, x += GAP_W) {
            for (idx c = 0; c < NR; c++) {
                float sum = -0.0F;
#pragma autotune unroll
                for (int k = 0; k < SIZE_W; k++)
                    sum += t->outputs_w[j][k] * line[k * NR + c];
                sums[c] = sum;
            }
            store(o, these, sums, (patch.image * OH + y) * OW + x, count);
        }
    }
}

/* A last tile that is not full has the last patch more than once. */
static void run_block(const operands *o, idx first, idx rows, span jobs, float *data) {
    const transforms *t = (const transforms *)(o->packed + FILTER_FLOATS);
    float *products = data + rows * ROW_PITCH, *window = products + rows * SUM_PITCH;
    for (idx job = jobs.first; job < jobs.end; job++) {
        idx group = job / PANELS, column = job % PANELS * NR,
            count = block_size(column, NR, COLUMNS);
        channels these;
        start_channels(&these, o, group * COLUMNS + column, count);
        if (job == jobs.first || column == 0)
            for (idx row = 0; row < rows; row++)
                transform_patch(o, t, patch_place((uint32_t)lesser(first + row, ROWS - 1)), group,
                                window, data + row * ROW_PITCH);
        for (idx point = 0; point < POINTS; point++)
            for (idx row = 0; row < rows; row += MR)
                multiply(data + row * ROW_PITCH + point * DEPTH,
                         o->packed + (job * POINTS + point) * PANEL_WEIGHTS,
                         products + row * SUM_PITCH + point * NR);
        for (idx row = 0; row < lesser(rows, ROWS - first); row++)
            restore_patch(o, t, products + row * SUM_PITCH, patch_place((uint32_t)(first + row)),
                          &these, count);
    }
}

NOINLINE void run_part(const void *shared, span tiles, span jobs, idx part) {
    const operands *o = shared;
    for (idx tile = tiles.first; tile < tiles.end; tile += BLOCK_TILES)
        run_block(o, tile * MR, lesser(BLOCK_TILES, tiles.end - tile) * MR, jobs,
                  o->workspace + part_offset(part));
}
