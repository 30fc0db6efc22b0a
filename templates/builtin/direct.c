/* Direct convolution as a matrix product. Its rows are the output pixels of all images, its
 * columns the output channels of a group, and its depth the filter's taps times the input
 * channels. Each row is a pointer into the input, so nothing is unfolded. Where there is padding,
 * the input rows that a block of pixels needs are first copied, with it, into the workspace. */
#pragma autotune task conv2d, dense
#pragma autotune require !INT8 && !NCHW

#include "conv.h"

#pragma autotune let ROWS = N * OH * OW
#pragma autotune let COLUMNS = GROUP_CO
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = GROUPS * PANELS
#include "team.h"

/* The depth is SEGMENTS runs of RUN floats that lie together in the input. */
#pragma autotune let RUN_TAPS = GROUPS == 1 && DILATION_W == 1 ? KW : 1
#pragma autotune let RUN = RUN_TAPS * GROUP_CI
#pragma autotune let SEGMENTS = KH * KW / RUN_TAPS

/* Cache blocks: so much of each run, so many rows, and so many panels at a time. */
#if RUN > 32
#pragma autotune knob BLOCK_DEPTH split(RUN) runtime default 1024 / SEGMENTS
#pragma autotune require BLOCK_DEPTH >= 16
#else
#pragma autotune let BLOCK_DEPTH = RUN
#endif
#pragma autotune knob BLOCK_ROWS split(ROWS) runtime default 144
#pragma autotune require BLOCK_ROWS >= MR
#pragma autotune let BLOCK_TILES = ceil_div(BLOCK_ROWS, MR)
#pragma autotune knob BLOCK_PANELS split(GROUPS * VECTORS) runtime default GROUPS * PANELS
#pragma autotune require BLOCK_PANELS <= COLUMN_JOBS
#pragma autotune knob ORDER order(panel, depth, row_tile) runtime

#pragma autotune let STAGED = PAD_TOP + PAD_LEFT + PAD_BOTTOM + PAD_RIGHT > 0
#pragma autotune let PADDED_H = PAD_TOP + H + PAD_BOTTOM
#pragma autotune let PADDED_W = PAD_LEFT + W + PAD_RIGHT
#pragma autotune let REACH_H = (KH - 1) * DILATION_H + 1
#pragma autotune let BLOCK_LINES = ceil_div(BLOCK_TILES * MR - 1, OW)
#pragma autotune let STAGED_ROWS = min(N * PADDED_H, BLOCK_LINES * STRIDE_H + REACH_H +            \
    ceil_div(BLOCK_LINES, OH) * max(0, PADDED_H - OH * STRIDE_H))
#pragma autotune let PART_FLOATS = STAGED * round_up(STAGED_ROWS * PADDED_W * CI, 16)

#pragma autotune let PANEL_FLOATS = SEGMENTS * RUN * NR
#pragma autotune let GROUP_FLOATS = SEGMENTS * RUN * VECTORS * VECTOR_LANES
#pragma autotune feature BLOCK_INPUT = BLOCK_TILES * MR * min(CI, BLOCK_DEPTH)
#pragma autotune feature BLOCK_WEIGHTS = BLOCK_DEPTH * SEGMENTS * NR

/* Weights that outgrow the second-level cache come from further away for each block of rows. */
#pragma autotune let BLOCKS = ceil_div(ROW_TILES * ROW_SHARE, BLOCK_TILES)
#pragma autotune let WEIGHT_CYCLES = GROUPS * GROUP_FLOATS * COLUMN_SHARE / 16 *                   \
    (BLOCK_PANELS * PANEL_FLOATS > 150000 ? BLOCKS : 1)
#pragma autotune let SPILLS = BLOCK_TILES * MR * CI > 100000 || BLOCK_WEIGHTS > 100000
#pragma autotune estimate TEAM_CYCLES + WEIGHT_CYCLES + (1 + 0.1 * SPILLS) *                       \
    GROUPS * ROW_SHARE * COLUMN_SHARE * (SEGMENTS * (RUN + 1) * STEP_CYCLES +                      \
        ceil_div(RUN, BLOCK_DEPTH) * (ROW_TILES * PANELS * 20 + ROWS * VECTORS)) +                 \
    BLOCKS * ceil_div(COLUMN_JOBS * COLUMN_SHARE, BLOCK_PANELS) *                                  \
        (PART_FLOATS / 8 + BLOCK_TILES * MR * CI / 16 + 50)

size_t packed_size(void) {
    return sizeof(float) * GROUPS * GROUP_FLOATS;
}

size_t workspace_size(void) {
    return sizeof(float) * PARTS * PART_FLOATS;
}

/* [group][panel][ky][kx][ci][the panel's channels] */
void pack(const float *weights, void *packed) {
    float *to = packed;
    for (idx group = 0; group < GROUPS; group++)
        for (idx panel = 0; panel < PANELS; panel++)
            for (idx tap = 0; tap < (idx)KH * KW; tap++)
                for (idx ci = 0; ci < GROUP_CI; ci++)
                    for (idx j = 0; j < panel_vectors(panel); j++, to += VECTOR_LANES)
                        vec_store(to, load_tap(weights, group, panel * NR + j * VECTOR_LANES, ci,
                                               tap / KW, tap % KW));
}

/* The top row of an output pixel's window, counting the padded rows of all images. */
INLINE idx top_row(uint32_t pixel) {
    return (idx)(pixel / (OH * OW)) * PADDED_H + (idx)(pixel % (OH * OW) / OW) * STRIDE_H;
}

