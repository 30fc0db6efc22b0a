/* A 1x1 convolution in NCHW is a matrix product as it lies: its rows are the output channels, its
 * columns the pixels of an image, and its depth the input channels. Nothing is transposed. A panel
 * of pixels is copied together, and then serves all the output channels. */
#pragma autotune task conv2d
#pragma autotune require NCHW && !INT8 && KH * KW * GROUPS == 1 && OH == H && OW == W && STRIDE_H * STRIDE_W == 1

#pragma autotune let ROWS = CO
#pragma autotune let COLUMNS = H * W
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = N * PANELS
#include "team.h"

#pragma autotune knob BLOCK_PANELS split(VECTORS) runtime default 1
#pragma autotune knob ORDER order(row_tile, job) runtime
#pragma autotune feature PART_FLOATS = round_up(BLOCK_PANELS * CI * NR, 16)
#pragma autotune require BLOCK_PANELS <= PANELS && (PART_FLOATS < 1 << 21 || BLOCK_PANELS == 1)

#pragma autotune estimate TEAM_CYCLES + N * COLUMN_SHARE * (PART_FLOATS > 60000 ? 1.1 : 1) *       \
    (ROW_SHARE * (CI * STEP_CYCLES + ROW_TILES * PANELS * 12 + ROWS * VECTORS * 1.5) +             \
     CI * (VECTORS + 4 * ceil_div(PANELS, BLOCK_PANELS)))

size_t packed_size(void) {
    return sizeof(float) * CO * CI;
}

void pack(const float *weights, void *packed) {
    copy_floats(packed, weights, (idx)CO * CI);
}

/* [panel][ci][the panel's pixels] */
NOINLINE void copy_panels(const float *image, span panels, float *to) {
    for (idx ci = 0; ci < CI; ci++)
        for (idx panel = panels.first; panel < panels.end; panel++) {
            int vectors = panel_vectors(panel);
            for (int j = 0; j < vectors; j++)
                vec_store(to + (panel - panels.first) * CI * NR + (ci * vectors + j) * VECTOR_LANES,
                          vec_load_first(image + ci * COLUMNS + panel * NR + (idx)j * VECTOR_LANES,
                                         vector_lanes(panel, vectors, j)));
        }
}

INLINE void multiply_tile(int rows, int vectors, const operands *o, const float *pixels, idx image,
                          idx row_tile, idx panel) {
    const float *filters[MR];
    tile t;
    tile_clear(&t, rows, vectors);
    UNROLL
    for (int i = 0; i < rows; i++)
        filters[i] = o->packed + (row_tile * MR + i) * CI;
    tile_accumulate(&t, rows, vectors, filters, 0, pixels, CI, (idx)4 * CI * NR);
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
    copy_panels(o->input + image * CI * COLUMNS, panels, pixels);
#pragma autotune loops ORDER
    for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++)
        for (idx job = panels.first; job < panels.end; job++)
            run_tile(o, pixels + (job - panels.first) * CI * NR, image, row_tile, job);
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
