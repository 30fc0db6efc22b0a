/* A 1x1 convolution by Strassen's scheme. Two neighbouring pixels by two halves of the input
 * channels, times two halves of those by two of the output channels, take seven products, not
 * eight. Their rows are the pairs of pixels.
 *
 * The scheme adds different channels, so a large one would drown a small one. Packing therefore
 * takes a power of two out of each channel's weights, which goes into its input or output. */
#pragma autotune task conv2d

#include "conv.h"

#pragma autotune require !INT8 && !NCHW && KH * KW * GROUPS == 1 && OH * OW >= 16
#pragma autotune require PAD_TOP + PAD_LEFT + PAD_BOTTOM + PAD_RIGHT == 0
#pragma autotune require CI % (2 * VECTOR_LANES) + CO % (2 * VECTOR_LANES) == 0 && min(CI, CO) >= 64

#pragma autotune let DEPTH = CI / 2
#pragma autotune let GROWTH = 4
#include "rounding.h"
#pragma autotune require DEPTH <= LONGEST_SUM

#pragma autotune let PRODUCTS = 7
#pragma autotune let IMAGE_PAIRS = ceil_div(OH * OW, 2)
#pragma autotune let ROWS = N * IMAGE_PAIRS
#pragma autotune let COLUMNS = CO / 2
#pragma autotune let CAN_PAIR = 0
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = PANELS
#pragma autotune let USUAL_BLOCK_TILES = 4
#include "even_blocks.h"

/* Whether the last products ask for the output, and the first for the next block's input. */
#pragma autotune knob OUTPUT_LEAD 0..1 runtime default N * OH * OW * CO * (1 + WITH_ADD) > 300000
#pragma autotune knob INPUT_LEAD 0..1 runtime default N * OH * OW * CI > 500000

/* A block's data is [product][row][depth], and its sums [tile][product][row][the panel's columns].
 * An odd number of cache lines keeps a tile's rows in different cache sets. */
#pragma autotune let ROW_FLOATS = (ceil_div(DEPTH, 16) | 1) * 16
#pragma autotune let DATA_FLOATS = BLOCK_TILES * MR * ROW_FLOATS
#pragma autotune let TILE_FLOATS = MR * NR
#pragma autotune feature PART_FLOATS = PRODUCTS * (DATA_FLOATS + BLOCK_TILES * round_up(TILE_FLOATS, 16))
#pragma autotune require PART_FLOATS < 1 << 21 || BLOCK_TILES == 1

#pragma autotune let WEIGHT_FLOATS = PRODUCTS * DEPTH * COLUMNS

/* Most of the fetching hides behind the products, but the transforms do not. */
#pragma autotune let PART_WEIGHTS = WEIGHT_FLOATS * COLUMN_SHARE
#pragma autotune let FETCH_CYCLES = PART_WEIGHTS *                                                 \
    (0.3 * COLD_CACHE + 0.1 * FAR_FLOAT_CYCLES * (PART_WEIGHTS > CACHE_FLOATS ? BLOCKS : 1))
#pragma autotune let PRODUCT_CYCLES = PRODUCTS * (DEPTH * STEP_CYCLES + ROW_TILES * PANELS * 20 + 6 * ROWS * VECTORS)
#pragma autotune let DELAY = 0.03 * (LAST_NV < NV) + 0.08 * max(0, 1.0 * PART_FLOATS / CACHE_FLOATS - 0.5)
#pragma autotune estimate PIXEL_TEAM_CYCLES + FETCH_CYCLES + (1 + DELAY) * \
    ROW_SHARE * (20.0 * ROWS * DEPTH / VECTOR_LANES + COLUMN_SHARE * PRODUCT_CYCLES)

/* The weights are followed by the scales of the input channels, and those of the output. */
#pragma autotune let PACKED_BYTES = 4 * (WEIGHT_FLOATS + CI + CO)
#include "buffers.h"

/* The power of two at or below a magnitude, but a normal one unless that is 0. */
static float scale_of(float magnitude) {
    union {
        float real;
        uint32_t bits;
    } scale = {magnitude};
    scale.bits = scale.bits >> 23 ? scale.bits >> 23 << 23 : (uint32_t)(scale.bits != 0) << 23;
    return scale.real;
}

INLINE float unscaled(float weight, float scale) {
    return scale != 0 ? weight / scale : weight;
}

INLINE float larger_magnitude(float magnitude, float value) {
    return __builtin_fabsf(value) > magnitude ? __builtin_fabsf(value) : magnitude;
}

