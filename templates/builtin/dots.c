/* Dot products, with the vectors along the depth: no lane is idle however few output channels or
 * rows there are, and both operands are read as they lie. A tile is MR rows by NC columns of
 * vectors, each of which is summed up at the end. In the names of a convolution, a batch is N
 * products of W rows, CO columns and depth CI. */
#pragma autotune task conv2d, dense, batch_matmul

#include "conv.h"

/* Summing up pays where columns would leave lanes idle, or an operand would need transposing. */
#pragma autotune let ROWS = BATCHED ? W : N * OH * OW
#pragma autotune require !INT8 && !NCHW && 2 * GROUP_CI * (GROUPS > 1 ? 1 : KW) >= VECTOR_LANES
#pragma autotune require round_up(GROUP_CO, VECTOR_LANES) > 1.1 * GROUP_CO || ROWS < (BATCHED ? 4 * VECTOR_LANES : 4)

#pragma autotune knob NC 1..min(GROUP_CO, VECTOR_LANES) default 4
#pragma autotune knob MR 1..min(ROWS, VECTOR_LANES) default 4
#pragma autotune require MR * NC + min(MR, NC) < VECTOR_REGISTERS
#pragma autotune feature TILE_SUMS = MR * NC
#pragma autotune let ROW_TILES = ceil_div(ROWS, MR)
#pragma autotune let LAST_MR = ROWS - (ROW_TILES - 1) * MR
#pragma autotune let PANELS = ceil_div(GROUP_CO, NC)
#pragma autotune let LAST_NC = GROUP_CO - (PANELS - 1) * NC

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = (BATCHED ? N : GROUPS) * PANELS
#include "pixel_team.h"

#include "padded_input.h"
#pragma autotune let PART_FLOATS = INPUT_CELLS
#pragma autotune require PART_FLOATS < 1 << 21 || BLOCK_TILES <= 2
#pragma autotune knob ORDER order(row_tile, job) runtime

/* Packed runs are whole vectors. A load that straddles two cache lines counts twice. */
#pragma autotune let RUN_PITCH = BATCHED ? RUN : round_up(RUN, VECTOR_LANES)
#pragma autotune let LOADS = MR * (CI % VECTOR_LANES ? 2 : 1) + NC * (RUN_PITCH % VECTOR_LANES ? 2 : 1)
#pragma autotune let TILE_CYCLES = 15 + MR * (3 + 3 * !EVEN_WINDOWS) + 1.2 * round_up(TILE_SUMS, VECTOR_LANES) + \
    SEGMENTS * ceil_div(RUN, VECTOR_LANES) * max(TILE_SUMS + 0.4 * LOADS, 1.3 * LOADS, 8) / 2
#pragma autotune let BLOCK_FLOATS = BLOCK_TILES * MR * CI
#pragma autotune estimate PIXEL_TEAM_CYCLES + ROW_SHARE * COLUMN_SHARE * COLUMN_JOBS *                   \
    (ROW_TILES * TILE_CYCLES * (BLOCK_FLOATS > 100000 ? 1.3 : 1) + NC * SEGMENTS * RUN / 16.0) +   \
    ceil_div(ROW_TILES * ROW_SHARE, BLOCK_TILES) * (30 + INPUT_CELLS / 8)

#pragma autotune let PACKED_BYTES = 4 * CO * SEGMENTS * RUN_PITCH
#include "buffers.h"

#if !BATCHED
/* [co][segment][place] */
void pack(const float *weights, void *packed) {
    float *to = packed;
    for (idx run = 0; run < (idx)CO * SEGMENTS; run++)
        for (idx place = 0; place < RUN_PITCH; place++)
            *to++ = segment_weight(weights, run / SEGMENTS, run % SEGMENTS, place);
}
#endif

