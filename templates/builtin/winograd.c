/* Winograd convolution with filters that are transformed when they are packed. A phase that is one
 * tap short is zero at infinity, and is left out there.
 *
 * Quantised values are transformed to 16 bits, and the result is exact. That halves the speed of a
 * target that multiplies four bytes in a lane, so those keep to direct convolution. */
#pragma autotune task conv2d

#pragma autotune let POINT_GAP = 0
#pragma autotune let POINT_BY_POINT = 1
#include "winograd_blocks.h"

#pragma autotune let LONG_PHASES_H = KH - (TAPS_H - 1) * PHASES_H
#pragma autotune let LONG_PHASES_W = KW - (TAPS_W - 1) * PHASES_W
#pragma autotune let LINE_DEPTH = ((SIZE_W - 1) * PHASES_W + LONG_PHASES_W) * BUNDLE_CELLS
#pragma autotune let TOTAL_DEPTH = ((SIZE_H - 1) * PHASES_H + LONG_PHASES_H) * LINE_DEPTH

#if INT8
/* A transformed filter must fit in 16 bits: the point 2 weighs its taps 1, 2, 4... And the sum must
 * fit in what the transforms' scale leaves of 32 bits, which is one less for each point past 3. */
#pragma autotune require (SIZE_H > 4 ? (1 << TAPS_H) - 1 : TAPS_H) * (SIZE_W > 4 ? (1 << TAPS_W) - 1 : TAPS_W) <= 255
#pragma autotune let LOST_BITS = (SIZE_H > 1) * max(1, SIZE_H - 3) + (SIZE_W > 1) * max(1, SIZE_W - 3)
#pragma autotune require KH * KW * GROUP_CI * 255 * 128 < 1 << (31 - LOST_BITS)
#pragma autotune let PIECES = 1
#else
/* Long sums are formed in pieces. */
#pragma autotune require LONGEST_SUM > min(DEPTH, 48)
#pragma autotune let PIECES = DEPTH < LONGEST_SUM ? 1 : ceil_div(DEPTH, LONGEST_SUM - DEPTH / LONGEST_SUM)
#pragma autotune require 1 <= PIECES <= BUNDLE_CI && DEPTH / PIECES + PIECES <= LONGEST_SUM + 1
#pragma autotune require PIECES == 1 || !PAIRED
#endif

#pragma autotune feature BUNDLE_FLOATS = TOTAL_DEPTH * VECTORS * VECTOR_LANES

/* How far ahead the filters are prefetched: so many products, or 2 KiB for a lone tile, which has
 * no others to share that with and would push its own filters out of the first-level cache. */
#pragma autotune knob LEAD 1, 2, 4 runtime default VECTOR_LANES < 16 && BUNDLES * BUNDLE_FLOATS > 1e6 ? 4 : 1
#pragma autotune require PREFETCH || LEAD == 1

/* Filters that outgrow the second-level cache come from further away for each block. From 8 MB up,
 * or 12 with wide vectors, ever more miss the third level too, which other programs share. */
#pragma autotune let PART_WEIGHTS = BUNDLES * BUNDLE_FLOATS * COLUMN_SHARE
#pragma autotune let MISSED = COLD_CACHE ? 0 : min(1, max(0, BUNDLES * BUNDLE_FLOATS / 4e6 - (VECTOR_LANES >= 16 ? 0.75 : 0.5)))
#pragma autotune let MISS_CYCLES = VECTOR_LANES >= 16 ? 0.2 : 0.46
#pragma autotune let FETCH_CYCLES = PART_WEIGHTS * (FAR_FLOAT_CYCLES + MISSED * MISS_CYCLES) *     \
    (PART_WEIGHTS + PART_FLOATS > 1.15 * CACHE_FLOATS ? BLOCKS : 1)
#pragma autotune let PRODUCT_CYCLES = BUNDLES * ROW_SHARE * COLUMN_SHARE *                          \
    (TOTAL_DEPTH * STEP_CYCLES + POINTS * PIECES * (ROW_TILES * PANELS * 10 * PHASES_H + ROWS * VECTORS * (1 + 2 * PAIRED)))
