/* Between NCHW tensors and the pixels of channels that the templates compute on, a square of
 * VECTOR_LANES pixels and channels at a time. Templates do this for one block at a time, so that
 * the turned copy stays in the cache. */
#pragma once

#include "cell.h"

/* Some consecutive pixels of some consecutive planes. */
typedef struct {
    idx image, pixel, pixels, channel, channels;
} region;

INLINE void gather_square(const operands *o, idx at, idx pixels, idx channels, void *to, idx pitch,
                          int as_cells) {
    vec square[VECTOR_LANES];
    UNROLL
    for (idx c = 0; c < VECTOR_LANES; c++)
        square[c] = c < channels ? load_input(o, at + c * H * W, pixels) : vec_splat(0);
    vec_transpose(square);
    UNROLL
    for (idx p = 0; p < VECTOR_LANES; p++)
        if (p < pixels && as_cells)
            store_cell_values(o, (cell_value *)to + p * pitch, square[p], channels);
        else if (p < pixels)
            vec_store((float *)to + p * pitch, square[p]);
}

/* Pixels lie `pitch` values apart in `to`: those of cells, or else floats in whole vectors. */
NOINLINE void gather_pixels(const operands *shared, region r, void *to, idx pitch, int as_cells) {
    const operands o = *shared;
    idx size = as_cells ? sizeof(cell_value) : sizeof(float);
    for (idx c = 0; c < r.channels; c += VECTOR_LANES)
        for (idx p = 0; p < r.pixels; p += VECTOR_LANES) {
            idx at = (r.image * CI + r.channel + c) * H * W + r.pixel + p;
            idx pixels = lesser(VECTOR_LANES, r.pixels - p);
            char *corner = (char *)to + (p * pitch + c) * size;
            if (c + VECTOR_LANES <= r.channels)
                gather_square(&o, at, pixels, VECTOR_LANES, corner, pitch, as_cells);
            else
                gather_square(&o, at, pixels, r.channels - c, corner, pitch, as_cells);
        }
}

/* Finishes and stores what apply_terms gave. Each pixel of `from` has whole vectors. */
NOINLINE void scatter_pixels(const operands *shared, region r, const float *from, idx pitch) {
    const operands o = *shared;
    for (idx c = 0; c < r.channels; c += VECTOR_LANES)
        for (idx p = 0; p < r.pixels; p += VECTOR_LANES) {
            idx at = (r.image * CO + r.channel + c) * OH * OW + r.pixel + p;
            idx pixels = lesser(VECTOR_LANES, r.pixels - p);
            vec square[VECTOR_LANES];
            UNROLL
            for (idx i = 0; i < VECTOR_LANES; i++)
                square[i] = vec_load(from + (p + lesser(i, pixels - 1)) * pitch + c);
            vec_transpose(square);
            UNROLL
            for (idx i = 0; i < VECTOR_LANES; i++)
                if (c + i < r.channels)
                    store_output(&o, at + i * OH * OW, square[i], pixels);
        }
}

/* Cycles to turn one vector of one pixel. */
#pragma autotune let TURN_CYCLES = NCHW * 4
