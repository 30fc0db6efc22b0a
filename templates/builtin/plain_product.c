/* A matrix product in ISO C. Its rows are the output pixels, its columns the output channels of a
 * group, and its depth the filter's taps times the input channels. What a block of pixels reads is
 * copied into rows, unless it lies so already. In the names of a convolution, a batch is N products
 * of W rows, CO columns and depth CI, whose panels are packed as they are needed. */
#pragma autotune task conv2d, dense, batch_matmul

#include "plain.h"

#pragma autotune let ROWS = BATCHED ? W : N * OH * OW
#pragma autotune let COLUMNS = GROUP_CO
#pragma autotune let TERMS = KH * KW * GROUP_CI
#if INT8
#include "plain_tile_i8.h"
#else
#include "plain_tile_f32.h"
#endif

#pragma autotune let PANELS = ceil_div(COLUMNS, NR)
#pragma autotune let ROW_JOBS = ceil_div(ROWS, MR)
#pragma autotune let COLUMN_JOBS = (BATCHED ? N : GROUPS) * PANELS
#include "team.h"

#pragma autotune let COPIED = (INT8 && LANES > 1) || DEPTH > TERMS || NCHW || KH * KW * STRIDE_H * STRIDE_W > 1 || OH != H || OW != W
#pragma autotune let ROW_PITCH = COPIED ? DEPTH : CI
#pragma autotune let SUM_PITCH = NR

/* Tiles of rows in a block. */
#pragma autotune knob BLOCK_TILES 1..64 times 2 runtime default VECTOR_LANES > 1 ? 8 : 1
#pragma autotune require BLOCK_TILES < 2 * ROW_JOBS
#pragma autotune let BLOCK_BYTES = BLOCK_TILES * MR * DEPTH * (!INT8 ? 4 : LANES > 1 ? 2 : 1)
#pragma autotune let PART_FLOATS = ceil_div(BATCHED ? PANEL_BYTES : COPIED * BLOCK_BYTES, 4)
#pragma autotune require PART_FLOATS < 1 << 21 || BLOCK_TILES == 1

/* Quantised panels come after the sum of each column's weights, for the input's zero point. */
#pragma autotune let FIRST_PANEL = INT8 * round_up(4 * COLUMN_JOBS * NR, 4 * LANES)
#pragma autotune let PACKED_BYTES = FIRST_PANEL + COLUMN_JOBS * PANEL_BYTES
#include "buffers.h"

#pragma autotune let PANEL_CYCLES = BATCHED ? PANEL_WEIGHTS : (VECTOR_LANES > 1 && PACKED_BYTES > 300000) * PANEL_BYTES / 32
#pragma autotune estimate TEAM_CYCLES + ROW_SHARE * (BLOCK_BYTES > (VECTOR_LANES > 1 ? 200000 : 4096) ? 1.1 : 1) * \
    (COLUMN_SHARE * COLUMN_JOBS * (ROW_JOBS * TILE_CYCLES + ROWS * NR * STORE_CYCLES + ceil_div(ROW_JOBS, BLOCK_TILES) * (30 + 8 * INT8 * NR + PANEL_CYCLES)) + \
     COPIED * GROUPS * ROWS * (4 * KH * KW + DEPTH * (NCHW ? 1 : 2.0 / VECTOR_LANES)))

/* Term k of a group's column; 0 for those that only fill up a panel. */
INLINE element term(const element *weights, idx group, idx column, idx k) {
    idx tap = k / GROUP_CI;
    return column < COLUMNS && k < TERMS
               ? weight_at(weights, group * COLUMNS + column, k % GROUP_CI, tap / KW, tap % KW)
               : 0;
}

static void pack_panel(const element *weights, idx group, idx first, weight *panel) {
    for (idx column = 0; column < NR; column++)
        for (idx k = 0; k < DEPTH; k++)
            put_weight(panel, k, column, term(weights, group, first + column, k));
}

