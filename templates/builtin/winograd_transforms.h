/* Winograd's minimal filtering along one axis, derived from its points. With `size` = outputs +
 * taps - 1 points p, and M(x) the product of (x - p) over the finite ones,
 *
 *     y[j] = the sum over p of p^j * G(p) * D(p),
 *     G(p) = the sum over k of g[k] p^k, divided by M'(p),
 *     D(p) = the sum over k of d[k] times the coefficient of x^k in M(x) / (x - p).
 *
 * At infinity G is the last tap, D uses M itself, and only the last output takes the product.
 *
 * The points are pairs +a, -a, then 0 if `size` is even, then infinity. So M(x) is x or 1 times
 * the product of (x^2 - a^2), and the two points of a pair share their even and odd halves. Each
 * function works in place on vectors of channels, and is meant for constant sizes.
 *
 * Whole numbers cannot be divided by M'(p). Their products are instead multiplied by a scale over
 * |M'(p)|, modulo 2^32. The scale's odd factor has an inverse there, and the rest is a shift. */
#pragma once

#include "conv.h"

#define MAX_SIZE 9

#if INT8
#pragma autotune let MOST_POINTS = 6

typedef uvec product_vec;
typedef uint32_t factor;

/* With these, transforming an axis multiplies the range by at most 10, so 255 stays in 16 bits. */
static const float pair_points[MAX_SIZE + 1][MAX_SIZE / 2] = {
    [3] = {1}, [4] = {1}, [5] = {1, 2}, [6] = {1, 2}};
#else
#pragma autotune let MOST_POINTS = 9

typedef vec product_vec;
typedef float factor;

/* For each size, the multiples of 1/8 that amplify rounding errors least. */
static const float pair_points[MAX_SIZE + 1][MAX_SIZE / 2] = {
    [3] = {1},
    [4] = {1},
    [5] = {0.375F, 1.25F},
    [6] = {0.75F, 1.375F},
    [7] = {0.25F, 0.875F, 1.75F},
    [8] = {0.5F, 1, 2},
    [9] = {0.25F, 0.75F, 1.125F, 1.875F},
};
#endif

INLINE double finite_point(int size, int index) {
    return index / 2 == (size - 1) / 2 ? 0 : (1 - index % 2 * 2) * pair_points[size][index / 2];
}

/* M' at a point; 1 at infinity. */
INLINE double slope(int size, int index) {
    double product = 1;
    UNROLL
    for (int other = 0; other < MAX_SIZE; other++)
        if (other != index && other < size - 1 && index < size - 1)
            product *= finite_point(size, index) - finite_point(size, other);
    return product;
}

/* What the products at a point are multiplied by. The last pair's slope is a multiple of all, and
 * is the scale. */
INLINE factor point_weight(int size, int index) {
    if (!INT8 || size == 1)
        return 1;
    return (factor)__builtin_fabs(slope(size, (size - 3) / 2 * 2) / slope(size, index));
}

INLINE float pair_square(int size, int pair) {
    return pair_points[size][pair] * pair_points[size][pair];
}

/* d becomes D. Multiplying a polynomial by (x^2 - a^2) turns d[k] into d[k + 2] - a^2 d[k]. */
INLINE void transform_data(vec d[], int size) {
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
    product_vec y[MAX_SIZE];
    UNROLL
    for (int j = 0; j < outputs; j++)
        y[j] = -(product_vec){0};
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

/* G at point i is the sum over k of matrix[i][k] g[k]. */
NOINLINE void derive_filter_matrix(float matrix[][MAX_SIZE], int size, int taps) {
    for (int k = 0; k < taps; k++)
        matrix[size - 1][k] = k == taps - 1 ? 1 : 0;
    for (int i = 0; i < size - 1; i++) {
        double entry = INT8 ? __builtin_copysign(1, slope(size, i)) : 1 / slope(size, i);
        for (int k = 0; k < taps; k++) {
            matrix[i][k] = (float)entry;
            entry *= finite_point(size, i);
        }
    }
}
