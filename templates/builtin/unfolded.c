/* A convolution in NCHW as a matrix product with nothing transposed: its rows are the output
 * channels, its columns the output pixels of an image, and its depth the input channels times the
 * filter's taps. What a panel of pixels reads is copied together, once for each tap, and then
 * serves all the output channels. That suits 1x1 filters, and inputs with few channels. */
#pragma autotune task conv2d
#pragma autotune require NCHW && !INT8 && GROUPS == 1 && (KH * KW == 1 || CI < 16)

#pragma autotune let ROWS = CO
#pragma autotune let COLUMNS = OH * OW
#pragma autotune let DEPTH = CI * KH * KW
#pragma autotune let UNBROKEN = KH * KW == 1 && OH == H && OW == W && STRIDE_H * STRIDE_W == 1
#pragma autotune let CAN_PAIR = 0
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = N * PANELS
#include "team.h"

#pragma autotune knob BLOCK_PANELS split(VECTORS) runtime default 1
#pragma autotune knob ORDER order(row_tile, job) runtime
#pragma autotune feature PART_FLOATS = round_up(BLOCK_PANELS * DEPTH * NR, 16)
#pragma autotune require BLOCK_PANELS <= PANELS && (PART_FLOATS < 1 << 21 || BLOCK_PANELS == 1)

#pragma autotune let COPY_CYCLES = UNBROKEN ? 1 : 1 + STRIDE_W + 3.0 * VECTOR_LANES * min(1, 1.0 * VECTOR_LANES / OW)
#pragma autotune estimate TEAM_CYCLES + N * COLUMN_SHARE * (PART_FLOATS > 60000 ? 1.1 : 1) *       \
    (ROW_SHARE * (DEPTH * STEP_CYCLES + ROW_TILES * PANELS * 12 + ROWS * VECTORS * 1.5) +             \
     DEPTH * (VECTORS * COPY_CYCLES + 4 * ceil_div(PANELS, BLOCK_PANELS)))

#pragma autotune let PACKED_BYTES = 4 * CO * DEPTH
#include "buffers.h"

void pack(const float *weights, void *packed) {
    copy_floats(packed, weights, (idx)CO * DEPTH);
}

#if UNBROKEN
INLINE void unfold(const float *plane, idx pixel, idx lanes, float *to, idx width) {
    (void)width;
    vec_store(to, vec_load_first(plane + pixel, lanes));
}
#else
/* A lane for every STRIDE_W floats. Nothing past the last of those is read. */
INLINE vec load_strided(const float *from) {
    vec head = vec_load(from), tail = vec_load(from + (idx)(STRIDE_W - 1) * (VECTOR_LANES - 1));
    vec value = head;
    UNROLL
    for (idx lane = 0; lane < VECTOR_LANES; lane++) {
        idx at = lane * STRIDE_W, in_tail = at - (idx)(STRIDE_W - 1) * (VECTOR_LANES - 1);
        value[lane] = at < VECTOR_LANES ? head[at] : in_tail >= 0 ? tail[in_tail] : from[at];
    }
    return value;
}

/* One tap of pixels that reach into the padding, or into the next row. */
NOINLINE void unfold_by_lanes(const float *plane, idx y, idx x, idx ky, idx kx, float *to) {
    for (idx lane = 0; lane < VECTOR_LANES; lane++) {
        idx row = y * STRIDE_H - PAD_TOP + ky * DILATION_H;
        idx column = x * STRIDE_W - PAD_LEFT + kx * DILATION_W;
        to[lane] = (size_t)row < H && (size_t)column < W ? plane[row * W + column] : 0;
        y += x + 1 == OW;
        x = x + 1 == OW ? 0 : x + 1;
    }
}

/* Every tap of a vector of output pixels, `width` floats apart. Lanes past the image are unused. */
INLINE void unfold(const float *plane, idx pixel, idx lanes, float *to, idx width) {
    idx y = (uint32_t)pixel / OW, x = (uint32_t)pixel % OW;
    (void)lanes;
    for (idx ky = 0; ky < KH; ky++)
        for (idx kx = 0; kx < KW; kx++, to += width) {
            idx row = y * STRIDE_H - PAD_TOP + ky * DILATION_H;
            idx column = x * STRIDE_W - PAD_LEFT + kx * DILATION_W;
            if (x + VECTOR_LANES > OW || column < 0 ||
                column + (idx)(VECTOR_LANES - 1) * STRIDE_W >= W)
                unfold_by_lanes(plane, y, x, ky, kx, to);
            else
                vec_store(to,
                          (size_t)row < H ? load_strided(plane + row * W + column) : vec_splat(0));
        }
}
#endif

/* [panel][ci][tap][the panel's pixels] */
NOINLINE void copy_panels(const float *image, span panels, float *to) {
    for (idx ci = 0; ci < CI; ci++)
        for (idx panel = panels.first; panel < panels.end; panel++) {
            int vectors = panel_vectors(panel);
            for (int j = 0; j < vectors; j++)
                unfold(image + ci * H * W, panel * NR + (idx)j * VECTOR_LANES,
                       vector_lanes(panel, vectors, j),
                       to + (panel - panels.first) * DEPTH * NR +
                           (ci * KH * KW * vectors + j) * VECTOR_LANES,
                       (idx)vectors * VECTOR_LANES);
        }
}

INLINE void multiply_tile(int rows, int vectors, const operands *o, const float *pixels, idx image,
                          idx row_tile, idx panel) {
    const float *filters[MR];
    tile t;
    tile_clear(&t, rows, vectors);
    UNROLL
    for (int i = 0; i < rows; i++)
        filters[i] = o->packed + (row_tile * MR + i) * DEPTH;
    tile_accumulate(&t, rows, vectors, filters, 0, pixels, DEPTH, (idx)4 * DEPTH * NR,
                    PREFETCH_BYTES);
    UNROLL
    for (int i = 0; i < rows; i++) {
        idx channel = row_tile * MR + i;
        terms bias = {vec_splat(load_terms(o, channel, 1).bias[0])};
        UNROLL
        for (int j = 0; j < vectors; j++)
            store_output(o, (image * CO + channel) * COLUMNS + panel * NR + (idx)j * VECTOR_LANES,
                         apply_terms(bias, t.sums[i][j]), vector_lanes(panel, vectors, j));
    }
}

NOINLINE void run_tile(const operands *shared, const float *pixels, idx image, idx row_tile,
                       idx panel) {
    const operands o = *shared;
    WITH_TILE_SIZE(multiply_tile, row_tile + 1 == ROW_TILES, panel + 1 == PANELS, &o, pixels, image,
                   row_tile, panel);
}

static void run_block(const operands *o, idx image, span tiles, span panels, float *pixels) {
    copy_panels(o->input + image * CI * H * W, panels, pixels);
#pragma autotune loops ORDER
    for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
        for (idx job = panels.first; job < panels.end; job++)
            run_tile(o, pixels + (job - panels.first) * DEPTH * NR, image, row_tile, job);
}

NOINLINE void run_part(const void *shared, span tiles, span jobs, idx part) {
    const operands *o = shared;
    for (idx job = jobs.first, count; job < jobs.end; job += count) {
        idx panel = job % PANELS;
        count = lesser(lesser(BLOCK_PANELS, PANELS - panel), jobs.end - job);
        run_block(o, job / PANELS, tiles, (span){panel, panel + count},
                  o->workspace + part_offset(part));
    }
}
