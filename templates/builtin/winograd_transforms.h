/* The transforms of winograd_points.h, in place on a template's `vec` of channels. They are meant
 * for constant sizes. M(x) is x or 1 times the product of (x^2 - a^2), so the two points of a pair
 * share their even and odd halves.
 *
 * Whole numbers cannot be divided by M'(p). Their products are instead multiplied by a scale over
 * |M'(p)|, modulo 2^32. The scale's odd factor has an inverse there, and the rest is a shift. */
#pragma once

#include "winograd_points.h"

/* Opens a function. Of a + b * c and a - b * c, clang would else make three instructions. */
#if IS_CUDA || IS_OPENCL
#define FUSE_AS_WRITTEN
#else
#if defined(__clang__)
#define FUSE_AS_WRITTEN _Pragma("clang fp contract(on)")
#else
#define FUSE_AS_WRITTEN
#endif
#endif

#if INT8
typedef uvec product_vec;
typedef uint32_t factor;
#else
typedef vec product_vec;
typedef float factor;
#endif

/* What the products at a point are multiplied by. The last pair's slope is a multiple of all, and
 * is the scale. */
INLINE factor point_weight(int size, int index) {
#if INT8
    if (size > 1)
        return (factor)__builtin_fabs(slope(size, (size - 3) / 2 * 2) / slope(size, index));
#endif
    (void)size, (void)index;
    return 1;
}

INLINE float pair_square(int size, int pair) {
    return pair_points[size][pair] * pair_points[size][pair];
}

/* d becomes D. Multiplying a polynomial by (x^2 - a^2) turns d[k] into d[k + 2] - a^2 d[k]. */
INLINE void transform_data(vec d[], int size) {
    FUSE_AS_WRITTEN
    const int pairs = (size - 1) / 2, zero = (size - 1) % 2;
    vec result[MAX_SIZE];
    UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        vec e[MAX_SIZE];
        UNROLL
        for (int k = 0; k < size; k++)
            e[k] = d[k];
        UNROLL
        for (int other = 0; other < pairs - 1; other++) {
            UNROLL
            for (int k = 0; k < size - 2; k++)
                e[k] = e[k + 2] - pair_square(size, other + (other >= pair)) * e[k];
        }
        result[2 * pair] = e[zero + 1] + pair_points[size][pair] * e[zero];
        result[2 * pair + 1] = e[zero + 1] - pair_points[size][pair] * e[zero];
        if (pair == 0 && zero)
            result[size - 2] = e[2] - pair_square(size, pair) * e[0];
        if (pair == 0)
            result[size - 1] = e[zero + 2] - pair_square(size, pair) * e[zero];
    }
    UNROLL
    for (int k = 0; k < size; k++)
        d[k] = pairs ? result[k] : d[k];
}

/* The products at the points become the first `outputs` of m. */
INLINE void transform_products(product_vec m[], int size, int outputs) {
    const int pairs = (size - 1) / 2, zero = (size - 1) % 2;
    const product_vec nothing = {0};
    product_vec y[MAX_SIZE];
    UNROLL
    for (int j = 0; j < outputs; j++)
        y[j] = -nothing;
    if (zero)
        y[0] += point_weight(size, size - 2) * m[size - 2];
    y[outputs - 1] += point_weight(size, size - 1) * m[size - 1];
    UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        product_vec halves[2] = {m[2 * pair] + m[2 * pair + 1], m[2 * pair] - m[2 * pair + 1]};
        factor power = point_weight(size, 2 * pair);
        UNROLL
        for (int j = 0; j < outputs; j++) {
            y[j] += power * halves[j % 2];
            power *= (factor)pair_points[size][pair];
        }
    }
    UNROLL
    for (int j = 0; j < outputs; j++)
        m[j] = y[j];
}

/* The sums, from what transform_products made of both axes. */
INLINE sum_vec without_scale(product_vec y, int size_h, int size_w) {
#if INT8
    uint32_t scale = point_weight(size_h, size_h - 1) * point_weight(size_w, size_w - 1);
    uint32_t odd = scale >> __builtin_ctz(scale), inverse = odd;
    UNROLL
    for (int step = 0; step < 4; step++) /* each doubles the bits that are right, from 3 */
        inverse *= 2 - odd * inverse;
    return (ivec)(y * inverse) >> __builtin_ctz(scale);
#else
    (void)size_h, (void)size_w;
    return y;
#endif
}
