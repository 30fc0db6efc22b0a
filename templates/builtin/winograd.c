/* Winograd convolution. The output is cut into patches of PATCH_H x PATCH_W pixels. A block of
 * patches is transformed, multiplied with the transformed filters at each of SIZE_H x SIZE_W
 * points, and transformed back while it is still in the cache. At a point, the product's rows are
 * the patches, its columns the output channels, and its depth the input channels.
 *
 * A phase that is one tap short is zero at infinity, and is left out there.
 *
 * Quantised values are transformed to 16 bits, and the result is exact. That halves the speed of a
 * target that multiplies four bytes in a lane, so those keep to direct convolution. */
#pragma autotune task conv2d

#include "planes.h"
#include "winograd_transforms.h"

#pragma autotune require CELL_VALUES < 4
#include "patches.h"

/* Groups that would leave lanes empty are bundled into one, whose filters are zero between them. */
#pragma autotune let BUNDLE_GROUPS = gcd(GROUPS, max(1, VECTOR_LANES / max(GROUP_CI, GROUP_CO)))
#pragma autotune let BUNDLES = GROUPS / BUNDLE_GROUPS
#pragma autotune let BUNDLE_CI = BUNDLE_GROUPS * GROUP_CI
#pragma autotune let BUNDLE_CO = BUNDLE_GROUPS * GROUP_CO
#pragma autotune let BUNDLE_CELLS = ceil_div(BUNDLE_CI, CELL_VALUES)

#pragma autotune let LONG_PHASES_H = KH - (TAPS_H - 1) * PHASES_H
#pragma autotune let LONG_PHASES_W = KW - (TAPS_W - 1) * PHASES_W
#pragma autotune let DEPTH = PHASES_H * PHASES_W * BUNDLE_CELLS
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
#endif

#pragma autotune let ROWS = N * PATCHES_H * PATCHES_W
#pragma autotune let COLUMNS = BUNDLE_CO
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = BUNDLES * PANELS
#include "pixel_team.h"

/* Tiles of patches in a block. */
#pragma autotune knob BLOCK_TILES 1..8, 10..16 step 2, 20..32 step 4, 48, 64 runtime default 2
#pragma autotune require BLOCK_TILES <= ceil_div(ROW_TILES, ROW_PARTS)
#pragma autotune knob ORDER order(point, row_tile) runtime

/* How far ahead the filters are prefetched: so many points, or 2 KiB for a lone tile, which has no
 * others to share that with and would push its own filters out of the first-level cache. */
#pragma autotune knob LEAD 1, 2, 4 runtime default 1
#pragma autotune require PREFETCH || LEAD == 1

/* A patch's transformed input is [point][phase][channel], and its products [point][channel of the
 * panel]. An odd number of cache lines for each keeps a tile's rows in different cache sets. */
#pragma autotune let POINT_FLOATS = round_up(DEPTH - BUNDLE_CELLS, VECTOR_LANES) + round_up(BUNDLE_CELLS, VECTOR_LANES)
#pragma autotune let DATA_FLOATS = (ceil_div(POINTS * POINT_FLOATS, 16) | 1) * 16
#pragma autotune let PRODUCT_FLOATS = (ceil_div(POINTS * NR, 16) | 1) * 16

/* For NCHW, the rows under one row of patches are turned on their way in, and again on their way
 * out. Patches that interleave must stay in one block. */
#pragma autotune require !NCHW || MR % GAP_W == 0 || MR == ROWS
#pragma autotune let WINDOW_H = (SIZE_H - 1) * STEP_H + (PHASES_H - 1) * DILATION_H + 1
#pragma autotune let WINDOW_W = (SIZE_W - 1) * STEP_W + (PHASES_W - 1) * DILATION_W + 1
#pragma autotune let ROW_SPACING = PHASES_H > 1 ? gcd(STEP_H, DILATION_H) : STEP_H
#pragma autotune let PITCH = NCHW ? (ceil_div(BUNDLE_CI, VECTOR_LANES) | 1) * VECTOR_LANES : CI
#pragma autotune let TURNED_FLOATS = NCHW * round_up(max(min(H, WINDOW_H) * W * PITCH, PATCH_H * OW * NR), 16)
#pragma autotune feature BLOCK_FLOATS = BLOCK_TILES * MR * (DATA_FLOATS + PRODUCT_FLOATS)
#pragma autotune let PART_FLOATS = BLOCK_FLOATS + TURNED_FLOATS
#pragma autotune require BLOCK_FLOATS < 1 << 21 || BLOCK_TILES == 1
#pragma autotune feature BUNDLE_FLOATS = TOTAL_DEPTH * VECTORS * VECTOR_LANES

