/* Winograd convolution that transforms its filters in registers, as it uses them. With few patches,
 * filters that were transformed ahead, and so are several times larger, take longer to fetch than
 * to multiply. A tile is MR patches by a whole line of points, for one vector of channels. */
#pragma autotune task conv2d

#pragma autotune require !INT8 && VECTOR_REGISTERS >= 32 && GROUPS == 1 && STRIDE_H * STRIDE_W == 1
#pragma autotune require N * OH * OW <= 100 && KH * KW * CI * CO >= 500000 && KH > 1 && KW > 1

/* A tile reads all the points of a line at once, which must not share their cache sets. */
#pragma autotune let POINT_GAP = 32
#pragma autotune let POINT_BY_POINT = 0
#include "winograd_blocks.h"

#pragma autotune require PHASES_H * PHASES_W == 1 && NV == 1
#pragma autotune require MR * SIZE_W + KW + 2 <= VECTOR_REGISTERS

/* The taps of so many input channels stay in the first-level cache for all lines. */
#pragma autotune knob BLOCK_DEPTH 16, 24, 32, 48, 64, 128 runtime default 32
#pragma autotune require BLOCK_DEPTH + ceil_div(DEPTH, BLOCK_DEPTH) <= LONGEST_SUM

#pragma autotune let TAP_FLOATS = KH * KW * VECTOR_LANES
#pragma autotune let FILTER_FLOATS = TAP_FLOATS * CI * VECTORS
#pragma autotune let ASKED_LINES = PREFETCH * ceil_div(TAP_FLOATS, 16 * SIZE_H)

/* Only AVX-512 takes a patch's value from memory within the multiplication. */
#pragma autotune let PACE = VECTOR_LANES >= 16 ? 0.55 : 0.75
#pragma autotune let FETCH_CYCLES = FILTER_FLOATS * COLUMN_SHARE * BLOCKS * (COLD_CACHE ? 3.3 : 1) / 5
#pragma autotune let PRODUCT_CYCLES = PACE * DEPTH * VECTORS * COLUMN_SHARE * ROW_SHARE * SIZE_H * \
    (1.2 * SIZE_W * ROWS + ROW_TILES * (SIZE_W + (KH + 1) * KW))
#pragma autotune estimate PIXEL_TEAM_CYCLES + TRANSFORM_CYCLES +                                   \
    max(PRODUCT_CYCLES, FETCH_CYCLES) + 0.2 * min(PRODUCT_CYCLES, FETCH_CYCLES)

#pragma autotune let PACKED_BYTES = 4 * FILTER_FLOATS
#include "buffers.h"
#include "winograd_frame.h"

/* [vector of output channels][ci][ky][kx][lane] */
void pack(const element *weights, void *packed) {
    float *to = packed;
    for (idx co = 0; co < CO; co += VECTOR_LANES)
        for (idx ci = 0; ci < CI; ci++)
            for (idx tap = 0; tap < (idx)KH * KW; tap++, to += VECTOR_LANES)
                vec_store(to, load_tap(weights, co, lanes_from(co, CO), ci, tap / KW, tap % KW));
}

/* G at a point, but for the division by M'. */
INLINE vec filter_at(const vec g[], int taps, int size, int index) {
    if (index >= (size - 1) / 2 * 2)
        return g[index == size - 1 ? taps - 1 : 0];
    vec halves[2] = {vec_splat(0), vec_splat(0)};
    UNROLL
    for (int k = taps - 1; k >= 0; k--)
        halves[k % 2] = k + 2 < taps ? g[k] + pair_square(size, index / 2) * halves[k % 2] : g[k];
    return halves[0] + (float)finite_point(size, index) * halves[1];
}

/* A block of the depth. Its lines share out the prefetching of the next one's taps: that goes on
 * from `ahead` bytes past `taps`, by `pace` bytes at each step. */
typedef struct {
    const float *taps;
    idx from, depth, pace, ahead;
} piece;

INLINE void multiply_line(int rows, int point_row, const float *data, const piece *p,
                          float *products) {
    vec sums[SIZE_W][MR];
    UNROLL
    for (int n = 0; n < SIZE_W * rows; n++)
        sums[n / rows][n % rows] = vec_splat(0);
    NO_UNROLL
    for (idx k = 0; k < p->depth; k++) {
        vec row[KW];
        UNROLL
        for (int line = 0; line < ASKED_LINES; line++)
            prefetch(p->taps, p->ahead + k * p->pace + (idx)line * 64);
        UNROLL
        for (idx kx = 0; kx < KW; kx++) {
            vec column[KH];
            UNROLL
            for (idx ky = 0; ky < KH; ky++)
                column[ky] = vec_load(p->taps + k * TAP_FLOATS + (ky * KW + kx) * VECTOR_LANES);
            row[kx] = filter_at(column, KH, SIZE_H, point_row);
        }
        UNROLL
        for (int j = 0; j < SIZE_W; j++) {
            vec filter = filter_at(row, KW, SIZE_W, j);
            UNROLL
            for (int i = 0; i < rows; i++)
                sums[j][i] += filter * data[(idx)i * DATA_FLOATS + (idx)j * POINT_FLOATS + k];
        }
    }
    UNROLL
    for (int n = 0; n < SIZE_W * rows; n++) {
        float *to = products + (idx)(n % rows) * PRODUCT_FLOATS + (idx)(n / rows) * NR;
        vec_store(to, sums[n / rows][n % rows] + (p->from ? vec_load(to) : vec_splat(0)));
    }
}

/* Each line gets a loop of its own, in which its factors are constants. */
INLINE void multiply_tile(int rows, int vectors, const float *data, piece *p, float *products) {
    (void)vectors;
    UNROLL
    for (int i = 0; i < SIZE_H; i++) {
        multiply_line(rows, i, data + (idx)i * SIZE_W * POINT_FLOATS + p->from, p,
                      products + (idx)i * SIZE_W * NR);
        p->ahead += p->depth * p->pace;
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
        for (idx point = 0; point < POINTS; point++) {
            float *sum = products + row * PRODUCT_FLOATS + point * NR;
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
        piece p = {taps, from, depth, step / (SIZE_H * count),
                   ahead_within(packed, PACKED_BYTES, taps, depth * step, depth * step)};
        for (idx index = 0; index < count; index++)
            WITH_TILE_SIZE(multiply_tile, tiles.first + index + 1 == ROW_TILES, 0,
                           data + index * MR * DATA_FLOATS, &p,
                           products + index * MR * PRODUCT_FLOATS);
    }
    divide_by_slopes(lesser(tiles.end * MR, ROWS) - tiles.first * MR, products);
}