#pragma autotune estimate PIXEL_TEAM_CYCLES + (PART_FLOATS > CACHE_FLOATS ? 1.5 : 1) * TRANSFORM_CYCLES +      \
    max(PRODUCT_CYCLES, FETCH_CYCLES) + 0.2 * min(PRODUCT_CYCLES, FETCH_CYCLES)

#pragma autotune let PACKED_BYTES = 4 * BUNDLES * BUNDLE_FLOATS
#include "buffers.h"
#include "winograd_frame.h"

INLINE idx phases_h(idx point_row) {
    return point_row + 1 < SIZE_H ? PHASES_H : LONG_PHASES_H;
}

INLINE idx phases_w(idx point_column) {
    return point_column + 1 < SIZE_W ? PHASES_W : LONG_PHASES_W;
}

/* Where a panel's filters for the point (i, j) start in their bundle. They lie in the order of
 * their use, which prefetching relies on: [panel][point], or in place [point][panel]. Then come
 * [phase][ci][the panel's channels]. */
INLINE idx filters_offset(idx panel, idx i, idx j) {
    idx depth_before = i * PHASES_H * LINE_DEPTH + phases_h(i) * j * PHASES_W * BUNDLE_CELLS;
    if (IN_PLACE)
        return depth_before * VECTORS * VECTOR_LANES +
               panel * phases_h(i) * phases_w(j) * BUNDLE_CELLS * NR;
    return panel * TOTAL_DEPTH * NR + depth_before * panel_vectors(panel) * VECTOR_LANES;
}

typedef struct {
    float rows[SIZE_H][MAX_SIZE], columns[SIZE_W][MAX_SIZE];
} filter_matrices;

/* One phase of the filters from one input channel to a vector of a panel's channels. */
NOINLINE void pack_phase(const filter_matrices *g, vec taps[TAPS_H][TAPS_W], idx py, idx px, idx ci,
                         cell *bundle, idx panel, idx column) {
    const idx width = (idx)panel_vectors(panel) * VECTOR_LANES;
    for (idx i = 0; i < SIZE_H && py < phases_h(i); i++) {
        vec row[TAPS_W] = {0};
        for (idx ky = 0; ky < TAPS_H; ky++)
            for (idx kx = 0; kx < TAPS_W; kx++)
                row[kx] += g->rows[i][ky] * taps[ky][kx];
        for (idx j = 0; j < SIZE_W; j++) {
            vec sum = {0};
            for (idx kx = 0; kx < TAPS_W; kx++)
                sum += g->columns[j][kx] * row[kx];
            idx k = (py * phases_w(j) + px) * BUNDLE_CELLS + ci / CELL_VALUES;
            cell *to = bundle + filters_offset(panel, i, j);
            for (idx lane = 0; lane < VECTOR_LANES && px < phases_w(j); lane++)
                ((cell_value *)(to + place_in_panel(k, column + lane, width)))[ci % CELL_VALUES] =
                    (cell_value)sum[lane];
        }
    }
}

NOINLINE void gather_phase(const element *weights, idx bundle, idx co, idx ci, idx py, idx px,
                           vec taps[TAPS_H][TAPS_W]) {
    ivec in_group = {0};
    for (idx lane = 0; lane < VECTOR_LANES; lane++)
        in_group[lane] = -((co + lane) / GROUP_CO == ci / GROUP_CI);
    for (idx tap = 0; tap < TAPS_H * TAPS_W; tap++) {
        idx ky = py + tap / TAPS_W * PHASES_H, kx = px + tap % TAPS_W * PHASES_W;
        vec weight = ky < KH && kx < KW ? load_tap(weights, bundle * BUNDLE_CO + co,
                                                   lanes_from(co, BUNDLE_CO), ci % GROUP_CI, ky, kx)
                                        : vec_splat(0);
        taps[tap / TAPS_W][tap % TAPS_W] = vec_select(in_group, weight, vec_splat(0));
    }
}