static void find_scales(const float *weights, float *of_input, float *of_output) {
    for (idx co = 0; co < CO; co++)
        for (idx ci = 0; ci < CI; ci++)
            of_input[ci] = larger_magnitude(co ? of_input[ci] : 0, weights[co * CI + ci]);
    for (idx ci = 0; ci < CI; ci++)
        of_input[ci] = scale_of(of_input[ci]);
    for (idx co = 0; co < CO; co++) {
        float largest = 0;
        for (idx ci = 0; ci < CI; ci++)
            largest = larger_magnitude(largest, unscaled(weights[co * CI + ci], of_input[ci]));
        of_output[co] = scale_of(largest);
    }
}

/* [panel][product][depth][the panel's columns] */
void pack(const element *weights, void *packed) {
    float *of_input = (float *)packed + WEIGHT_FLOATS, *of_output = of_input + CI;
    find_scales(weights, of_input, of_output);
    for (idx column = 0; column < COLUMNS; column++) {
        idx panel = column / NR, width = (idx)panel_vectors(panel) * VECTOR_LANES;
        float *to = (float *)packed + panel * PRODUCTS * DEPTH * NR + column % NR;
        for (idx k = 0; k < DEPTH; k++) {
            float b[2][2];
            for (idx n = 0; n < 4; n++) {
                idx ci = n / 2 * DEPTH + k, co = n % 2 * COLUMNS + column;
                b[n / 2][n % 2] =
                    unscaled(unscaled(weights[co * CI + ci], of_input[ci]), of_output[co]);
            }
            const float factors[PRODUCTS] = {b[0][0] + b[1][1], b[0][0], b[0][1] - b[1][1],
                                             b[1][0] - b[0][0], b[1][1], b[0][0] + b[0][1],
                                             b[1][0] + b[1][1]};
            for (idx product = 0; product < PRODUCTS; product++)
                to[(product * DEPTH + k) * width] = factors[product];
        }
    }
}

/* Among the outputs of all images. An image's odd pixel out is paired with itself. */
INLINE idx pixel_of(idx row, idx which) {
    if ((idx)OH * OW % 2 == 0)
        return 2 * row + which;
    return (idx)((size_t)row / IMAGE_PAIRS) * OH * OW +
           lesser((idx)((size_t)row % IMAGE_PAIRS) * 2 + which, (idx)OH * OW - 1);
}

INLINE const float *input_of(const operands *o, size_t pixel) {
    if (STRIDE_H * STRIDE_W > 1)
        pixel = (pixel / OW / OH * H + pixel / OW % OH * STRIDE_H) * W + pixel % OW * STRIDE_W;
    return o->input + pixel * CI;
}

NOINLINE void transform_input(const operands *o, span rows, float *data) {
    const float *scales = o->packed + WEIGHT_FLOATS;
    for (idx row = rows.first; row < rows.end; row++, data += ROW_FLOATS) {
        const float *pixels[2] = {input_of(o, pixel_of(row, 0)), input_of(o, pixel_of(row, 1))};
        for (idx k = 0; k < DEPTH; k += VECTOR_LANES) {
            vec a[2][2];
            UNROLL
            for (idx n = 0; n < 4; n++)
                a[n / 2][n % 2] = vec_load(pixels[n / 2] + n % 2 * DEPTH + k) *
                                  vec_load(scales + n % 2 * DEPTH + k);
            const vec factors[PRODUCTS] = {a[0][0] + a[1][1], a[1][0] + a[1][1], a[0][0],
                                           a[1][1],           a[0][0] + a[0][1], a[1][0] - a[0][0],
                                           a[0][1] - a[1][1]};
            UNROLL
            for (idx product = 0; product < PRODUCTS; product++)
                vec_store(data + product * DATA_FLOATS + k, factors[product]);
        }
    }
}

INLINE void multiply_tile(int rows, int vectors, const float *data, const float *weights, idx ahead,
                          float *sums) {
    const float *starts[MR];
    UNROLL
    for (int i = 0; i < rows; i++)
        starts[i] = data + (idx)i * ROW_FLOATS;
    tile t;
    tile_clear(&t, rows, vectors);
    tile_accumulate(&t, rows, vectors, starts, 0, weights, DEPTH, ahead, PREFETCH_BYTES);
    UNROLL
    for (int j = 0; j < vectors; j++)
        tile_carry(&t, rows, j, sums + (idx)j * VECTOR_LANES, NR, VECTOR_LANES, 0, 1);
}