INLINE void add_products(int rows, int columns, vec sums[], const float *const windows[],
                         idx offset, const float *weights, idx lanes) {
    UNROLL
    for (int n = 0; n < rows * columns; n++) {
        place_in_tile p = nth_in_tile(n, rows, columns);
        sums[p.i * columns + p.j] += vec_load_first(windows[p.i] + offset, lanes) *
                                     vec_load_first(weights + (idx)p.j * SEGMENTS * RUN_PITCH,
                                                    BATCHED ? lanes : VECTOR_LANES);
    }
}

/* Row i of a tile, from the lanes of `totals` that hold it. */
INLINE vec take_row(const vec totals[], int i, int columns) {
    vec row = totals[i * columns / VECTOR_LANES];
    UNROLL
    for (int j = 0; j < columns; j++)
        row[j] = totals[(i * columns + j) / VECTOR_LANES][(i * columns + j) % VECTOR_LANES];
    return row;
}

#pragma autotune let TOTALS = ceil_div(TILE_SUMS, VECTOR_LANES)

INLINE void multiply_tile(int rows, int columns, const operands *o, padded_input input,
                          idx row_tile, idx job) {
    idx column = job / PANELS * GROUP_CO + job % PANELS * NC;
    const float *windows[MR], *weights = o->packed + column * SEGMENTS * RUN_PITCH;
    vec sums[TOTALS * VECTOR_LANES], totals[TOTALS];
    UNROLL
    for (int i = 0; i < TOTALS * VECTOR_LANES; i++)
        sums[i] = vec_splat(0);
    find_windows(windows, rows, input, row_tile, BATCHED ? job / PANELS * ROWS : job / PANELS);
    NO_UNROLL
    for (idx segment = 0; segment < SEGMENTS; segment++, weights += RUN_PITCH) {
        idx k = 0, start = segment_start(segment);
        NO_UNROLL
        for (; k + VECTOR_LANES <= RUN; k += VECTOR_LANES)
            add_products(rows, columns, sums, windows, start + k, weights + k, VECTOR_LANES);
        if (RUN % VECTOR_LANES)
            add_products(rows, columns, sums, windows, start + k, weights + k, RUN % VECTOR_LANES);
    }
    UNROLL
    for (int i = 0; i < TOTALS; i++)
        totals[i] = vec_totals(sums + (idx)i * VECTOR_LANES);
    terms t = load_terms(o, column, columns);
    idx at = row_tile * MR * CO + (BATCHED ? job / PANELS * (ROWS - 1) * CO : 0) + column;
    UNROLL
    for (int i = 0; i < rows; i++)
        store_output(o, at + (idx)i * CO, apply_terms(t, take_row(totals, i, columns)), columns);
}

NOINLINE void run_tile(const operands *shared, padded_input input, idx row_tile, idx job) {
    const operands o = *shared;
    WITH_SIZES(multiply_tile, MR, LAST_MR, row_tile + 1 == ROW_TILES, NC, LAST_NC,
               job % PANELS + 1 == PANELS, &o, input, row_tile, job);
}

static void run_block(const operands *o, span tiles, span jobs, idx part) {
    span rows = rows_of(tiles);
    padded_input input =
        pad_input(o, rows.first, rows.end, COPIED ? o->workspace + part_offset(part) : NULL);
#pragma autotune loops ORDER
    for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
        for (idx job = jobs.first; job < jobs.end; job++)
            run_tile(o, input, row_tile, job);
}

/* The products of a batch share nothing, so they are taken one at a time. */
NOINLINE void run_part(const void *operands, span tiles, span jobs, idx part) {
    for (idx job = jobs.first, end; job < jobs.end; job = end) {
        end = BATCHED ? lesser(job - job % PANELS + PANELS, jobs.end) : jobs.end;
        for (idx first = tiles.first; first < tiles.end; first += BLOCK_TILES)
            run_block(operands, (span){first, lesser(first + BLOCK_TILES, tiles.end)},
                      (span){job, end}, part);
    }
}
