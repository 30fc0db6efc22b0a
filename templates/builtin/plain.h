/* What the templates in ISO C99 share. They leave vectors to the compiler: an innermost loop has a
 * constant count, a multiple of LANES, and writes only to local arrays or through `restrict`. Their
 * estimates follow VECTOR_LANES, which is a guess at what it will do, and their spaces do not. At
 * any point, a template declares how many output channels it works on at a time: `let NR`. */
#pragma once

#include "operands.h"

#pragma autotune knob LANES 1, 4, 8, 16 default VECTOR_LANES

/* The registers that LANES values take, and the cycles for an operation on them. */
#pragma autotune let LANE_REGISTERS = ceil_div(LANES, VECTOR_LANES)
#pragma autotune let LANE_CYCLES = LANE_REGISTERS > 1 ? LANE_REGISTERS : 0.5

/* From one channel of a pixel to the next. */
#pragma autotune let INPUT_STEP = NCHW ? H * W : 1
#pragma autotune let OUTPUT_STEP = NCHW ? OH * OW : 1

INLINE int is_inside(idx y, idx x) {
    return y >= 0 && y < H && x >= 0 && x < W;
}

INLINE const element *input_at(const operands *o, idx image, idx y, idx x, idx channel) {
#if NCHW
    return o->input + ((image * CI + channel) * H + y) * W + x;
#else
    return o->input + ((image * H + y) * W + x) * CI + channel;
#endif
}

/* The top left corner of what an output pixel reads. Pixels count over all images. */
typedef struct {
    idx image, top, left;
} corner;

INLINE corner corner_of(idx pixel) {
    return (corner){pixel / OW / OH, pixel / OW % OH * STRIDE_H - PAD_TOP,
                    pixel % OW * STRIDE_W - PAD_LEFT};
}

/* The output channels from `first` on, with what turns their sums into outputs. */
#if INT8
typedef int32_t total;

typedef struct {
    idx first;
    total offsets[NR];
    float scales[NR];
} channels;

INLINE void start_channels(channels *these, const operands *o, idx first, idx count) {
    these->first = first;
    for (idx c = 0; c < count; c++) {
#if WITH_BIAS
        these->offsets[c] = o->bias[first + c];
#else
        these->offsets[c] = 0;
#endif
        these->scales[c] = o->input_scale * o->weight_scales[first + c] / o->output_scale;
    }
}

INLINE void store_at(element *restrict output, const operands *o, const channels *these,
                     const total *sums, idx count) {
    for (idx c = 0; c < count; c++) {
        float steps = (float)(sums[c] + these->offsets[c]) * these->scales[c];
#if WITH_ADD
        int32_t residual = o->residual[output - o->output + c * OUTPUT_STEP] - o->residual_zero;
        steps = (float)(round_within(steps, -4e6F, 4e6F) +
                        round_within((float)residual * o->residual_scale, -4e6F, 4e6F));
#endif
        output[c * OUTPUT_STEP] = (element)(round_within(steps, o->low, o->high) + o->output_zero);
    }
}
#else
typedef float total;

typedef struct {
    idx first;
    float offsets[NR];
} channels;

INLINE void start_channels(channels *these, const operands *o, idx first, idx count) {
    these->first = first;
    for (idx c = 0; c < count; c++)
#if WITH_BIAS
        these->offsets[c] = o->bias[first + c];
#else
        these->offsets[c] = 0;
    (void)o;
#endif
}

INLINE void store_at(element *restrict output, const operands *o, const channels *these,
                     const total *sums, idx count) {
    for (idx c = 0; c < count; c++) {
        float value = sums[c] + these->offsets[c];
#if WITH_ADD
        value += o->residual[output - o->output + c * OUTPUT_STEP];
#endif
#if WITH_LOW
        value = value < (float)CLAMP_LOW ? (float)CLAMP_LOW : value;
#endif
#if WITH_HIGH
        value = value > (float)CLAMP_HIGH ? (float)CLAMP_HIGH : value;
#endif
        output[c * OUTPUT_STEP] = value;
    }
#if !WITH_ADD
    (void)o;
#endif
}
#endif

/* For `count` channels of one pixel. */
INLINE void store(const operands *o, const channels *these, const total *sums, idx pixel,
                  idx count) {
#if NCHW
    idx at = (pixel / OUTPUT_STEP * CO + these->first) * OUTPUT_STEP + pixel % OUTPUT_STEP;
#else
    idx at = pixel * CO + these->first;
#endif
    store_at(o->output + at, o, these, sums, count);
}

/* How many of `extent` are left for the block of `size` that starts at `first`. */
INLINE idx block_size(idx first, idx size, idx extent) {
    return extent % size && first + size > extent ? extent % size : size;
}

#pragma autotune let STORE_CYCLES = INT8 ? 12 : NCHW ? 1.5 : 2.0 * LANE_CYCLES / LANES
