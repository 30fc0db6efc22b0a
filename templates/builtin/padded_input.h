/* The input as direct convolution reads it: pixels of PITCH cells, with the padding in place,
 * counted through all images. An f32 NHWC input without padding is that already. Any other is
 * copied, a block at a time. */
#pragma once

#include "planes.h"

#pragma autotune let GROUP_CELLS = ceil_div(GROUP_CI, CELL_VALUES)
#pragma autotune let PITCH = GROUPS * GROUP_CELLS
#pragma autotune let PADDED_H = PAD_TOP + H + PAD_BOTTOM
#pragma autotune let PADDED_W = PAD_LEFT + W + PAD_RIGHT
#pragma autotune let PADDED = PADDED_H > H || PADDED_W > W
#pragma autotune let COPIED = PADDED || NCHW || INT8

/* A line is pixels that are copied together: a row, or a whole image if nothing comes between. */
#pragma autotune let LINE_ROWS = PADDED || STRIDE_H > REACH_H ? 1 : H

/* The first pixel of an output pixel's window. */
INLINE idx window_start(uint32_t pixel) {
    if (PADDED_H == OH && PADDED_W == OW && STRIDE_H == 1 && STRIDE_W == 1)
        return pixel;
    idx row = (idx)(pixel / (OH * OW)) * PADDED_H + (idx)(pixel % (OH * OW) / OW) * STRIDE_H;
    return row * PADDED_W + (idx)(pixel % OW) * STRIDE_W;
}

INLINE void fill_pixels(const operands *o, cell *to, idx count) {
#if INT8
    uint32_t value =
        (uint32_t)(o->input_zero + INPUT_SHIFT) & UINT32_MAX >> (32 - 32 / CELL_VALUES);
    vec padding = (vec)((ivec){0} +
                        (int32_t)(value * (UINT32_MAX / (UINT32_MAX >> (32 - 32 / CELL_VALUES)))));
#else
    vec padding = vec_splat(0);
    (void)o;
#endif
    for (idx i = 0; i < count * PITCH; i += VECTOR_LANES)
        vec_store_first((float *)(void *)(to + i), padding,
                        lesser(VECTOR_LANES, count * PITCH - i));
}

INLINE void copy_values(cell_value *restrict to, const element *restrict from, idx count) {
#if INT8
    for (idx i = 0; i < count; i++)
        to[i] = (cell_value)(from[i] + INPUT_SHIFT);
#else
    copy_floats(to, from, count);
#endif
}

/* What fills up a group's last cell does not matter: its weights are zero. */
INLINE void copy_pixels(const operands *o, idx image, idx pixel, idx count, cell *cells) {
    const idx runs = GROUP_CI % CELL_VALUES ? GROUPS : 1, run = CI / runs;
    const idx pitch = (idx)PITCH * CELL_VALUES;
    cell_value *to = (cell_value *)cells;
#if NCHW
    for (idx i = 0; i < runs; i++)
        gather_pixels(o, (region){image, pixel, count, i * run, run}, to + i * (pitch / runs),
                      pitch, 1);
#else
    const element *from = o->input + (image * H * W + pixel) * CI;
    if (pitch == CI)
        copy_values(to, from, count * CI);
    for (idx i = 0; pitch != CI && i < count * runs; i++)
        copy_values(to + i * (pitch / runs), from + i * run, run);
#endif
}

/* Copies the padded input's pixels from `first` to `end`, but for rows that the stride skips. */
NOINLINE void copy_input(const operands *o, idx first, idx end, cell *to) {
    const idx length = (idx)LINE_ROWS * PADDED_W;
    for (idx line = first / length; line * length < end; line++) {
        idx row = line * LINE_ROWS % PADDED_H, y = row - PAD_TOP, start = line * length;
        idx from = greater(first, start), until = lesser(end, start + length);
        idx left = lesser(greater(start + PAD_LEFT, from), until);
        idx right =
            y < 0 || y >= H ? left : greater(lesser(start + length - PAD_RIGHT, until), left);
        if (row % STRIDE_H >= REACH_H)
            continue;
        fill_pixels(o, to + (from - first) * PITCH, left - from);
        if (left < right)
            copy_pixels(o, line * LINE_ROWS / PADDED_H, y * W + left - start - PAD_LEFT,
                        right - left, to + (left - first) * PITCH);
        fill_pixels(o, to + (right - first) * PITCH, until - right);
    }
}
