/* Direct convolution as a matrix product. Its rows are the output pixels of all images, its
 * columns the output channels of a group, and its depth the filter's taps times the input
 * channels. Each row is a pointer into the padded input, so nothing is unfolded. */
#pragma autotune task conv2d, dense

#include "conv.h"

#pragma autotune let ROWS = N * OH * OW
#pragma autotune let COLUMNS = GROUP_CO
#pragma autotune let CAN_PAIR = 1
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = GROUPS * PANELS
#include "pixel_team.h"

#include "padded_input.h"

/* Cache blocks: so much of each run, so many rows, and so many panels at a time. Between blocks of
 * the depth, sums wait in the output, which must therefore be f32 and NHWC. */
#pragma autotune let SPLITS_DEPTH = RUN > 32 && !INT8 && !NCHW
#if SPLITS_DEPTH
#pragma autotune knob BLOCK_DEPTH split(RUN) runtime default 1024 / SEGMENTS
#pragma autotune require BLOCK_DEPTH >= 16
#pragma autotune knob ORDER order(panel, depth, row_tile) runtime default FEW_WEIGHTS ? "row_tile,panel,depth" : "panel,depth,row_tile"
#else
#pragma autotune let BLOCK_DEPTH = RUN
#pragma autotune knob ORDER order(panel, row_tile) runtime default FEW_WEIGHTS ? "row_tile,panel" : "panel,row_tile"
#endif
#pragma autotune require !PAIRED || RUN % 2 == 0 && BLOCK_DEPTH % 2 == 0
#pragma autotune knob BLOCK_PANELS split(GROUPS * VECTORS) runtime default GROUPS * PANELS
#pragma autotune require BLOCK_PANELS <= COLUMN_JOBS

/* A short product is over before its output and residual have come from an outer cache. With 1, a
 * tile asks for its own as it starts, and with more, for those of a tile further down. */
#pragma autotune knob OUTPUT_LEAD 0..(NCHW ? 0 : 3) runtime default 2 * (ROWS * CO * (1 + WITH_ADD) > 300000)

/* The panels of a tile may also share out asking for its rows in the next block of the input. */
#pragma autotune knob INPUT_LEAD 0..(!COPIED && SEGMENTS * GROUPS == 1) runtime default ROWS * CI > 100000

#pragma autotune let OUTPUT_PITCH = BLOCK_PANELS * NR + 16
#pragma autotune let PART_FLOATS = INPUT_CELLS + NCHW * round_up(BLOCK_TILES * MR * OUTPUT_PITCH, 16)
#pragma autotune require PART_FLOATS < 1 << 21 || BLOCK_TILES <= 2

/* A quantised panel ends with the sum of each channel's weights, for the input's zero point. */
#pragma autotune let PANEL_DEPTH = SEGMENTS * RUN + INT8
#pragma autotune let GROUP_WEIGHTS = PANEL_DEPTH * VECTORS * VECTOR_LANES
#pragma autotune feature BLOCK_INPUT = BLOCK_TILES * MR * min(CI, BLOCK_DEPTH)
#pragma autotune feature BLOCK_WEIGHTS = BLOCK_DEPTH * SEGMENTS * NR

/* Weights that outgrow the second-level cache come from further away for each block of rows. */
#pragma autotune let BLOCKS = ceil_div(ROW_TILES * ROW_SHARE, BLOCK_TILES)
#pragma autotune let WEIGHT_CYCLES = GROUPS * GROUP_WEIGHTS * COLUMN_SHARE / 16 *                  \
    (BLOCK_PANELS * PANEL_DEPTH * NR > 150000 ? BLOCKS : 1)
#pragma autotune let SPILLS = BLOCK_TILES * MR * CI / CELL_VALUES + PART_FLOATS > 100000 || BLOCK_WEIGHTS > 100000
#pragma autotune let PRODUCT_CYCLES = SEGMENTS * (RUN + 1) * STEP_CYCLES + \
    ceil_div(RUN, BLOCK_DEPTH) * (ROW_TILES * PANELS * 20 + ROWS * VECTORS * (1 + 2 * (INT8 + PAIRED)) + !EVEN_WINDOWS * ROWS * PANELS * 3)
#pragma autotune let COPY_CYCLES = BLOCK_TILES * MR * CI / CELL_VALUES / 16 + 50 + INPUT_CELLS / 8 +          \
    TURN_CYCLES * (BLOCK_PIXELS * ceil_div(CI, VECTOR_LANES) + round_up(BLOCK_TILES * MR, VECTOR_LANES) * BLOCK_PANELS * NV)
