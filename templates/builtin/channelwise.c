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

/* Unrolled steps tempt compilers into spilling, but some targets can only shuffle by constants. */
#if HAS_AVX2
#define EACH_STEP NO_UNROLL
#else
#define EACH_STEP UNROLL
#endif

INLINE step_vec spread(step_vec input, int step) {
    if (!SPREADS)
        return input;
    ivec sources = {0};
    UNROLL
    for (int lane = 0; lane < BUNDLE_GROUPS * GROUP_CO; lane++)
        sources[lane] = lane / GROUP_CO * STEPS;
    return (step_vec)vec_shuffle((vec)input, sources + step);
}

INLINE void rotate(step_vec sums[BAND * STRIP]) {
    ivec sources = {0};
    UNROLL
    for (int lane = 0; lane < BUNDLE_GROUPS * GROUP_CO; lane++)
        sources[lane] = (int32_t)lane_after(lane, 1);
    UNROLL
    for (int n = 0; n < BAND * STRIP; n++)
        sums[n] = (step_vec)vec_shuffle((vec)sums[n], sources);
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

/* Adds the input pixel `down` rows and `right` columns into a tile's reach to each sum that it
 * meets. `filters` are one step's. */
INLINE void add_pixel(step_vec sums[BAND * STRIP], step_vec input, const float *filters, idx down,
                      idx right) {
    UNROLL
    for (int n = 0; n < BAND * KW; n++) {
        idx kx = n % KW, dy = down - (idx)(n / KW) * STRIDE_H, dx = right - kx * DILATION_W;
        idx sum = (idx)(n / KW) * STRIP + dx / STRIDE_W;
        if ((BAND == 1 || (dy >= 0 && dy < REACH_H && dy % DILATION_H == 0)) && dx >= 0 &&
            dx % STRIDE_W == 0 && dx / STRIDE_W < STRIP)
            sums[sum] = add_product(sums[sum], input,
                                    filters + dy / DILATION_H * ROW_FLOATS + kx * VECTOR_LANES);
    }
}

/* The input that a tile reaches, from its corner on. */
typedef struct {
    idx top, left, bundle, groups;
} window;

/* How far down a window its n-th row is. */
INLINE idx row_offset(idx n) {
    return BAND > 1 ? n : n * DILATION_H;
}

INLINE int has_row(const window *w, idx down) {
    return (BAND > 1 && down >= PAD_TOP &&
            (idx)(BANDS - 1) * BAND * STRIDE_H - PAD_TOP + down < H) ||
           (size_t)(w->top + down) < H;
}

/* Only a window's ends can lie in the padding. */
INLINE int lacks_column(const window *w, int column) {
    return (column < PAD_LEFT && w->left + column < 0) ||
           ((idx)(OW - STRIP) * STRIDE_W - PAD_LEFT + column >= W && w->left + column >= W);
}

/* Padding is masked, since branches would break up the code. */
INLINE step_vec window_pixel(const operands *o, const block *b, const window *w, idx down,
                             int column) {
    idx row = row_start(b, w->top + down, w->bundle), first = row + w->left * PITCH;
    int outside = lacks_column(w, column);
    return (step_vec)vec_select(
        (ivec){0} - outside, (vec)padding(o),
        (vec)load_pixel(o, b, outside ? row : first + (idx)column * PITCH, w->groups));
}

INLINE void add_row(step_vec sums[BAND * STRIP], const operands *o, const block *b, const window *w,
                    idx n, int step, int is_padding) {
    const float *filters =
        (const float *)o->packed + w->bundle * BUNDLE_FLOATS + (idx)step * KW * VECTOR_LANES;
    FORGET_LOADS();
    UNROLL
    for (int column = 0; column < SPAN; column++) {
        if (!BY_CELLS && STRIPS == 1 && lacks_column(w, column))
            continue;
        step_vec input = padding(o);
        if (!is_padding)
            input = spread(window_pixel(o, b, w, row_offset(n), column), step);
        add_pixel(sums, input, filters, row_offset(n), column);
    }
}

#if !NCHW
/* For the tiles after the one with this window, whose output starts `at` there. */
INLINE void prefetch_next(const operands *o, const block *b, const window *w, idx at) {
    const idx size = sizeof(element);
    idx input = row_start(b, w->top + BAND_REACH, w->bundle) + (w->left + PAD_LEFT) * CI;
    idx output = at + (idx)(OUTPUT_LEAD == 1 ? STRIP : BAND * OW) * CO;
    if (OUTPUT_LEAD) {
        UNROLL
        for (int n = 0; n < BAND * STRIP; n++)
            prefetch_near(o->output, size * (output + ((idx)(n / STRIP) * OW + n % STRIP) * CO));
    }
    for (idx down = 0; down < (idx)INPUT_LEAD * BAND * STRIDE_H; down++) {
        UNROLL
        for (int right = 0; right < STRIP * STRIDE_W; right++)
            prefetch(o->input, size * (input + (down * W + right) * CI));
    }
}
#endif

#if BAND > 1
#define EACH_ROW UNROLL
#else
#define EACH_ROW NO_UNROLL
#endif

INLINE void add_step(step_vec sums[BAND * STRIP], const operands *o, const block *b,
                     const window *w, int step) {
    EACH_ROW
    for (idx n = 0; n < INPUT_ROWS; n++) {
        if (has_row(w, row_offset(n)))
            add_row(sums, o, b, w, n, step, 0);
        else if (BY_CELLS)
            add_row(sums, o, b, w, n, step, 1);
        UNROLL
        for (int i = 0; i < BAND * STRIP; i++)
            if (BAND > 1 && n >= (idx)(i / STRIP) * STRIDE_H)
                SETTLE(sums[i]);
    }
}

/* The last strip steps back to end with the row, and computes a few pixels again. The last band
 * cannot, since the one before may be another thread's, so it drops the rows past the end. */
INLINE void run_tile(const operands *o, const block *b, idx band, idx strip, idx bundle,
                     idx groups) {
    idx x = STRIPS > 1 ? lesser(strip * STRIP, OW - STRIP) : 0, y = band * BAND;
    idx channel = bundle * BUNDLE_GROUPS * GROUP_CO;
    step_vec sums[BAND * STRIP];
    const window w = {y * STRIDE_H - PAD_TOP, x * STRIDE_W - PAD_LEFT, bundle, groups};
    UNROLL
    for (int n = 0; n < BAND * STRIP; n++)
        sums[n] = (step_vec){0};
    EACH_STEP
    for (int step = 0; step < STEPS; step++) {
        if (ROTATES && step)
            rotate(sums);
        add_step(sums, o, b, &w, step);
    }
    terms t = load_terms(o, channel, groups * GROUP_CO);
#if BY_CELLS
    t = without_input_zero(o, t,
                           (const cell *)o->packed + (bundle + 1) * BUNDLE_FLOATS - VECTOR_LANES);
#endif
    idx at = NCHW ? ((y - b->first_y) * OW + x) * VECTOR_LANES
                  : ((b->image * OH + y) * OW + x) * CO + channel;
    UNROLL
    for (int n = 0; n < BAND * STRIP; n++) {
        idx pixel = (idx)(n / STRIP) * OW + n % STRIP;
        vec value = apply_terms(t, __builtin_convertvector(sums[n], sum_vec));
#if NCHW
        vec_store(b->output + at + pixel * VECTOR_LANES, value);
#else
        if (n / STRIP <= (OH - 1) % BAND || band + 1 < BANDS)
            store_output(o, at + pixel * CO, value, groups * GROUP_CO);
#endif
    }
#if !NCHW
    prefetch_next(o, b, &w, at);
#endif
}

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