void pack(const element *weights, void *packed) {
    filter_matrices g;
    derive_filter_matrix(g.rows, SIZE_H, TAPS_H);
    derive_filter_matrix(g.columns, SIZE_W, TAPS_W);
    for (idx job = 0; job < COLUMN_JOBS; job++) {
        cell *bundle = (cell *)packed + job / PANELS * BUNDLE_FLOATS;
        idx panel = job % PANELS, width = (idx)panel_vectors(panel) * VECTOR_LANES;
        for (idx k = 0; k < (idx)DEPTH * CELL_VALUES; k++)
            for (idx column = 0; column < width; column += VECTOR_LANES) {
                idx phase = k / CELL_VALUES / BUNDLE_CELLS,
                    ci = k - phase * BUNDLE_CELLS * CELL_VALUES;
                idx py = phase / PHASES_W, px = phase % PHASES_W;
                vec taps[TAPS_H][TAPS_W];
                gather_phase(weights, job / PANELS, panel * NR + column, ci, py, px, taps);
                pack_phase(&g, taps, py, px, ci, bundle, panel, column);
            }
    }
}

INLINE idx prefetch_pace(idx width) {
    return BLOCK_TILES == 1 ? 4 * width : PREFETCH_BYTES;
}

INLINE void multiply_tile(int rows, int vectors, const float *data, const cell *filters, idx runs,
                          idx depth, idx ahead, float *products) {
    const idx width = (idx)vectors * VECTOR_LANES, pace = prefetch_pace(width);
    const cell_value *patches[MR];
    UNROLL
    for (int i = 0; i < rows; i++)
        patches[i] = (const cell_value *)(data + (idx)i * DATA_FLOATS);
    NO_UNROLL
    for (idx piece = 0; piece < PIECES; piece++) {
        span k = share(depth, PIECES, piece);
        tile t;
        tile_clear(&t, rows, vectors);
        for (idx run = 0; run < runs; run++)
            tile_accumulate(&t, rows, vectors, patches,
                            (run * PHASES_W * BUNDLE_CELLS + k.first) * CELL_VALUES,
                            filters + (run * depth + k.first) * width, k.end - k.first,
                            ahead + k.first * (pace - 4 * width), pace);
        tile_unpair(&t, rows);
        UNROLL
        for (int j = 0; j < vectors; j++)
            tile_carry(&t, rows, j, products + (idx)j * VECTOR_LANES, PRODUCT_FLOATS, VECTOR_LANES,
                       piece > 0, 1);
    }
}

/* Tile `index` of a block at one point. Each prefetches its share of filters to come, beyond those
 * of `skipped` channels that are other parts'. */
INLINE void multiply_point(const float *data, const cell *packed, const cell *bundle, idx index,
                           int is_last, idx point, idx panel, idx skipped, float *products) {
    idx i = (uint32_t)point / SIZE_W, j = (uint32_t)point % SIZE_W;
    idx runs = phases_h(i), depth = phases_w(j) * BUNDLE_CELLS;
    idx width = (idx)panel_vectors(panel) * VECTOR_LANES;
    const cell *filters = bundle + filters_offset(panel, i, j);
    idx lead = BLOCK_TILES == 1 ? LEAD * 2048 : 4 * (LEAD * DEPTH * width + runs * depth * skipped);
    idx ahead = ahead_within(packed, (idx)4 * BUNDLES * BUNDLE_FLOATS, filters,
                             lead + index * depth * PREFETCH_BYTES,
                             depth * (prefetch_pace(width) + 4 * (runs - 1) * width));
    WITH_TILE_SIZE(multiply_tile, is_last, panel + 1 == PANELS,
                   data + index * MR * DATA_FLOATS + point * POINT_FLOATS, filters, runs, depth,
                   ahead, products + index * MR * PRODUCT_FLOATS + point * POINT_PRODUCTS);
}

NOINLINE void multiply_panels(const cell *packed, const float *data, span tiles, span jobs,
                              float *products) {
    const idx count = IN_PLACE && PANELS > 1 ? jobs.end - jobs.first : 1;
    const idx first = jobs.first % PANELS, others = IN_PLACE ? (PANELS - count) * NR : 0;
    const cell *bundle = packed + jobs.first / PANELS * BUNDLE_FLOATS;
    for (idx point = 0; point < POINTS; point++)
        for (idx i = 0; i < count; i++)
            for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
                multiply_point(data, packed, bundle, row_tile - tiles.first,
                               row_tile + 1 == ROW_TILES, point, first + i,
                               i + LEAD >= count ? others : 0, products + i * NR);
}
