/* Convolution with groups so small that several fit in a vector, depthwise among them. A bundle is
 * as many groups as do. Each step takes one input channel of every group in the bundle, spreads it
 * over that group's output lanes, and multiplies lane by lane. A strip of output pixels stays in
 * registers, so an input vector is loaded once for all the taps of a filter row that meet it.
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

/* Filters of cells end with the sum of each channel's weights, for the input's zero point. */
#pragma autotune let ROW_FLOATS = STEPS * KW * VECTOR_LANES
#pragma autotune let BUNDLE_FLOATS = KH * ROW_FLOATS + BY_CELLS * VECTOR_LANES

/* The strip's pixels, and the input columns that they reach. The code is unrolled over those. */
#pragma autotune knob STRIP 1..min(OW, VECTOR_REGISTERS - 4) default 8
#pragma autotune let SPAN = (STRIP - 1) * STRIDE_W + REACH_W
#pragma autotune require SPAN * KW <= 600 && SPAN <= 128
#pragma autotune let STRIPS = ceil_div(OW, STRIP)

#pragma autotune let ROW_JOBS = N * OH
#pragma autotune let COLUMN_JOBS = BUNDLES
#include "pixel_team.h"

#pragma autotune knob BLOCK_ROWS split(OH) runtime default NCHW ? 256 / OW : 14
#if NCHW
#pragma autotune let INPUT_FLOATS = min(H, (BLOCK_ROWS - 1) * STRIDE_H + REACH_H) * W * VECTOR_LANES
#pragma autotune feature PART_FLOATS = INPUT_FLOATS + BLOCK_ROWS * OW * VECTOR_LANES
#else
/* Small filters leave memory the limit, which is best read in order. Larger ones are worth keeping.
 */
#pragma autotune knob ORDER order(y, strip, bundle) runtime default KH * KW > 9 ? "strip,bundle,y" : "y,strip,bundle"
#pragma autotune let PART_FLOATS = 0

/* Whether to ask for the next row: 1 for its input, 2 for its output, 3 for both. */
#pragma autotune knob PREFETCH 0..3 default N * H * W * CI > 100000
#endif

#pragma autotune let STRIP_CYCLES = 12 + STRIP * (1 + 3 * INT8) + KH * (2 + STEPS / 2.0 *       \
    max(STRIP * KW + SPAN * (INT8 + (GROUP_CO > 1) / 2.0), SPAN + KW, 8 * KW) *                    \
    (STRIP + KW + 2 > VECTOR_REGISTERS ? 1.5 : 1))
#pragma autotune estimate PIXEL_TEAM_CYCLES + N * BUNDLES * ROW_SHARE * COLUMN_SHARE *                   \
    (OH * STRIPS * STRIP_CYCLES + ceil_div(OH, BLOCK_ROWS) * TURN_CYCLES *                         \
        (PART_FLOATS / VECTOR_LANES + 32) * (PART_FLOATS > 10000 ? 1.5 : 1))

#pragma autotune let PACKED_BYTES = 4 * BUNDLES * BUNDLE_FLOATS
#include "buffers.h"

