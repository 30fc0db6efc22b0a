/* The code around the products of winograd_blocks.h: into the points, and back. A template includes
 * this after buffers.h, and defines `multiply_panels`. */
#pragma once

/* Sets a block's products for one column job or, in place, for several of one bundle. */
NOINLINE void multiply_panels(const cell *packed, const float *data, span tiles, span jobs,
                              float *products);

/* A patch that does not fit in the registers is faster with the loops over its rows and columns
 * kept, and compiles in half the time. */
#pragma autotune let PATCH_FITS = POINTS <= VECTOR_REGISTERS - 6

/* A narrow bundle touches one cache line in each pixel, which no hardware prefetcher follows. So
 * it asks for the lines of the bundles to come. */
INLINE void prefetch_later_bundle(const element *pixel) {
    if (!NCHW && BUNDLE_CI <= 16 && CI > 32)
        prefetch(pixel, 128);
}

/* Where a window's pixels are: at `start` in the input, or else in its turned copy. That place
 * holds the image from row `skipped` on. */
typedef struct {
    const float *turned;
    idx start, skipped;
} source;

#if SHARES_VECTORS
/* The depth from `first` on, at the pixel where phase 0 is. Each row of phases is one run. */
INLINE vec load_pixel(const operands *o, source s, idx y, idx x, idx first) {
    const uint32_t run = PHASES_W * CI;
    uvec depth = {0};
    UNROLL
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        depth[lane] = (uint32_t)(first + lane);
    ivec inside = (uint32_t)x + depth % run / CI < W;
    vec value = vec_splat(-0.0F);
    UNROLL
    for (idx py = 0; py < PHASES_H; py++) {
        idx row = y + py * DILATION_H;
        if ((size_t)row < H)
            value += vec_load_where(o->input, s.start + (row * W + x) * CI + first - py * run,
                                    inside & (depth / run == (uint32_t)py));
    }
    return value;
}
#else
INLINE vec load_pixel(const operands *o, source s, idx y, idx x, idx c) {
    if ((size_t)y >= H || (size_t)x >= W)
        return vec_splat(0);
    idx at = s.start + ((y - s.skipped) * W + x) * PITCH + c, lanes = lanes_from(c, BUNDLE_CI);
    if (NCHW)
        return vec_load_first(s.turned + at, lanes);
    prefetch_later_bundle(o->input + at);
    return load_input(o, at, lanes);
}
#endif

INLINE void store_pixel(const operands *o, idx at, vec value, idx lanes) {
    store_output(o, at, value, lanes);
    prefetch_later_bundle(o->output + at);
}

/* Transforms the window whose corner is at (top, left), for the channels of a bundle. A last vector
 * that is not full spills over, into what the next phase overwrites or zero weights meet. */
INLINE void transform_window(const operands *o, source s, idx top, idx left, cell_value *to) {
    for (idx c = 0; c < (SHARES_VECTORS ? DEPTH : BUNDLE_CI); c += VECTOR_LANES) {
        const idx size = sizeof(element);
        idx next = (top * W + left) * CI +
                   (c + VECTOR_LANES < BUNDLE_CI ? c + VECTOR_LANES : (idx)PATCH_W * STEP_W * CI);
        vec half[SIZE_W][SIZE_H];
        UNROLL_IF(PATCH_FITS)
        for (idx i = 0; i < SIZE_H; i++) {
            vec d[SIZE_W];
            UNROLL
            for (idx j = 0; j < SIZE_W; j++)
                d[j] = load_pixel(o, s, top + i * STEP_H, left + j * STEP_W, c);
            if (TRANSFORM_LEAD)
                prefetch_each(to + c, 4 * i * SIZE_W * POINT_FLOATS, (idx)4 * POINT_FLOATS, SIZE_W);
            transform_data(d, SIZE_W);
            UNROLL
            for (idx j = 0; j < SIZE_W; j++)
                half[j][i] = d[j];
        }
        UNROLL_IF(PATCH_FITS)
        for (idx j = 0; j < SIZE_W; j++) {
            if (TRANSFORM_LEAD && !NCHW && !SHARES_VECTORS)
                prefetch_each(o->input + s.start, size * (next + j * STEP_W * CI),
                              size * STEP_H * W * CI, SIZE_H);
            transform_data(half[j], SIZE_H);
            UNROLL
            for (idx i = 0; i < SIZE_H; i++)
                store_as_cell_values(to + (i * SIZE_W + j) * POINT_FLOATS * CELL_VALUES + c,
                                     half[j][i]);
        }
    }
}

NOINLINE void transform_patch(const operands *shared, const source *from, place p, float *data) {
    const operands o = *shared;
    const source s = *from;
    for (idx phase = 0; phase < (SHARES_VECTORS ? 1 : (idx)PHASES_H * PHASES_W); phase++) {
        idx top = p.y * STRIDE_H - PAD_TOP + phase / PHASES_W * DILATION_H;
        idx left = p.x * STRIDE_W - PAD_LEFT + phase % PHASES_W * DILATION_W;
        transform_window(&o, s, top, left, (cell_value *)(data + phase * BUNDLE_CELLS));
    }
}

/* How many of the patches from `patch` to `end` lie in the same row. */
INLINE idx run_length(idx patch, idx end) {
    return lesser(end - patch, PATCHES_W - (uint32_t)patch % PATCHES_W);
}