/* Where that window starts in the padded input. */
INLINE idx window_start(uint32_t pixel) {
    if (PADDED_H == OH * STRIDE_H && PADDED_W == OW && STRIDE_H * STRIDE_W == 1)
        return (idx)pixel * CI;
    return (top_row(pixel) * PADDED_W + (idx)(pixel % OW) * STRIDE_W) * CI;
}

#if STAGED
static void stage_rows(const float *input, span rows, float *to) {
    for (idx row = rows.first; row < rows.end; row++, to += (idx)PADDED_W * CI) {
        idx y = row % PADDED_H - PAD_TOP;
        if (y < 0 || y >= H) {
            clear_floats(to, (idx)PADDED_W * CI);
            continue;
        }
        clear_floats(to, (idx)PAD_LEFT * CI);
        copy_floats(to + (idx)PAD_LEFT * CI, input + (row / PADDED_H * H + y) * W * CI,
                    (idx)W * CI);
        clear_floats(to + (idx)(PAD_LEFT + W) * CI, (idx)PAD_RIGHT * CI);
    }
}
#endif

/* A block's input: `rows` holds the padded input from element `skipped` on. */
typedef struct {
    const float *rows;
    idx skipped, first_tile;
} source;

/* One tile over one block of the depth. Between blocks, the sums wait in the output. */
INLINE void multiply_tile(int rows, int vectors, const operands *o, const source *s, idx row_tile,
                          idx group, idx panel, idx from) {
    idx pixel = row_tile * MR, channel = group * GROUP_CO + panel * NR;
    idx depth = lesser(BLOCK_DEPTH, RUN - from),
        last = lanes_from((VECTORS - 1) * VECTOR_LANES, GROUP_CO);
    idx last_lanes = panel + 1 == PANELS ? last : VECTOR_LANES;
    const float *windows[MR];
    tile t;
    tile_clear(&t, rows, vectors);
    UNROLL
    for (int i = 0; i < rows; i++)
        windows[i] =
            s->rows + (window_start((uint32_t)(pixel + i)) - s->skipped + group * GROUP_CI);

    const float *weights = o->packed + group * GROUP_FLOATS + panel * PANEL_FLOATS;
    idx width = (idx)vectors * VECTOR_LANES;
    idx next = from + depth < RUN ? depth * width : (idx)SEGMENTS * RUN * width - from * width;
    idx ahead = 4 * next + (row_tile - s->first_tile) * depth * PREFETCH * 64;
    for (idx segment = 0; segment < SEGMENTS; segment++) {
        idx ky = segment / (KW / RUN_TAPS), kx = segment % (KW / RUN_TAPS);
        tile_accumulate(&t, rows, vectors, windows,
                        (ky * DILATION_H * PADDED_W + kx * DILATION_W) * CI + from,
                        weights + (segment * RUN + from) * width, depth, ahead);
    }

    UNROLL
    for (int j = 0; j < vectors; j++) {
        idx lanes = j + 1 < vectors ? VECTOR_LANES : last_lanes;
        idx at = pixel * CO + channel + (idx)j * VECTOR_LANES;
        vec bias = load_bias(o, channel + (idx)j * VECTOR_LANES, lanes);
        if (from > 0) {
            UNROLL
            for (int i = 0; i < rows; i++)
                t.sums[i][j] += vec_load_first(o->output + at + (idx)i * CO, lanes);
        }
        if (from + depth < RUN) {
            UNROLL
            for (int i = 0; i < rows; i++)
                vec_store_first(o->output + at + (idx)i * CO, t.sums[i][j], lanes);
        } else {
            UNROLL
            for (int i = 0; i < rows; i++)
                store_output(o, at + (idx)i * CO, t.sums[i][j] + bias, lanes);
        }
    }
}

NOINLINE void run_tile(const operands *shared, const source *s, idx row_tile, idx job, idx from) {
    const operands o = *shared;
    idx panel = job % PANELS;
    WITH_TILE_SIZE(multiply_tile, row_tile + 1 == ROW_TILES, panel + 1 == PANELS, &o, s, row_tile,
                   job / PANELS, panel, BLOCK_DEPTH < RUN ? from : 0);
}

static void run_block(const operands *o, span tiles, span panels, idx part) {
    source s = {o->input, 0, tiles.first};
#if STAGED
    float *staged = o->workspace + part * PART_FLOATS;
    span rows = {top_row((uint32_t)(tiles.first * MR)),
                 top_row((uint32_t)(lesser(tiles.end * MR, ROWS) - 1)) + REACH_H};
    stage_rows(o->input, rows, staged);
    s = (source){staged, rows.first * PADDED_W * CI, tiles.first};
#else
    (void)part;
#endif
#pragma autotune loops ORDER
    for (idx panel = panels.first; panel < panels.end; panel++)
        for (idx depth = 0; depth < RUN; depth += BLOCK_DEPTH)
            for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
                run_tile(o, &s, row_tile, panel, depth);
}

NOINLINE void run_part(const void *operands, span tiles, span panels, idx part) {
    for (idx panel = panels.first; panel < panels.end; panel += BLOCK_PANELS)
        for (idx first = tiles.first; first < tiles.end; first += BLOCK_TILES)
            run_block(operands, (span){first, lesser(first + BLOCK_TILES, tiles.end)},
                      (span){panel, lesser(panel + BLOCK_PANELS, panels.end)}, part);
}