void pack(const element *weights, void *packed) {
    weight *panels = (weight *)packed + FIRST_PANEL / sizeof(weight);
    for (idx job = 0; job < COLUMN_JOBS; job++)
        pack_panel(weights, job / PANELS, job % PANELS * NR, panels + job * PANEL_WEIGHTS);
#if INT8
    for (idx i = 0; i < COLUMN_JOBS * NR; i++) {
        total sum = 0;
        for (idx k = 0; k < TERMS; k++)
            sum += term(weights, i / (PANELS * NR), i % (PANELS * NR), k);
        ((total *)packed)[i] = sum;
    }
#endif
}

/* What one output pixel reads of a group. */
static void copy_row(const operands *o, idx pixel, idx group, input_value *restrict row) {
    corner at = corner_of(pixel);
    for (idx ky = 0; ky < KH; ky++)
        for (idx kx = 0; kx < KW; kx++, row += GROUP_CI) {
            idx y = at.top + ky * DILATION_H, x = at.left + kx * DILATION_W;
            if (is_inside(y, x)) {
                const element *input = input_at(o, at.image, y, x, group * GROUP_CI);
                for (idx c = 0; c < GROUP_CI; c++)
                    row[c] = (input_value)input[c * INPUT_STEP];
            } else {
                for (idx c = 0; c < GROUP_CI; c++)
#if INT8
                    row[c] = (input_value)o->input_zero;
#else
                    row[c] = 0;
#endif
            }
        }
#if DEPTH > TERMS
    for (idx k = 0; k < DEPTH - TERMS; k++)
        row[k] = 0;
#endif
}

/* `block` has the rows from `top` on. The last tile steps back to end with the rows, and leaves out
 * those that are done. */
static void run_panel(const operands *o, const input_value *block, idx top, span rows,
                      const weight *panel, idx job) {
    idx first = job % PANELS * NR, count = block_size(first, NR, COLUMNS);
    channels these;
#if BATCHED
    idx first_pixel = job / PANELS * ROWS;
    start_channels(&these, o, first, count);
#else
    idx first_pixel = 0;
    start_channels(&these, o, job / PANELS * COLUMNS + first, count);
#endif
#if INT8
    for (idx c = 0; c < count; c++)
        these.offsets[c] -= o->input_zero * ((const total *)o->packed)[job * NR + c];
#endif
    for (idx row = rows.first; row < rows.end; row += MR) {
        idx done = ROWS % MR && row + MR > ROWS ? MR - ROWS % MR : 0;
        total sums[MR * NR];
        multiply(block + (row - done - top) * ROW_PITCH, panel, sums);
        for (idx i = done; i < MR; i++)
            store(o, &these, sums + i * NR, first_pixel + row - done + i, count);
    }
}

static void run_block(const operands *o, span rows, span jobs, idx part) {
    idx top = lesser(rows.first, ROWS - MR);
    for (idx job = jobs.first; job < jobs.end; job++) {
#if BATCHED
        const float *block = o->input + (job / PANELS * ROWS + top) * CI;
        weight *panel = o->workspace + part_offset(part);
        pack_panel(o->packed, job / PANELS, job % PANELS * NR, panel);
#else
        const weight *panel =
            (const weight *)o->packed + FIRST_PANEL / sizeof(weight) + job * PANEL_WEIGHTS;
#if COPIED
        input_value *block = (input_value *)(o->workspace + part_offset(part));
        if (job == jobs.first || job % PANELS == 0)
            for (idx row = top; row < rows.end; row++)
                copy_row(o, row, job / PANELS, block + (row - top) * ROW_PITCH);
#else
        const input_value *block = o->input + top * CI + job / PANELS * GROUP_CI;
        (void)part;
#endif
#endif
        run_panel(o, block, top, rows, panel, job);
    }
}

NOINLINE void run_part(const void *shared, span tiles, span jobs, idx part) {
    for (idx tile = tiles.first; tile < tiles.end; tile += BLOCK_TILES) {
        idx end = lesser(tile + BLOCK_TILES, tiles.end);
        run_block(shared, (span){tile * MR, lesser(end * MR, ROWS)}, jobs, part);
    }
}