#pragma autotune estimate PIXEL_TEAM_CYCLES + WEIGHT_CYCLES +                                            \
    (1 + 0.1 * SPILLS) * GROUPS * ROW_SHARE * COLUMN_SHARE * PRODUCT_CYCLES +                      \
    BLOCKS * ceil_div(COLUMN_JOBS * COLUMN_SHARE, BLOCK_PANELS) * COPY_CYCLES

#pragma autotune let PACKED_BYTES = 4 * GROUPS * GROUP_WEIGHTS
#include "buffers.h"

/* One output channel's column of a panel that is `width` cells wide; zeros unless it `exists`. */
INLINE void pack_column(const element *weights, idx co, int exists, cell *to, idx column,
                        idx width) {
    cell sum = 0;
    for (idx segment = 0; segment < SEGMENTS; segment++)
        for (idx place = 0; place < (idx)RUN * CELL_VALUES; place++) {
            idx at = place_in_panel(segment * RUN + place / CELL_VALUES, column, width);
            element weight = exists ? segment_weight(weights, co, segment, place) : 0;
            ((cell_value *)(to + at))[place % CELL_VALUES] = weight;
            sum += weight;
        }
    if (INT8)
        to[(PANEL_DEPTH - 1) * width + column] = sum;
}

/* [group][panel][segment][cell][the panel's output channels] */
void pack(const element *weights, void *packed) {
    cell *to = packed;
    for (idx job = 0; job < COLUMN_JOBS; job++) {
        idx first = job % PANELS * NR, width = (idx)panel_vectors(job % PANELS) * VECTOR_LANES;
        for (idx column = 0; column < width; column++)
            pack_column(weights, job / PANELS * GROUP_CO + first + column,
                        first + column < GROUP_CO, to, column, width);
        to += PANEL_DEPTH * width;
    }
}

/* For NCHW, `output` takes the results. */
typedef struct {
    padded_input input;
    float *output;
    idx first_tile, first_job;
} block;

/* Vector j of a tile's rows, which starts at `channel` and has `lanes` of them. */
INLINE void finish_column(int rows, tile *t, int j, const operands *o, const block *b, idx row_tile,
                          idx job, idx channel, idx lanes, const cell *weight_sums) {
    terms finish = load_terms(o, channel, lanes);
#if INT8
    finish = without_input_zero(o, finish, weight_sums);
#endif
    (void)b, (void)job, (void)weight_sums;
    UNROLL
    for (int i = 0; i < rows; i++)
#if NCHW
        vec_store(b->output + ((row_tile - b->first_tile) * MR + i) * OUTPUT_PITCH +
                      (job - b->first_job) * NR + (idx)j * VECTOR_LANES,
                  apply_terms(finish, t->sums[i][j]));
#else
        store_output(o, (row_tile * MR + i) * CO + channel, apply_terms(finish, t->sums[i][j]),
                     lanes);
#endif
}

INLINE void prefetch_output(int rows, int vectors, const operands *o, idx row_tile, idx channel) {
    idx at = lesser((row_tile + OUTPUT_LEAD - 1) * MR, ROWS - rows) * CO + channel;
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int line = 0; line < vectors * VECTOR_LANES * (int)sizeof(element); line += 64) {
            prefetch(o->output + at + (idx)i * CO, line);
            if (WITH_ADD)
                prefetch(o->residual + at + (idx)i * CO, line);
        }
    }
}

INLINE void prefetch_input(const block *b, idx row_tile, idx panel) {
    const cell_value *windows[MR];
    span lines = share((RUN + 15) / 16, PANELS, panel);
    find_windows(windows, MR, b->input, lesser(row_tile + BLOCK_TILES, ROWS / MR - 1), 0);
    for (idx line = lines.first; line < lines.end; line++) {
        UNROLL
        for (int i = 0; i < MR; i++)
            prefetch(windows[i], line * 64);
    }
}

/* One tile over one block of the depth. The first few share out the prefetching of the weights that
 * come next. Any further, and it would push the present ones out of the cache. */
