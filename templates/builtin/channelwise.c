/* Convolution with groups so small that several fit in a vector, depthwise among them. A bundle is
 * as many groups as do. Each step takes one input channel of every group in the bundle, spreads it
 * over that group's output lanes, and multiplies lane by lane. A tile of output pixels stays in
 * registers, so an input vector is loaded once for all the taps that meet it there.
 *
 * Quantised groups of whole cells take a cell at each step. Other quantised sums are formed in
 * floats: this short, they are exact. */
#pragma autotune task conv2d

#include "planes.h"

#pragma autotune let BUNDLE_GROUPS = min(GROUPS, VECTOR_LANES / max(GROUP_CI, GROUP_CO))
#pragma autotune require GROUPS > 1 && BUNDLE_GROUPS >= 1
#pragma autotune require !INT8 || KH * KW * GROUP_CI * 255 * 128 <= 1 << 24
#pragma autotune let BUNDLES = ceil_div(GROUPS, max(BUNDLE_GROUPS, 1))
#pragma autotune let BY_CELLS = CELL_VALUES == 4 && GROUP_CI % 4 == 0 && !NCHW
#pragma autotune let STEPS = BY_CELLS ? GROUP_CI / 4 : GROUP_CI

/* Spreading costs a shuffle for each input vector. With as many channels out as in, it is cheaper
 * to leave the inputs in their lanes, and to pass each sum on to the next lane of its group. */
#pragma autotune let ROTATES = HAS_AVX2 && !BY_CELLS && GROUP_CI == GROUP_CO && GROUP_CI > 1
#pragma autotune let SPREADS = !ROTATES && GROUP_CI * GROUP_CO > 1

/* Filters of cells end with the sum of each channel's weights, for the input's zero point. */
#pragma autotune let ROW_FLOATS = STEPS * KW * VECTOR_LANES
#pragma autotune let BUNDLE_FLOATS = KH * ROW_FLOATS + BY_CELLS * VECTOR_LANES

/* A tile is where a band of rows crosses a strip of columns. The code is unrolled over the input
 * columns that it reaches, and for a band of several rows, over the input rows too. */
#pragma autotune knob STRIP 1..min(OW, VECTOR_REGISTERS - 4) default 8
#pragma autotune knob BAND 1..min(OH, 4) default 2
#pragma autotune let SPAN = (STRIP - 1) * STRIDE_W + REACH_W
#pragma autotune let BAND_REACH = (BAND - 1) * STRIDE_H + REACH_H
#pragma autotune require BAND * STRIP <= VECTOR_REGISTERS - 4 && SPAN * KW <= 600 && SPAN <= 128
#pragma autotune require BAND == 1 || BAND * BAND_REACH * SPAN * KW <= 1200 && REACH_H > STRIDE_H
#pragma autotune let STRIPS = ceil_div(OW, STRIP)
#pragma autotune let BANDS = ceil_div(OH, BAND)

#pragma autotune let ROW_JOBS = N * BANDS
#pragma autotune let COLUMN_JOBS = BUNDLES
#include "pixel_team.h"

/* Large tensors and little work leave memory the limit, which is best read in order. */
#pragma autotune let STREAMS = !NCHW && KH * KW * STEPS <= 25 && \
    N * (H * W * CI + OH * OW * CO) * (INT8 ? 1 : 4) > 1000000

#pragma autotune knob BLOCK_ROWS split(OH) runtime default NCHW ? 256 / OW : 14
#pragma autotune let BLOCK_BANDS = ceil_div(BLOCK_ROWS, BAND)
#if NCHW
#pragma autotune let INPUT_FLOATS = min(H, (BLOCK_BANDS * BAND - 1) * STRIDE_H + REACH_H) * W * VECTOR_LANES
#pragma autotune feature PART_FLOATS = INPUT_FLOATS + BLOCK_BANDS * BAND * OW * VECTOR_LANES
#else
#pragma autotune knob BLOCK_BUNDLES split(BUNDLES) runtime default STREAMS ? BUNDLES : 6
#pragma autotune knob ORDER order(band, strip) runtime default KH * KW > 9 ? "strip,band" : "band,strip"
#pragma autotune let PART_FLOATS = 0