/* Filters that outgrow the second-level cache come from further away for each block. CPUs with
 * narrower vectors mostly have half as much of it. From 12 MB up, ever more of them miss the third
 * level too, which other programs share. Cold ones come from memory, at about 6 bytes a cycle. */
#pragma autotune let CACHE_FLOATS = VECTOR_LANES >= 16 ? 200000 : 100000
#pragma autotune let BLOCKS = ceil_div(ROW_TILES * ROW_SHARE, BLOCK_TILES)
#pragma autotune let PART_WEIGHTS = BUNDLES * BUNDLE_FLOATS * COLUMN_SHARE
#pragma autotune let MISSED = COLD_CACHE ? 2.3 : min(1, max(0, BUNDLES * BUNDLE_FLOATS / 4e6 - 0.75))
#pragma autotune let FETCH_CYCLES = PART_WEIGHTS * (1 + MISSED) / 5 *                              \
    (PART_WEIGHTS + PART_FLOATS > 1.15 * CACHE_FLOATS ? BLOCKS : 1)
#pragma autotune let PRODUCT_CYCLES = BUNDLES * ROW_SHARE * COLUMN_SHARE *                          \
    (TOTAL_DEPTH * STEP_CYCLES + POINTS * PIECES * (ROW_TILES * PANELS * 10 * PHASES_H + ROWS * VECTORS))
#pragma autotune let TRANSFORM_CYCLES = ROWS * ROW_SHARE * POINTS * (1.5 + 2.5 * INT8 + 0.15 * (SIZE_H + SIZE_W) + TURN_CYCLES) * \
    (ceil_div(BUNDLES * COLUMN_SHARE, 1) * PHASES_H * PHASES_W * (ceil_div(BUNDLE_CI, VECTOR_LANES) + 0.5) + \
     BUNDLES * COLUMN_SHARE * VECTORS * 0.7)
#pragma autotune estimate PIXEL_TEAM_CYCLES + (PART_FLOATS > CACHE_FLOATS ? 1.5 : 1) * TRANSFORM_CYCLES +      \
    max(PRODUCT_CYCLES, FETCH_CYCLES) + 0.2 * min(PRODUCT_CYCLES, FETCH_CYCLES)

#pragma autotune let PACKED_BYTES = 4 * BUNDLES * BUNDLE_FLOATS
#include "buffers.h"

INLINE idx phases_h(idx point_row) {
    return point_row + 1 < SIZE_H ? PHASES_H : LONG_PHASES_H;
}

INLINE idx phases_w(idx point_column) {
    return point_column + 1 < SIZE_W ? PHASES_W : LONG_PHASES_W;
}

typedef struct {
    float rows[SIZE_H][MAX_SIZE], columns[SIZE_W][MAX_SIZE];
} filter_matrices;

/* One phase of the filters from one input channel to a vector of output channels. `to` is where
 * depth 0 of the first point goes, and `width` the floats in a step of the depth. */
