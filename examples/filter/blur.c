/* A box blur of a grey image, over 2 RADIUS + 1 pixels each way. The plain way adds up each window.
 * The tuned one keeps the sums of a strip's columns, and moves them down a row at a time.
 *
 *     autotune --template blur.c --shape H=720,W=1280
 *     autotune --template blur.c --shape H=720,W=1280 --input image=photo.npy
 */
#pragma autotune shape H = 1080, W = 1920, RADIUS = 3
#pragma autotune let SIDE = 2 * RADIUS + 1
#pragma autotune let OH = H - SIDE + 1
#pragma autotune let OW = W - SIDE + 1
#pragma autotune in uint8_t image[H][W]
#pragma autotune out uint8_t blurred[OH][OW]

/* Narrow sums fill a vector with twice as many pixels, where they cannot overflow. */
#pragma autotune knob SUM_BITS 16, 32 default 32
#pragma autotune require SUM_BITS == 32 || 255 * SIDE * SIDE < 1 << 16
#pragma autotune knob STRIP split(OW) default OW
#pragma autotune knob LANES 1..32 times 2 default 8
#pragma autotune require STRIP >= max(LANES, min(OW, 16))
#pragma autotune knob PARTS split(THREADS) runtime

#include "vector.h"

#if SUM_BITS == 16
typedef uint16_t sum;
#else
typedef uint32_t sum;
#endif
typedef sum sums __attribute__((vector_size(LANES * sizeof(sum)), aligned(1), may_alias));
typedef uint8_t pixels __attribute__((vector_size(LANES), aligned(1), may_alias));

void reference(const uint8_t *image, uint8_t *blurred) {
    for (long y = 0; y < OH; y++)
        for (long x = 0; x < OW; x++) {
            unsigned total = 0;
            for (long dy = 0; dy < SIDE; dy++)
                for (long dx = 0; dx < SIDE; dx++)
                    total += image[(y + dy) * W + x + dx];
            blurred[y * OW + x] = (uint8_t)(total / (SIDE * SIDE));
        }
}

static void blur_strip(const uint8_t *restrict image, uint8_t *restrict blurred, long rows) {
    sum columns[STRIP + SIDE - 1] = {0};
    for (long y = 0; y < SIDE - 1; y++)
        for (long x = 0; x < STRIP + SIDE - 1; x++)
            columns[x] += image[y * W + x];
    for (long y = 0; y < rows; y++) {
        for (long x = 0; x < STRIP + SIDE - 1; x++)
            columns[x] += image[(y + SIDE - 1) * W + x];
        for (long next = 0; next < STRIP; next += LANES) {
            long x = lesser(next, STRIP - LANES);
            sums total = {0};
            for (long dx = 0; dx < SIDE; dx++)
                total += *(const sums *)(columns + x + dx);
            *(pixels *)(blurred + y * OW + x) =
                __builtin_convertvector(total / (SIDE * SIDE), pixels);
        }
        for (long x = 0; x < STRIP + SIDE - 1; x++)
            columns[x] -= image[y * W + x];
    }
}

/* The last strip steps back to end with the row, as does a strip's last vector. */
void kernel(const uint8_t *image, uint8_t *blurred) {
#pragma omp parallel for num_threads(PARTS)
    for (long part = 0; part < PARTS; part++) {
        long top = OH * part / PARTS, rows = OH * (part + 1) / PARTS - top;
        for (long x = 0; x < OW; x += STRIP) {
            long left = lesser(x, OW - STRIP);
            blur_strip(image + top * W + left, blurred + top * OW + left, rows);
        }
    }
}