/* Whether to ask for the output of the next strip (1) or band (2), and for that band's input. */
#pragma autotune knob OUTPUT_LEAD 0..2 runtime default STREAMS
#pragma autotune knob INPUT_LEAD 0..1 runtime
#endif

#pragma autotune let INPUT_ROWS = BAND > 1 ? BAND_REACH : KH
#pragma autotune feature TILE_LOADS = INPUT_ROWS * SPAN
#pragma autotune let STEP_OPERATIONS = BAND * STRIP * (KH * KW + ROTATES) + \
    TILE_LOADS * (INT8 + SPREADS / 2.0) + 2 * INPUT_ROWS * (STRIPS > 1)
#pragma autotune let SPILLS = BAND * STRIP + min(BAND, 2) * KW + 2 > VECTOR_REGISTERS
#pragma autotune let STEP_CYCLES = (SPILLS ? 0.75 : 0.5) * \
    max(STEP_OPERATIONS, TILE_LOADS + BAND * KH * KW, 8 * INPUT_ROWS * KW)

/* A wide tile jumps from pixel to pixel, over the other bundles' channels. */
#pragma autotune let WAIT_CYCLES = TILE_LOADS + BAND * STRIP * SPAN * BUNDLES / (2.0 * BUNDLES + 10)
#pragma autotune let TILE_CYCLES = 12 + BAND * STRIP * (1 + 3 * INT8) + 2 * INPUT_ROWS + \
    STEPS * STEP_CYCLES + STREAMS * WAIT_CYCLES
#pragma autotune estimate PIXEL_TEAM_CYCLES + N * BUNDLES * ROW_SHARE * COLUMN_SHARE *                   \
    (BANDS * STRIPS * TILE_CYCLES + ceil_div(BANDS, BLOCK_BANDS) * TURN_CYCLES *                         \
        (PART_FLOATS / VECTOR_LANES + 32) * (PART_FLOATS > 10000 ? 1.5 : 1))

#pragma autotune let PACKED_BYTES = 4 * BUNDLES * BUNDLE_FLOATS
#include "buffers.h"

INLINE idx groups_in(idx bundle) {
    return GROUPS % BUNDLE_GROUPS && bundle + 1 == BUNDLES ? GROUPS % BUNDLE_GROUPS : BUNDLE_GROUPS;
}

INLINE idx lane_after(idx lane, idx count) {
    return lane / GROUP_CO * GROUP_CO + (lane + count) % GROUP_CO;
}

#if BY_CELLS
typedef ivec step_vec;

INLINE void pack_step(const element *weights, idx co, idx count, idx step, idx ky, idx kx,
                      float *to, cell *sums) {
    for (idx i = 0; i < (idx)4 * VECTOR_LANES; i++) {
        int8_t weight =
            i / 4 < count ? weight_at(weights, co + i / 4, 4 * step + i % 4, ky, kx) : 0;
        ((int8_t *)to)[i] = weight;
        sums[i / 4] = (step || ky || kx || i % 4 ? sums[i / 4] : 0) + weight;
    }
}

INLINE step_vec add_product(step_vec sums, step_vec input, const float *filters) {
    return multiply_add(sums, input, (const cell *)filters);
}

INLINE step_vec padding(const operands *o) {
    return (int32_t)((uint8_t)(o->input_zero + INPUT_SHIFT) * 0x01010101U) + (ivec){0};
}
#else
typedef vec step_vec;

INLINE void pack_step(const element *weights, idx co, idx count, idx step, idx ky, idx kx,
                      float *to, const cell *sums) {
    (void)sums;
    vec_store(to, load_tap(weights, co, count, step, ky, kx));
    for (idx lane = 0; ROTATES && lane < count; lane++)
        to[lane] = weight_at(weights, co + lane_after(lane, step + 1), lane % GROUP_CI, ky, kx);
}