INLINE void multiply_tile(int rows, int vectors, const operands *o, const block *b, idx row_tile,
                          idx job, idx from) {
    idx group = job / PANELS, panel = job % PANELS, width = (idx)vectors * VECTOR_LANES;
    idx depth = lesser(BLOCK_DEPTH, RUN - from);
    const cell *weights =
        (const cell *)o->packed + group * GROUP_WEIGHTS + panel * PANEL_DEPTH * NR;
    const cell_value *windows[MR];
    tile t;
    tile_clear(&t, rows, vectors);
    find_windows(windows, rows, b->input, row_tile, group);
    if (INPUT_LEAD && !from)
        prefetch_input(b, row_tile, panel);
    if (OUTPUT_LEAD && !from)
        prefetch_output(rows, vectors, o, row_tile, group * GROUP_CO + panel * NR);
    idx next = (from + depth < RUN ? depth : PANEL_DEPTH - from) * width;
    idx asked = (row_tile - b->first_tile) * depth * PREFETCH_BYTES;
    idx ahead = ahead_within(o->packed, (idx)4 * GROUPS * GROUP_WEIGHTS, weights + from * width,
                             asked < 4 * depth * width ? 4 * next + asked : 0,
                             depth * PREFETCH_BYTES + (idx)4 * (SEGMENTS - 1) * RUN * width);
    for (idx segment = 0; segment < SEGMENTS; segment++)
        tile_accumulate(&t, rows, vectors, windows, segment_start(segment) + from,
                        weights + (segment * RUN + from) * width, depth, ahead, PREFETCH_BYTES);
    tile_unpair(&t, rows);
    UNROLL
    for (int j = 0; j < vectors; j++) {
        idx channel = group * GROUP_CO + panel * NR + (idx)j * VECTOR_LANES;
        idx lanes = vector_lanes(panel, vectors, j);
#if SPLITS_DEPTH
        if (tile_carry(&t, rows, j, o->output + row_tile * MR * CO + channel, CO, lanes, from > 0,
                       from + depth < RUN))
            continue;
#endif
        finish_column(rows, &t, j, o, b, row_tile, job, channel, lanes,
                      weights + (PANEL_DEPTH - 1) * width + (idx)j * VECTOR_LANES);
    }
}

NOINLINE void run_tile(const operands *shared, const block *b, idx row_tile, idx job, idx from) {
    const operands o = *shared;
    const block own = *b;
    WITH_TILE_SIZE(multiply_tile, row_tile + 1 == ROW_TILES, job % PANELS + 1 == PANELS, &o, &own,
                   row_tile, job, BLOCK_DEPTH < RUN ? from : 0);
}

#if NCHW
static void scatter_block(const operands *o, const block *b, span pixels, span jobs) {
    for (idx job = jobs.first; job < jobs.end; job++)
        for (idx pixel = pixels.first, count; pixel < pixels.end; pixel += count) {
            idx place = pixel % ((idx)OH * OW), first = job % PANELS * NR;
            count = lesser(pixels.end - pixel, (idx)OH * OW - place);
            region r = {pixel / ((idx)OH * OW), place, count, job / PANELS * GROUP_CO + first,
                        lesser(NR, GROUP_CO - first)};
            scatter_pixels(
                o, r, b->output + (pixel - pixels.first) * OUTPUT_PITCH + (job - jobs.first) * NR,
                OUTPUT_PITCH);
        }
}
#endif

static void run_block(const operands *o, span tiles, span jobs, idx part) {
    span pixels = rows_of(tiles);
    float *workspace = COPIED ? o->workspace + part_offset(part) : NULL;
    block b = {pad_input(o, pixels.first, pixels.end, workspace),
               NCHW ? workspace + INPUT_CELLS : NULL, tiles.first, jobs.first};
#if SPLITS_DEPTH
#pragma autotune loops ORDER
    for (idx panel = jobs.first; panel < jobs.end; panel++)
        for (idx depth = 0; depth < RUN; depth += BLOCK_DEPTH)
            for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
                run_tile(o, &b, row_tile, panel, depth);
#else
#pragma autotune loops ORDER
    for (idx panel = jobs.first; panel < jobs.end; panel++)
        for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
            run_tile(o, &b, row_tile, panel, 0);
#endif
#if NCHW
    scatter_block(o, &b, pixels, jobs);
#endif
}

NOINLINE void run_part(const void *operands, span tiles, span jobs, idx part) {
    for (idx job = jobs.first; job < jobs.end; job += BLOCK_PANELS)
        for (idx first = tiles.first; first < tiles.end; first += BLOCK_TILES)
            run_block(operands, (span){first, lesser(first + BLOCK_TILES, tiles.end)},
                      (span){job, lesser(job + BLOCK_PANELS, jobs.end)}, part);
}