INLINE idx groups_in(idx bundle) {
    return GROUPS % BUNDLE_GROUPS && bundle + 1 == BUNDLES ? GROUPS % BUNDLE_GROUPS : BUNDLE_GROUPS;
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

/* Unrolled steps tempt compilers into spilling, but some targets can only shuffle by constants. */
#if HAS_AVX2
#define EACH_STEP NO_UNROLL
#else
#define EACH_STEP UNROLL
#endif

INLINE step_vec spread(step_vec input, int step) {
    if (GROUP_CI * GROUP_CO == 1)
        return input;
    ivec sources = {0};
    UNROLL
    for (int lane = 0; lane < BUNDLE_GROUPS * GROUP_CO; lane++)
        sources[lane] = lane / GROUP_CO * STEPS;
    return (step_vec)vec_shuffle((vec)input, sources + step);
}

/* Output rows of one image; for NCHW, with the turned copies of one bundle of them. */
typedef struct {
    idx image, first_y, first_input_y;
    float *input, *output;
} block;

#pragma autotune let PITCH = NCHW ? VECTOR_LANES : CI

INLINE idx row_start(const block *b, idx y, idx bundle) {
    return NCHW ? (y - b->first_input_y) * W * PITCH
                : (b->image * H + y) * W * PITCH + bundle * BUNDLE_GROUPS * GROUP_CI;
}

INLINE step_vec load_pixel(const operands *o, const block *b, idx at, idx groups) {
    (void)o, (void)b, (void)groups;
#if NCHW
    return vec_load(b->input + at);
#elif BY_CELLS
    return load_input_cells(o, at, groups * STEPS);
#else
    return load_input(o, at, groups * GROUP_CI);
#endif
}

/* The input row that starts at `row` against one row of the filters. Only the strip's ends can lie
 * in the padding. They are masked, since branches there would break up the code. */
INLINE void add_row(step_vec sums[STRIP], const operands *o, const block *b, idx row, idx left,
                    idx groups, const float *filters, int is_padding) {
    idx first = row + left * PITCH;
    EACH_STEP
    for (int step = 0; step < STEPS; step++) {
        FORGET_LOADS();
        UNROLL
        for (int column = 0; column < SPAN; column++) {
            int outside =
                (column < PAD_LEFT && left + column < 0) ||
                ((idx)(OW - STRIP) * STRIDE_W - PAD_LEFT + column >= W && left + column >= W);
            if (!BY_CELLS && STRIPS == 1 && outside)
                continue;
            step_vec input = padding(o);
            if (!is_padding)
                input = (step_vec)vec_select(
                    (ivec){0} - outside, (vec)input,
                    (vec)spread(
                        load_pixel(o, b, outside ? row : first + (idx)column * PITCH, groups),
                        step));
            UNROLL
            for (int kx = 0; kx < KW; kx++) {
                idx offset = column - (idx)kx * DILATION_W;
                if (offset >= 0 && offset % STRIDE_W == 0 && offset / STRIDE_W < STRIP)
                    sums[offset / STRIDE_W] =
                        add_product(sums[offset / STRIDE_W], input,
                                    filters + (idx)(step * KW + kx) * VECTOR_LANES);
            }
        }
    }
}

#if !NCHW
/* What the pixel under a strip's pixel `i` adds to the input read so far, and where it goes. */
INLINE void prefetch_below(const operands *o, idx input, idx output, idx i) {
    const idx size = sizeof(element);
    UNROLL
    for (idx j = 0; j < (PREFETCH & 1 ? (idx)STRIDE_H * STRIDE_W : 0); j++)
        prefetch(o->input,
                 size * input + size * (j / STRIDE_W * W + i * STRIDE_W + j % STRIDE_W) * CI);
    if (PREFETCH & 2)
        prefetch(o->output + output, size * (OW + i) * CO);
}
#endif

/* The last strip steps back to end with the row, and computes a few pixels again. */
INLINE void run_strip(const operands *o, const block *b, idx y, idx strip, idx bundle, idx groups) {
    idx x = STRIPS > 1 ? lesser(strip * STRIP, OW - STRIP) : 0,
        channel = bundle * BUNDLE_GROUPS * GROUP_CO;
    const float *filters = (const float *)o->packed + bundle * BUNDLE_FLOATS;
    step_vec sums[STRIP];
    UNROLL
    for (int i = 0; i < STRIP; i++)
        sums[i] = (step_vec){0};
    NO_UNROLL
    for (idx ky = 0; ky < KH; ky++, filters += ROW_FLOATS) {
        idx row = y * STRIDE_H - PAD_TOP + ky * DILATION_H;
        if ((size_t)row < H)
            add_row(sums, o, b, row_start(b, row, bundle), x * STRIDE_W - PAD_LEFT, groups, filters,
                    0);
        else if (BY_CELLS)
            add_row(sums, o, b, 0, 0, groups, filters, 1);
    }
    terms t = load_terms(o, channel, groups * GROUP_CO);
#if BY_CELLS
    t = without_input_zero(o, t, (const cell *)filters);
#endif
    idx at = NCHW ? ((y - b->first_y) * OW + x) * VECTOR_LANES
                  : ((b->image * OH + y) * OW + x) * CO + channel;
    UNROLL
    for (idx i = 0; i < STRIP; i++) {
        vec value = apply_terms(t, __builtin_convertvector(sums[i], sum_vec));
#if NCHW
        vec_store(b->output + at + i * VECTOR_LANES, value);
#else
        store_output(o, at + i * CO, value, groups * GROUP_CO);
        prefetch_below(
            o, row_start(b, y * STRIDE_H - PAD_TOP + REACH_H, bundle) + x * STRIDE_W * CI, at, i);
#endif
    }
}

#if NCHW
static void run_block(const operands *o, idx image, span rows, span bundles, idx part) {
    idx first = greater(rows.first * STRIDE_H - PAD_TOP, 0);
    idx end = lesser((rows.end - 1) * STRIDE_H - PAD_TOP + REACH_H, H);
    float *input = o->workspace + part_offset(part);
    const block b = {image, rows.first, first, input, input + INPUT_FLOATS};
    for (idx bundle = bundles.first; bundle < bundles.end; bundle++) {
        idx group = bundle * BUNDLE_GROUPS, groups = groups_in(bundle);
        gather_pixels(
            o, (region){image, first * W, (end - first) * W, group * GROUP_CI, groups * GROUP_CI},
            b.input, VECTOR_LANES, 0);
        for (idx y = rows.first; y < rows.end; y++)
            for (idx strip = 0; strip < STRIPS; strip++)
                run_strip(o, &b, y, strip, bundle, groups);
        scatter_pixels(o,
                       (region){image, rows.first * OW, (rows.end - rows.first) * OW,
                                group * GROUP_CO, groups * GROUP_CO},
                       b.output, VECTOR_LANES);
    }
}
#else
NOINLINE void run_bundle(const operands *shared, idx image, idx y, idx strip, idx bundle) {
    const operands o = *shared;
    const block b = {image, 0, 0, NULL, NULL};
    if (groups_in(bundle) == BUNDLE_GROUPS)
        run_strip(&o, &b, y, strip, bundle, BUNDLE_GROUPS);
    else
        run_strip(&o, &b, y, strip, bundle, GROUPS % BUNDLE_GROUPS);
}

static void run_block(const operands *o, idx image, span rows, span bundles, idx part) {
    (void)part;
#pragma autotune loops ORDER
    for (idx strip = 0; strip < STRIPS; strip++)
        for (idx bundle = bundles.first; bundle < bundles.end; bundle++)
            for (idx y = rows.first; y < rows.end; y++)
                run_bundle(o, image, y, strip, bundle);
}
#endif

NOINLINE void run_part(const void *operands, span rows, span bundles, idx part) {
    for (idx row = rows.first, count; row < rows.end; row += count) {
        idx y = row % OH;
        count = lesser(lesser(BLOCK_ROWS, OH - y), rows.end - row);
        run_block(operands, row / OH, (span){y, y + count}, bundles, part);
    }
}