INLINE step_vec add_product(step_vec sums, step_vec input, const float *filters) {
    return sums + input * vec_load(filters);
}

INLINE step_vec padding(const operands *o) {
    (void)o;
    return vec_splat(0);
}
#endif

/* [bundle][ky][step][kx][the bundle's output channels] */
void pack(const element *weights, void *packed) {
    for (idx bundle = 0; bundle < BUNDLES; bundle++) {
        float *to = (float *)packed + bundle * BUNDLE_FLOATS;
        for (idx i = 0; i < (idx)KH * STEPS * KW; i++)
            pack_step(weights, bundle * BUNDLE_GROUPS * GROUP_CO, groups_in(bundle) * GROUP_CO,
                      i / KW % STEPS, i / KW / STEPS, i % KW, to + i * VECTOR_LANES,
                      (cell *)(to + (idx)KH * ROW_FLOATS));
    }
}

#include "channelwise_tile.h"

#if NCHW
static void run_block(const operands *o, idx image, span bands, span bundles, idx part) {
    span rows = {bands.first * BAND, lesser(bands.end * BAND, OH)};
    idx first = greater(rows.first * STRIDE_H - PAD_TOP, 0);
    idx end = lesser((bands.end * BAND - 1) * STRIDE_H - PAD_TOP + REACH_H, H);
    float *input = o->workspace + part_offset(part);
    const block b = {image, rows.first, first, input, input + INPUT_FLOATS};
    for (idx bundle = bundles.first; bundle < bundles.end; bundle++) {
        idx group = bundle * BUNDLE_GROUPS, groups = groups_in(bundle);
        gather_pixels(
            o, (region){image, first * W, (end - first) * W, group * GROUP_CI, groups * GROUP_CI},
            b.input, VECTOR_LANES, 0);
        for (idx band = bands.first; band < bands.end; band++)
            for (idx strip = 0; strip < STRIPS; strip++)
                run_tile(o, &b, band, strip, bundle, groups);
        scatter_pixels(o,
                       (region){image, rows.first * OW, (rows.end - rows.first) * OW,
                                group * GROUP_CO, groups * GROUP_CO},
                       b.output, VECTOR_LANES);
    }
}
#else
NOINLINE void run_bundles(const operands *shared, idx image, idx band, idx strip, span bundles) {
    const operands o = *shared;
    const block b = {image, 0, 0, NULL, NULL};
    idx whole = lesser(bundles.end, GROUPS / BUNDLE_GROUPS);
    NO_UNROLL
    for (idx bundle = bundles.first; bundle < whole; bundle++)
        run_tile(&o, &b, band, strip, bundle, BUNDLE_GROUPS);
    if (GROUPS % BUNDLE_GROUPS && whole < bundles.end)
        run_tile(&o, &b, band, strip, BUNDLES - 1, GROUPS % BUNDLE_GROUPS);
}

static void run_block(const operands *o, idx image, span bands, span bundles, idx part) {
    (void)part;
    for (idx first = bundles.first; first < bundles.end; first += BLOCK_BUNDLES) {
        span some = {first, lesser(first + BLOCK_BUNDLES, bundles.end)};
#pragma autotune loops ORDER
        for (idx strip = 0; strip < STRIPS; strip++)
            for (idx band = bands.first; band < bands.end; band++)
                run_bundles(o, image, band, strip, some);
    }
}
#endif

NOINLINE void run_part(const void *operands, span bands, span bundles, idx part) {
    for (idx job = bands.first, count; job < bands.end; job += count) {
        idx band = job % BANDS;
        count = lesser(lesser(BLOCK_BANDS, BANDS - band), bands.end - job);
        run_block(operands, job / BANDS, (span){band, band + count}, bundles, part);
    }
}
