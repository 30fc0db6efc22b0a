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
 * function works in place on vectors of channels, and is meant for constant sizes. */
#pragma once

#include "vector.h"

#define MAX_SIZE 9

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
INLINE void transform_products(vec m[], int size, int outputs) {
    const int pairs = (size - 1) / 2, zero = (size - 1) % 2;
    vec y[MAX_SIZE];
    UNROLL
    for (int j = 0; j < outputs; j++)
        y[j] = vec_splat(-0.0F);
    if (zero)
        y[0] += m[size - 2];
    y[outputs - 1] += m[size - 1];
    UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        vec halves[2] = {m[2 * pair] + m[2 * pair + 1], m[2 * pair] - m[2 * pair + 1]};
        float power = 1;
        UNROLL
        for (int j = 0; j < outputs; j++) {
            y[j] += power * halves[j % 2];
            power *= pair_points[size][pair];
        }
    }
    UNROLL
    for (int j = 0; j < outputs; j++)
        m[j] = y[j];
}

static double finite_point(int size, int index) {
    return index / 2 == (size - 1) / 2 ? 0 : (1 - index % 2 * 2) * pair_points[size][index / 2];
}

/* G at point i is the sum over k of matrix[i][k] g[k]. */
NOINLINE void derive_filter_matrix(float matrix[][MAX_SIZE], int size, int taps) {
    for (int k = 0; k < taps; k++)
        matrix[size - 1][k] = k == taps - 1 ? 1 : 0;
    for (int i = 0; i < size - 1; i++) {
        double factor = 1;
        for (int other = 0; other < size - 1; other++)
            if (other != i)
                factor /= finite_point(size, i) - finite_point(size, other);
        for (int k = 0; k < taps; k++) {
            matrix[i][k] = (float)factor;
            factor *= finite_point(size, i);
        }
    }
}