NOINLINE void run_tile(int is_last_row_tile, int is_last_panel, const float *data,
                       const float *weights, idx ahead, float *sums) {
    WITH_TILE_SIZE(multiply_tile, is_last_row_tile, is_last_panel, data, weights, ahead, sums);
}

INLINE void finish_tile(const operands *o, span rows, idx panel, const float *sums) {
    const float *scales = o->packed + WEIGHT_FLOATS + CI;
    for (idx row = rows.first; row < rows.end; row++, sums += NR) {
        const idx pixels[2] = {pixel_of(row, 0), pixel_of(row, 1)};
        for (idx column = 0; column < (idx)panel_vectors(panel) * VECTOR_LANES;
             column += VECTOR_LANES) {
            vec m[PRODUCTS];
            UNROLL
            for (idx product = 0; product < PRODUCTS; product++)
                m[product] = vec_load(sums + product * TILE_FLOATS + column);
            const vec c[2][2] = {{m[0] + m[3] - m[4] + m[6], m[2] + m[4]},
                                 {m[1] + m[3], m[0] - m[1] + m[2] + m[5]}};
            UNROLL
            for (idx n = 0; n < 4; n++) {
                idx channel = n % 2 * COLUMNS + panel * NR + column;
                store_output(o, pixels[n / 2] * CO + channel,
                             apply_terms(load_terms(o, channel, VECTOR_LANES),
                                         c[n / 2][n % 2] * vec_load(scales + channel)),
                             VECTOR_LANES);
            }
        }
    }
}

/* One quarter of a tile's output. */
INLINE void prefetch_output(const operands *o, span rows, idx panel, idx quarter) {
    for (idx row = rows.first; row < rows.end; row++) {
        idx at = pixel_of(row, quarter / 2) * CO + quarter % 2 * COLUMNS + panel * NR;
        UNROLL
        for (idx line = 0; line < (idx)4 * NR; line += 64) {
            prefetch(o->output + at, line);
            if (WITH_ADD)
                prefetch(o->residual + at, line);
        }
    }
}

/* A share of the lines of one pixel of each row. */
INLINE void prefetch_input(const operands *o, span rows, span lines, idx which) {
    for (idx row = rows.first; row < rows.end; row++) {
        const float *pixel = input_of(o, pixel_of(row, which));
        for (idx line = lines.first; line < lines.end; line++)
            prefetch(pixel, 64 * line);
    }
}

/* The first tiles share out the prefetching of the next product's weights. */
NOINLINE void run_panel(const operands *shared, span tiles, idx panel, span next_lines,
                        float *workspace) {
    const operands o = *shared;
    const idx count = tiles.end - tiles.first;
    const idx floats = (idx)DEPTH * panel_vectors(panel) * VECTOR_LANES;
    for (idx product = 0; product < PRODUCTS; product++)
        for (idx index = 0; index < count; index++) {
            const float *weights = o.packed + panel * PRODUCTS * DEPTH * NR + product * floats;
            float *sums = workspace + PRODUCTS * (DATA_FLOATS + index * TILE_FLOATS);
            idx row_tile = tiles.first + index, asked = index * DEPTH * PREFETCH_BYTES;
            span rows = rows_of((span){row_tile, row_tile + 1});
            if (INPUT_LEAD && product < 2)
                prefetch_input(&o, rows_of((span){row_tile + count, row_tile + count + 1}),
                               next_lines, product);
            if (OUTPUT_LEAD && product >= PRODUCTS - 4)
                prefetch_output(&o, rows, panel, product - (PRODUCTS - 4));
            run_tile(row_tile + 1 == ROW_TILES, panel + 1 == PANELS,
                     workspace + product * DATA_FLOATS + index * MR * ROW_FLOATS, weights,
                     ahead_within(o.packed, (idx)4 * WEIGHT_FLOATS, weights,
                                  asked < 4 * floats ? 4 * floats + asked : 0,
                                  (idx)DEPTH * PREFETCH_BYTES),
                     sums + product * TILE_FLOATS);
            if (product + 1 == PRODUCTS)
                finish_tile(&o, rows, panel, sums);
        }
}

static void run_block(const void *shared, span tiles, span panels, idx part, int is_last) {
    const operands *o = shared;
    float *workspace = o->workspace + part_offset(part);
    transform_input(o, rows_of(tiles), workspace);
    for (idx panel = panels.first; panel < panels.end; panel++)
        run_panel(
            o, tiles, panel,
            share(is_last ? 0 : (CI + 15) / 16, panels.end - panels.first, panel - panels.first),
            workspace);
}