NOINLINE void pack_phase(const filter_matrices *g, vec taps[TAPS_H][TAPS_W], idx py, idx px, idx ci,
                         cell *to, idx width) {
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
            for (idx lane = 0; lane < VECTOR_LANES && px < phases_w(j); lane++)
                ((cell_value *)(to + k * width + lane))[ci % CELL_VALUES] = (cell_value)sum[lane];
            to += phases_h(i) * phases_w(j) * BUNDLE_CELLS * width;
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

/* [bundle][panel][point][phase][ci][the panel's channels]: the order in which they are used. */
void pack(const element *weights, void *packed) {
    filter_matrices g;
    derive_filter_matrix(g.rows, SIZE_H, TAPS_H);
    derive_filter_matrix(g.columns, SIZE_W, TAPS_W);
    cell *to = packed;
    for (idx job = 0; job < COLUMN_JOBS; job++) {
        idx panel = job % PANELS, width = (idx)panel_vectors(panel) * VECTOR_LANES;
        for (idx k = 0; k < (idx)DEPTH * CELL_VALUES; k++)
            for (idx column = 0; column < width; column += VECTOR_LANES) {
                idx phase = k / CELL_VALUES / BUNDLE_CELLS,
                    ci = k - phase * BUNDLE_CELLS * CELL_VALUES;
                idx py = phase / PHASES_W, px = phase % PHASES_W;
                vec taps[TAPS_H][TAPS_W];
                gather_phase(weights, job / PANELS, panel * NR + column, ci, py, px, taps);
                pack_phase(&g, taps, py, px, ci, to + column, width);
            }
        to += TOTAL_DEPTH * width;
    }
}

/* For a loop over the rows or columns of a patch. One that does not fit in the registers is faster
 * with the loop kept, and compiles in half the time. */
#if POINTS <= VECTOR_REGISTERS - 6
#define EACH_LINE UNROLL
#else
#define EACH_LINE NO_UNROLL
#endif

/* A narrow bundle touches one cache line in each pixel, which no hardware prefetcher follows. So
 * it asks for the lines of the bundles to come. */
INLINE void prefetch_later_bundle(const element *pixel) {
    if (!NCHW && BUNDLE_CI <= 16 && CI > 32)
        prefetch(pixel, 128);
}

/* Where a window's pixels are: at `start` in the input, or else in its turned copy. That place
 * holds the image from row `skipped` on. */
typedef struct {
    const float *turned;
    idx start, skipped;
} source;

INLINE vec load_pixel(const operands *o, source s, idx y, idx x, idx c) {
    idx at = s.start + ((y - s.skipped) * W + x) * PITCH + c, lanes = lanes_from(c, BUNDLE_CI);
    if (NCHW)
        return vec_load_first(s.turned + at, lanes);
    prefetch_later_bundle(o->input + at);
    return load_input(o, at, lanes);
}

INLINE void store_pixel(const operands *o, idx at, vec value, idx lanes) {
    store_output(o, at, value, lanes);
    prefetch_later_bundle(o->output + at);
}

/* Transforms the window whose corner is at (top, left), for the channels of a bundle. A last vector
 * that is not full spills over, into what the next phase overwrites or zero weights meet. */
INLINE void transform_window(const operands *o, source s, idx top, idx left, cell_value *to) {
    for (idx c = 0; c < BUNDLE_CI; c += VECTOR_LANES) {
        vec half[SIZE_W][SIZE_H];
        EACH_LINE
        for (idx i = 0; i < SIZE_H; i++) {
            vec d[SIZE_W];
            idx y = top + i * STEP_H;
            UNROLL
            for (idx j = 0; j < SIZE_W; j++) {
                idx x = left + j * STEP_W;
                d[j] = (size_t)y >= H || (size_t)x >= W ? vec_splat(0) : load_pixel(o, s, y, x, c);
            }
            transform_data(d, SIZE_W);
            UNROLL
            for (idx j = 0; j < SIZE_W; j++)
                half[j][i] = d[j];
        }
        EACH_LINE
        for (idx j = 0; j < SIZE_W; j++) {
            transform_data(half[j], SIZE_H);
            UNROLL
            for (idx i = 0; i < SIZE_H; i++)
                store_as_cell_values(to + (i * SIZE_W + j) * POINT_FLOATS * CELL_VALUES + c,
                                     half[j][i]);
        }
    }
}

NOINLINE void transform_patch(const operands *shared, const source *from, place p, float *data) {
    const operands o = *shared;
    const source s = *from;
    for (idx phase = 0; phase < (idx)PHASES_H * PHASES_W; phase++) {
        idx top = p.y * STRIDE_H - PAD_TOP + phase / PHASES_W * DILATION_H;
        idx left = p.x * STRIDE_W - PAD_LEFT + phase % PHASES_W * DILATION_W;
        transform_window(&o, s, top, left, (cell_value *)(data + phase * BUNDLE_CELLS));
    }
}

/* How many of the patches from `patch` to `end` lie in the same row. */
INLINE idx run_length(idx patch, idx end) {
    return lesser(end - patch, PATCHES_W - (uint32_t)patch % PATCHES_W);
}

static void transform_input(const operands *o, span patches, idx bundle, float *data,
                            float *turned) {
    for (idx patch = patches.first, count; patch < patches.end; patch += count) {
        place p = patch_place((uint32_t)patch);
        count = run_length(patch, patches.end);
#if NCHW
        idx top = p.y * STRIDE_H - PAD_TOP, skipped = greater(top, 0);
        idx left = greater(p.x * STRIDE_W - PAD_LEFT, 0);
        idx right = lesser(
            patch_place((uint32_t)(patch + count - 1)).x * STRIDE_W - PAD_LEFT + WINDOW_W, W);
        idx rows = lesser(top + WINDOW_H, H) - skipped,
            together = right - left == W && GAP_H == 1 ? rows : 1;
        for (idx y = 0; y < rows && left < right; y += together)
            if ((skipped + y - top) % ROW_SPACING == 0 || together > 1)
                gather_pixels(o,
                              (region){p.image, (skipped + y) * W + left,
                                       (together - 1) * W + right - left, bundle * BUNDLE_CI,
                                       BUNDLE_CI},
                              turned + (y * W + left) * PITCH, PITCH, 0);
        source s = {turned, 0, skipped};
#else
        source s = {turned, p.image * H * W * CI + bundle * BUNDLE_CI, 0};
#endif
        for (idx i = 0; i < count; i++)
            transform_patch(o, &s, patch_place((uint32_t)(patch + i)),
                            data + (patch + i - patches.first) * DATA_FLOATS);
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
        UNROLL
        for (int j = 0; j < vectors; j++)
            tile_carry(&t, rows, j, products + (idx)j * VECTOR_LANES, PRODUCT_FLOATS, VECTOR_LANES,
                       piece > 0, 1);
    }
}

/* Tile `index` of a block at one point. Each prefetches its share of a later point's filters. */
INLINE void multiply_point(const float *data, const cell *packed, const cell *filters, idx index,
                           int is_last, idx point, idx panel, float *products) {
    idx i = (uint32_t)point / SIZE_W, j = (uint32_t)point % SIZE_W;
    idx runs = phases_h(i), depth = phases_w(j) * BUNDLE_CELLS;
    idx width = (idx)panel_vectors(panel) * VECTOR_LANES;
    filters += (i * PHASES_H * LINE_DEPTH + runs * j * PHASES_W * BUNDLE_CELLS) * width;
    idx ahead = ahead_within(packed, (idx)4 * BUNDLES * BUNDLE_FLOATS, filters,
                             LEAD * (BLOCK_TILES == 1 ? 2048 : DEPTH * width * 4) +
                                 index * depth * PREFETCH_BYTES,
                             depth * (prefetch_pace(width) + 4 * (runs - 1) * width));
    WITH_TILE_SIZE(multiply_tile, is_last, panel + 1 == PANELS,
                   data + index * MR * DATA_FLOATS + point * POINT_FLOATS, filters, runs, depth,
                   ahead, products + index * MR * PRODUCT_FLOATS + point * NR);
}

NOINLINE void multiply_panel(const float *data, const cell *packed, const cell *filters, span tiles,
                             idx panel, float *products) {
#pragma autotune loops ORDER
    for (idx point = 0; point < POINTS; point++)
        for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
            multiply_point(data, packed, filters, row_tile - tiles.first, row_tile + 1 == ROW_TILES,
                           point, panel, products);
}

NOINLINE void restore_patch(const operands *shared, const float *products, place p, idx bundle,
                            idx panel, float *turned) {
    const operands o = *shared;
    (void)turned;
    for (idx c = 0; c < (idx)panel_vectors(panel) * VECTOR_LANES; c += VECTOR_LANES) {
        idx lanes = lanes_from(panel * NR + c, BUNDLE_CO),
            channel = bundle * BUNDLE_CO + panel * NR + c;
        product_vec half[PATCH_H][SIZE_W];
        terms t = load_terms(&o, channel, lanes);
        EACH_LINE
        for (idx j = 0; j < SIZE_W; j++) {
            product_vec m[SIZE_H];
            UNROLL
            for (idx i = 0; i < SIZE_H; i++)
                m[i] = (product_vec)vec_load(products + (i * SIZE_W + j) * NR + c);
            transform_products(m, SIZE_H, PATCH_H);
            UNROLL
            for (idx i = 0; i < PATCH_H; i++)
                half[i][j] = m[i];
        }
        EACH_LINE
        for (idx i = 0; i < PATCH_H; i++) {
            transform_products(half[i], SIZE_W, PATCH_W);
            UNROLL
            for (idx j = 0; j < PATCH_W; j++) {
                idx y = p.y + i * GAP_H, x = p.x + j * GAP_W;
                vec value = apply_terms(t, without_scale(half[i][j], SIZE_H, SIZE_W));
                if ((PATCHES_H * PATCH_H == OH || y < OH) && (PATCHES_W * PATCH_W == OW || x < OW))
#if NCHW
                    vec_store(turned + (i * OW + x) * NR + c, value);
#else
                    store_pixel(&o, ((p.image * OH + y) * OW + x) * CO + channel, value, lanes);
#endif
            }
        }
    }
}

static void transform_output(const operands *o, span patches, idx bundle, idx panel,
                             const float *products, float *turned) {
    for (idx patch = patches.first, count; patch < patches.end; patch += count) {
        count = run_length(patch, patches.end);
        for (idx i = 0; i < count; i++)
            restore_patch(o, products + (patch + i - patches.first) * PRODUCT_FLOATS,
                          patch_place((uint32_t)(patch + i)), bundle, panel, turned);
#if NCHW
        place p = patch_place((uint32_t)patch);
        idx width = lesser(count * PATCH_W, OW - p.x),
            rows = lesser(PATCH_H, (OH - p.y + GAP_H - 1) / GAP_H);
        idx together = width == OW && GAP_H == 1 ? rows : 1;
        for (idx i = 0; i < rows; i += together)
            scatter_pixels(o,
                           (region){p.image, (p.y + i * GAP_H) * OW + p.x, together * width,
                                    bundle * BUNDLE_CO + panel * NR,
                                    lesser(NR, BUNDLE_CO - panel * NR)},
                           turned + (i * OW + p.x) * NR, NR);
#endif
    }
}

static void run_block(const operands *o, span tiles, span jobs, float *data) {
    float *products = data + BLOCK_TILES * MR * DATA_FLOATS, *turned = data + BLOCK_FLOATS;
    span patches = {tiles.first * MR, lesser(tiles.end * MR, ROWS)};
    for (idx job = jobs.first; job < jobs.end; job++) {
        idx bundle = job / PANELS, panel = job % PANELS;
        if (panel == 0 || job == jobs.first)
            transform_input(o, patches, bundle, data, turned);
        multiply_panel(data, o->packed,
                       (const cell *)o->packed + bundle * BUNDLE_FLOATS + panel * TOTAL_DEPTH * NR,
                       tiles, panel, products);
        transform_output(o, patches, bundle, panel, products, turned);
    }
}

NOINLINE void run_part(const void *shared, span tiles, span jobs, idx part) {
    const operands *o = shared;
    idx count = tiles.end - tiles.first, blocks = (count + BLOCK_TILES - 1) / BLOCK_TILES;
    for (idx block = 0; block < blocks; block++) {
        span s = share(count, blocks, block);
        run_block(o, (span){tiles.first + s.first, tiles.first + s.end}, jobs,
                  o->workspace + part_offset(part));
    }
}
