/* One tile of channelwise.c: its loads, its sums and its stores. */
#pragma once

/* Unrolled steps tempt compilers into spilling, but some targets can only shuffle by constants. */
#pragma autotune let UNROLLS_STEPS = !HAS_AVX2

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
        for (idx down = 0; down < BAND; down++)
            prefetch_each(o->output, size * (output + down * OW * CO), size * CO, STRIP);
    }
    for (idx down = 0; down < (idx)INPUT_LEAD * BAND * STRIDE_H; down++) {
        UNROLL
        for (int right = 0; right < STRIP * STRIDE_W; right++)
            prefetch(o->input, size * (input + (down * W + right) * CI));
    }
}
#endif

#pragma autotune let UNROLLS_ROWS = BAND > 1

INLINE void add_step(step_vec sums[BAND * STRIP], const operands *o, const block *b,
                     const window *w, int step) {
    UNROLL_IF(UNROLLS_ROWS)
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
    UNROLL_IF(UNROLLS_STEPS)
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
