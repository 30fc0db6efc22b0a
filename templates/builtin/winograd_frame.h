/* The code around the products of winograd_blocks.h: into the points, and back. A template includes
 * this after buffers.h, and defines `multiply_panel`. */
#pragma once

/* Sets a block's products for one column job. */
NOINLINE void multiply_panel(const cell *packed, const float *data, span tiles, idx job,
                             float *products);

/* For a loop over the rows or columns of a patch. One that does not fit in the registers is faster
 * with the loop kept, and compiles in half the time. */
#if POINTS <= VECTOR_REGISTERS - 6
#define EACH_LINE UNROLL
#else
#define EACH_LINE NO_UNROLL
#endif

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

INLINE vec load_pixel(const operands *o, source s, idx y, idx x, idx c) {
    idx at = s.start + ((y - s.skipped) * W + x) * PITCH + c, lanes = lanes_from(c, BUNDLE_CI);
    if (NCHW)
        return vec_load_first(s.turned + at, lanes);
    prefetch_later_bundle(o->input + at);
    return load_input(o, at, lanes);
}

INLINE void store_pixel(const operands *o, idx at, vec value, idx lanes) {
    store_output(o, at, value, lanes);
    prefetch_later_bundle(o->output + at);
}

/* Transforms the window whose corner is at (top, left), for the channels of a bundle. A last vector
 * that is not full spills over, into what the next phase overwrites or zero weights meet. */
INLINE void transform_window(const operands *o, source s, idx top, idx left, cell_value *to) {
    for (idx c = 0; c < BUNDLE_CI; c += VECTOR_LANES) {
        vec half[SIZE_W][SIZE_H];
        EACH_LINE
        for (idx i = 0; i < SIZE_H; i++) {
            vec d[SIZE_W];
            idx y = top + i * STEP_H;
            UNROLL
            for (idx j = 0; j < SIZE_W; j++) {
                idx x = left + j * STEP_W;
                d[j] = (size_t)y >= H || (size_t)x >= W ? vec_splat(0) : load_pixel(o, s, y, x, c);
            }
            transform_data(d, SIZE_W);
            UNROLL
            for (idx j = 0; j < SIZE_W; j++)
                half[j][i] = d[j];
        }
        EACH_LINE
        for (idx j = 0; j < SIZE_W; j++) {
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
    for (idx phase = 0; phase < (idx)PHASES_H * PHASES_W; phase++) {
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
    (void)turned;
    for (idx c = 0; c < (idx)panel_vectors(panel) * VECTOR_LANES; c += VECTOR_LANES) {
        idx lanes = lanes_from(panel * NR + c, BUNDLE_CO),
            channel = bundle * BUNDLE_CO + panel * NR + c;
        product_vec half[PATCH_H][SIZE_W];
        terms t = load_terms(&o, channel, lanes);
        EACH_LINE
        for (idx j = 0; j < SIZE_W; j++) {
            product_vec m[SIZE_H];
            UNROLL
            for (idx i = 0; i < SIZE_H; i++)
                m[i] = (product_vec)vec_load(products + (i * SIZE_W + j) * NR + c);
            transform_products(m, SIZE_H, PATCH_H);
            UNROLL
            for (idx i = 0; i < PATCH_H; i++)
                half[i][j] = m[i];
        }
        EACH_LINE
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

static void run_block(const operands *o, span tiles, span jobs, float *data) {
    float *products = data + BLOCK_TILES * MR * DATA_FLOATS, *turned = data + BLOCK_FLOATS;
    span patches = {tiles.first * MR, lesser(tiles.end * MR, ROWS)};
    for (idx job = jobs.first; job < jobs.end; job++) {
        idx bundle = job / PANELS, panel = job % PANELS;
        if (panel == 0 || job == jobs.first)
            transform_input(o, patches, bundle, data, turned);
        multiply_panel(o->packed, data, tiles, job, products);
        transform_output(o, patches, bundle, panel, products, turned);
    }
}

NOINLINE void run_part(const void *shared, span tiles, span jobs, idx part) {
    const operands *o = shared;
    idx count = tiles.end - tiles.first, blocks = (count + BLOCK_TILES - 1) / BLOCK_TILES;
    for (idx block = 0; block < blocks; block++) {
        span s = share(count, blocks, block);
        run_block(o, (span){tiles.first + s.first, tiles.first + s.end}, jobs,
                  o->workspace + part_offset(part));
    }
}
