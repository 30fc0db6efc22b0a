/* A convolution in ISO C that works on NR output channels of one pixel at a time, and reads the
 * input where it lies. That suits depthwise filters and single rows. It also needs the least
 * memory: no workspace, and packed weights no larger than the given ones. */
#pragma autotune task conv2d, dense

#include "plain.h"

#pragma autotune knob NV 1..8 default 4
#pragma autotune feature NR = NV * LANES
#pragma autotune require CO % NR == 0

#pragma autotune let ROW_JOBS = N * OH * OW
#pragma autotune let COLUMN_JOBS = CO / NR
#include "team.h"

#pragma autotune knob ORDER order(pixel, block) runtime default KH * KW * GROUP_CI * CO > 8000 ? "block,pixel" : "pixel,block"
#pragma autotune let PART_FLOATS = 0
#pragma autotune let PACKED_BYTES = CO * KH * KW * GROUP_CI * (INT8 ? 1 : 4)
#include "buffers.h"

#pragma autotune let ONE_GROUP = GROUP_CO % NR == 0
#pragma autotune let IN_LANES = ONE_GROUP || (GROUP_CI * GROUP_CO == 1 && !NCHW)
#pragma autotune let STEP_CYCLES = max(4, (1 + NV * (IN_LANES ? LANE_CYCLES : LANES) * (3 - ONE_GROUP)) * (1 + INT8))
#pragma autotune estimate TEAM_CYCLES + ROW_SHARE * COLUMN_SHARE * ROW_JOBS * COLUMN_JOBS * \
    (15 + NR * STORE_CYCLES + KH * KW * (3 + GROUP_CI * STEP_CYCLES))

/* [block][ky][kx][ci][the block's channels] */
void pack(const element *weights, void *packed) {
    element *to = packed;
    for (idx first = 0; first < CO; first += NR)
        for (idx tap = 0; tap < KH * KW; tap++)
            for (idx ci = 0; ci < GROUP_CI; ci++)
                for (idx co = first; co < first + NR; co++)
                    *to++ = weight_at(weights, co, ci, tap / KW, tap % KW);
}

/* What output channel `channel` reads, where `input` is what channel 0 reads. */
INLINE total input_for(const operands *o, const element *input, idx channel) {
    element value = input[channel / GROUP_CO * GROUP_CI * INPUT_STEP];
#if INT8
    return value - o->input_zero;
#else
    (void)o;
    return value;
#endif
}

static void run_pixel(const operands *o, idx pixel, idx first) {
    const element *filters = (const element *)o->packed + first * KH * KW * GROUP_CI;
    corner at = corner_of(pixel);
    total sums[NV][LANES] = {{0}}, results[NR];
    for (idx ky = 0; ky < KH; ky++)
        for (idx kx = 0; kx < KW; kx++) {
            idx y = at.top + ky * DILATION_H, x = at.left + kx * DILATION_W;
            if (!is_inside(y, x))
                continue;
            for (idx ci = 0; ci < GROUP_CI; ci++) {
                const element *input = input_at(o, at.image, y, x, ci);
                const element *taps = filters + ((ky * KW + kx) * GROUP_CI + ci) * NR;
                for (int lane = 0; lane < LANES; lane++) {
#if ONE_GROUP
#pragma autotune unroll
                    for (int j = 0; j < NV; j++)
                        sums[j][lane] += input_for(o, input, first) * taps[j * LANES + lane];
#else
#pragma autotune unroll
                    for (int j = 0; j < NV; j++)
                        sums[j][lane] +=
                            input_for(o, input, first + j * LANES + lane) * taps[j * LANES + lane];
#endif
                }
            }
        }
    for (int lane = 0; lane < LANES; lane++) {
#pragma autotune unroll
        for (int j = 0; j < NV; j++)
            results[j * LANES + lane] = sums[j][lane];
    }
    channels these;
    start_channels(&these, o, first, NR);
    store(o, &these, results, pixel, NR);
}

NOINLINE void run_part(const void *shared, span pixels, span blocks, idx part) {
    (void)part;
#pragma autotune loops ORDER
    for (idx pixel = pixels.first; pixel < pixels.end; pixel++)
        for (idx block = blocks.first; block < blocks.end; block++)
            run_pixel(shared, pixel, block * NR);
}
