/* Winograd convolution that transforms its filters in registers, as it uses them. With few patches,
 * filters that were transformed ahead, and so are several times larger, take longer to fetch than
 * to multiply. A tile is MR patches by a stretch of one line of points, by NV vectors of channels.
 */
#pragma autotune task conv2d

#pragma autotune require !INT8 && VECTOR_REGISTERS >= 32 && GROUPS == 1 && STRIDE_H * STRIDE_W == 1
#pragma autotune require N * OH * OW <= 400 && KH * KW * CI * CO >= 500000 && KH > 1 && KW > 1

/* A tile reads all the points of a line at once, which must not share their cache sets. */
#pragma autotune let POINT_GAP = 32
#pragma autotune let POINT_BY_POINT = 0
#include "winograd_blocks.h"

#pragma autotune require PHASES_H * PHASES_W == 1 && NV <= 2 && LAST_NV == NV

/* A line has as few stretches as fit. All but the last are even, since two points share work. */
#pragma autotune let ROOM = (VECTOR_REGISTERS - 1 - NV * (KW + 2)) / (MR * NV)
#pragma autotune require ROOM >= 2
#pragma autotune let STRETCH = max(2, ROOM / 2 * 2)
#pragma autotune let STRETCHES = 1 + ceil_div(max(0, SIZE_W - ROOM), STRETCH)

/* Whether packing transforms the filters' columns, which trades work for fetching. */
#pragma autotune knob HALF_PACKED 0..1 default N * OH * OW > 100
#pragma autotune require HALF_PACKED || NV == 1
#pragma autotune let TAP_ROWS = HALF_PACKED ? SIZE_H : KH

/* The taps of so many input channels stay in the cache for all the tiles of a block. */
#pragma autotune knob BLOCK_DEPTH 16, 24, 32, 48, 64, 128 runtime default 32
#pragma autotune require BLOCK_DEPTH + ceil_div(DEPTH, BLOCK_DEPTH) <= LONGEST_SUM

#pragma autotune let TAP_FLOATS = TAP_ROWS * KW * NR
#pragma autotune let FILTER_FLOATS = TAP_FLOATS * CI * PANELS
#pragma autotune let ASKED_LINES = PREFETCH * ceil_div(TAP_FLOATS, 16 * SIZE_H * STRETCHES)

/* A cycle takes two multiply-adds, but beside them only one load. */
#pragma autotune let LINE_LOADS = STRETCHES * KW * (HALF_PACKED ? 1 : KH)
#pragma autotune let LINE_STEPS = KW * SIZE_W / 2.0 + !HALF_PACKED * STRETCHES * KW * (KH - 1)
#pragma autotune let FETCH_CYCLES = FILTER_FLOATS * COLUMN_SHARE * BLOCKS * FAR_FLOAT_CYCLES
#pragma autotune let PRODUCT_CYCLES = DEPTH * VECTORS * COLUMN_SHARE * ROW_SHARE * SIZE_H *        \
    max(0.6 * (SIZE_W * ROWS + ROW_TILES * LINE_STEPS), 1.05 * (1.0 * SIZE_W * ROWS / NV + ROW_TILES * LINE_LOADS))
#pragma autotune estimate PIXEL_TEAM_CYCLES + TRANSFORM_CYCLES +                                   \
    max(PRODUCT_CYCLES, FETCH_CYCLES) + 0.2 * min(PRODUCT_CYCLES, FETCH_CYCLES)

#pragma autotune let PACKED_BYTES = 4 * FILTER_FLOATS
#include "buffers.h"
#include "winograd_frame.h"

/* G at a point, but for the division by M'. */
INLINE vec filter_at(const vec g[], int taps, int size, int index) {
    FUSE_AS_WRITTEN
    if (index >= (size - 1) / 2 * 2)
        return g[index == size - 1 ? taps - 1 : 0];
    vec halves[2] = {vec_splat(0), vec_splat(0)};
    UNROLL
    for (int k = taps - 1; k >= 0; k--)
        halves[k % 2] = k + 2 < taps ? g[k] + pair_square(size, index / 2) * halves[k % 2] : g[k];
    return halves[0] + (float)finite_point(size, index) * halves[1];
}

/* [panel][ci][ky, or line of points][kx][the panel's channels] */
void pack(const element *weights, void *packed) {
    for (idx co = 0; co < CO; co += VECTOR_LANES)
        for (idx ci = 0; ci < CI; ci++)
            for (idx kx = 0; kx < KW; kx++) {
                float *to = (float *)packed + (co / NR * CI + ci) * TAP_FLOATS + kx * NR + co % NR;
                vec column[KH];
                for (idx ky = 0; ky < KH; ky++)
                    column[ky] = load_tap(weights, co, lanes_from(co, CO), ci, ky, kx);
                for (int i = 0; i < TAP_ROWS; i++)
                    vec_store(to + (idx)i * KW * NR,
                              HALF_PACKED ? filter_at(column, KH, SIZE_H, i) : column[i]);
            }
}