static void transform_input(const operands *o, span patches, idx bundle, float *data,
                            float *turned) {
    for (idx patch = patches.first, count; patch < patches.end; patch += count) {
        place p = patch_place((uint32_t)patch);
        count = run_length(patch, patches.end);
#if NCHW
        idx top = p.y * STRIDE_H - PAD_TOP, skipped = greater(top, 0);
        idx left = greater(p.x * STRIDE_W - PAD_LEFT, 0);
        idx right = lesser(
            patch_place((uint32_t)(patch + count - 1)).x * STRIDE_W - PAD_LEFT + WINDOW_W, W);
        idx rows = lesser(top + WINDOW_H, H) - skipped,
            together = right - left == W && GAP_H == 1 ? rows : 1;
        for (idx y = 0; y < rows && left < right; y += together)
            if ((skipped + y - top) % ROW_SPACING == 0 || together > 1)
                gather_pixels(o,
                              (region){p.image, (skipped + y) * W + left,
                                       (together - 1) * W + right - left, bundle * BUNDLE_CI,
                                       BUNDLE_CI},
                              turned + (y * W + left) * PITCH, PITCH, 0);
        source s = {turned, 0, skipped};
#else
        source s = {turned, p.image * H * W * CI + bundle * BUNDLE_CI, 0};
#endif
        for (idx i = 0; i < count; i++)
            transform_patch(o, &s, patch_place((uint32_t)(patch + i)),
                            data + (patch + i - patches.first) * DATA_FLOATS);
    }
}

NOINLINE void restore_patch(const operands *shared, const float *products, place p, idx bundle,
                            idx panel, float *turned) {
    const operands o = *shared;
    const idx size = sizeof(element);
    (void)turned;
    for (idx c = 0; c < (idx)panel_vectors(panel) * VECTOR_LANES; c += VECTOR_LANES) {
        idx lanes = lanes_from(panel * NR + c, BUNDLE_CO),
            channel = bundle * BUNDLE_CO + panel * NR + c;
        product_vec half[PATCH_H][SIZE_W];
        terms t = load_terms(&o, channel, lanes);
        UNROLL_IF(PATCH_FITS)
        for (idx j = 0; j < SIZE_W; j++) {
            product_vec m[SIZE_H];
            UNROLL
            for (idx i = 0; i < SIZE_H; i++)
                m[i] = (product_vec)vec_load(products + (i * SIZE_W + j) * POINT_PRODUCTS + c);
            if (TRANSFORM_LEAD && !NCHW && j < PATCH_W)
                prefetch_each(o.output + ((p.image * OH + p.y) * OW + p.x) * CO + channel,
                              size * j * GAP_W * CO, size * GAP_H * OW * CO, PATCH_H);
            transform_products(m, SIZE_H, PATCH_H);
            UNROLL
            for (idx i = 0; i < PATCH_H; i++)
                half[i][j] = m[i];
        }
        UNROLL_IF(PATCH_FITS)
        for (idx i = 0; i < PATCH_H; i++) {
            transform_products(half[i], SIZE_W, PATCH_W);
            UNROLL
            for (idx j = 0; j < PATCH_W; j++) {
                idx y = p.y + i * GAP_H, x = p.x + j * GAP_W;
                vec value = apply_terms(t, without_scale(half[i][j], SIZE_H, SIZE_W));
                if ((PATCHES_H * PATCH_H == OH || y < OH) && (PATCHES_W * PATCH_W == OW || x < OW))
#if NCHW
                    vec_store(turned + (i * OW + x) * NR + c, value);
#else
                    store_pixel(&o, ((p.image * OH + y) * OW + x) * CO + channel, value, lanes);
#endif
            }
        }
    }
}

static void transform_output(const operands *o, span patches, idx bundle, idx panel,
                             const float *products, float *turned) {
    for (idx patch = patches.first, count; patch < patches.end; patch += count) {
        count = run_length(patch, patches.end);
        for (idx i = 0; i < count; i++)
            restore_patch(o, products + (patch + i - patches.first) * PRODUCT_FLOATS,
                          patch_place((uint32_t)(patch + i)), bundle, panel, turned);
#if NCHW
        place p = patch_place((uint32_t)patch);
        idx width = lesser(count * PATCH_W, OW - p.x),
            rows = lesser(PATCH_H, (OH - p.y + GAP_H - 1) / GAP_H);
        idx together = width == OW && GAP_H == 1 ? rows : 1;
        for (idx i = 0; i < rows; i += together)
            scatter_pixels(o,
                           (region){p.image, (p.y + i * GAP_H) * OW + p.x, together * width,
                                    bundle * BUNDLE_CO + panel * NR,
                                    lesser(NR, BUNDLE_CO - panel * NR)},
                           turned + (i * OW + p.x) * NR, NR);
#endif
    }
}

static void run_block(const void *shared, span tiles, span jobs, idx part, int is_last) {
    (void)is_last;
    const operands *o = shared;
    float *workspace = o->workspace + part_offset(part);
    float *data = workspace + (IN_PLACE ? POINT_FLOATS : 0), *turned = workspace + BLOCK_FLOATS;
    float *products = workspace + (IN_PLACE ? 0 : BLOCK_TILES * MR * DATA_FLOATS);
    span patches = rows_of(tiles);
    for (idx job = jobs.first, count; job < jobs.end; job += count) {
        idx bundle = job / PANELS, panel = job % PANELS;
        count = IN_PLACE ? lesser(PANELS - panel, jobs.end - job) : 1;
        if (panel == 0 || job == jobs.first)
            transform_input(o, patches, bundle, data, turned);
        multiply_panels(o->packed, data, tiles, (span){job, job + count}, products);
        for (idx i = 0; i < count; i++)
            transform_output(o, patches, bundle, panel + i, products + i * NR, turned);
    }
}