/* One column of the packed `taps`, at a line of points. */
INLINE vec column_at(const float *taps, int line) {
    if (HALF_PACKED)
        return vec_load(taps + (idx)line * KW * NR);
    vec column[KH];
    UNROLL
    for (idx ky = 0; ky < KH; ky++)
        column[ky] = vec_load(taps + ky * KW * NR);
    return filter_at(column, KH, SIZE_H, line);
}

/* A block of the depth. Its lines share out the prefetching of the next one's taps: that goes on
 * from `ahead` bytes past `taps`, by `pace` bytes at each step. */
typedef struct {
    const float *taps;
    idx from, depth, pace, ahead;
} piece;

/* One step of the depth, for `count` points of a line from `first` on. */
INLINE void add_products(vec sums[][MR * NV], int rows, int line, int first, int count,
                         const float *data, const float *taps) {
    vec row[NV][KW];
    UNROLL
    for (int n = 0; n < KW * NV; n++)
        row[n % NV][n / NV] = column_at(taps + (idx)n * VECTOR_LANES, line);
    UNROLL
    for (int j = 0; j < count; j++) {
        UNROLL
        for (int n = 0; n < rows * NV; n++)
            sums[j][n] += filter_at(row[n % NV], KW, SIZE_W, first + j) *
                          data[(idx)(n / NV) * DATA_FLOATS + (idx)j * POINT_FLOATS];
    }
}

INLINE void multiply_stretch(int rows, int line, int first, int count, const float *data, piece *p,
                             float *products) {
    const idx point = (idx)line * SIZE_W + first;
    vec sums[SIZE_W][MR * NV];
    UNROLL
    for (int n = 0; n < count * rows * NV; n++)
        sums[n % count][n / count] = vec_splat(0);
    NO_UNROLL
    for (idx k = 0; k < p->depth; k++) {
        UNROLL
        for (int asked = 0; asked < ASKED_LINES; asked++)
            prefetch(p->taps, p->ahead + k * p->pace + (idx)asked * 64);
        add_products(sums, rows, line, first, count, data + point * POINT_FLOATS + p->from + k,
                     p->taps + k * TAP_FLOATS);
    }
    UNROLL
    for (int n = 0; n < count * rows * NV; n++) {
        idx j = n % count, i = n / count;
        float *to = products + i / NV * PRODUCT_FLOATS + (point + j) * NR + i % NV * VECTOR_LANES;
        vec_store(to, sums[j][i] + (p->from ? vec_load(to) : vec_splat(0)));
    }
    p->ahead += p->depth * p->pace;
}

/* A line whose factors are still to be applied gets a loop of its own, with them as constants. */
#pragma autotune let APPLIES_FACTORS = !HALF_PACKED

INLINE void multiply_tile(int rows, int vectors, const float *data, piece *p, float *products) {
    (void)vectors;
    UNROLL_IF(APPLIES_FACTORS)
    for (int line = 0; line < SIZE_H; line++) {
        UNROLL
        for (int first = 0; first < (STRETCHES - 1) * STRETCH; first += STRETCH)
            multiply_stretch(rows, line, first, STRETCH, data, p, products);
        multiply_stretch(rows, line, (STRETCHES - 1) * STRETCH, SIZE_W - (STRETCHES - 1) * STRETCH,
                         data, p, products);
    }
}

static void divide_by_slopes(idx rows, float *products) {
    float factors[2][MAX_SIZE];
    UNROLL
    for (int i = 0; i < MAX_SIZE; i++) {
        factors[0][i] = (float)(1 / slope(SIZE_H, i));
        factors[1][i] = (float)(1 / slope(SIZE_W, i));
    }
    for (idx row = 0; row < rows; row++)
        for (idx n = 0; n < (idx)POINTS * NV; n++) {
            float *sum = products + row * PRODUCT_FLOATS + n * VECTOR_LANES;
            idx point = n / NV;
            vec_store(sum,
                      vec_load(sum) * (factors[0][point / SIZE_W] * factors[1][point % SIZE_W]));
        }
}

NOINLINE void multiply_panels(const cell *packed, const float *data, span tiles, span jobs,
                              float *products) {
    const idx count = tiles.end - tiles.first, step = (idx)4 * TAP_FLOATS;
    for (idx from = 0; from < DEPTH; from += BLOCK_DEPTH) {
        idx depth = lesser(BLOCK_DEPTH, DEPTH - from);
        const float *taps = packed + (jobs.first * CI + from) * TAP_FLOATS;
        piece p = {taps, from, depth, step / (count * SIZE_H * STRETCHES),
                   ahead_within(packed, PACKED_BYTES, taps, depth * step, depth * step)};
        for (idx index = 0; index < count; index++)
            WITH_TILE_SIZE(multiply_tile, tiles.first + index + 1 == ROW_TILES, 0,
                           data + index * MR * DATA_FLOATS, &p,
                           products + index * MR * PRODUCT_FLOATS);
    }
    divide_by_slopes(rows_of(tiles).end - rows_of(tiles).first, products);
}
