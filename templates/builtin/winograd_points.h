/* Winograd's minimal filtering along one axis, derived from its points. With `size` = outputs +
 * taps - 1 points p, and M(x) the product of (x - p) over the finite ones,
 *
 *     y[j] = the sum over p of p^j * G(p) * D(p),
 *     G(p) = the sum over k of g[k] p^k, divided by M'(p),
 *     D(p) = the sum over k of d[k] times the coefficient of x^k in M(x) / (x - p).
 *
 * At infinity G is the last tap, D uses M itself, and only the last output takes the product.
 *
 * The points are pairs +a, -a, then 0 if `size` is even, then infinity. */
#pragma once

#include "basics.h"

#define MAX_SIZE 9

#if INT8
#pragma autotune let MOST_POINTS = 6

/* With these, transforming an axis multiplies the range by at most 10, so 255 stays in 16 bits. */
static const float pair_points[MAX_SIZE + 1][MAX_SIZE / 2] = {
    [3] = {1}, [4] = {1}, [5] = {1, 2}, [6] = {1, 2}};
#else
#pragma autotune let MOST_POINTS = 9

/* For each size, the multiples of 1/8 that amplify rounding errors least. */
TABLE float pair_points[MAX_SIZE + 1][MAX_SIZE / 2] = {
    {0},
    {0},
    {0},
    {1},
    {1},
    {0.375F, 1.25F},
    {0.75F, 1.375F},
    {0.25F, 0.875F, 1.75F},
    {0.5F, 1, 2},
    {0.25F, 0.75F, 1.125F, 1.875F},
};
#endif

INLINE precise finite_point(int size, int index) {
    return index / 2 == (size - 1) / 2 ? 0 : (1 - index % 2 * 2) * pair_points[size][index / 2];
}

/* M' at a point; 1 at infinity. */
INLINE precise slope(int size, int index) {
    precise product = 1;
#if INT8
    UNROLL
#endif
    for (int other = 0; other < MAX_SIZE; other++)
        if (other != index && other < size - 1 && index < size - 1)
            product *= finite_point(size, index) - finite_point(size, other);
    return product;
}

/* G at point i is the sum over k of matrix[i][k] g[k]. */
NOINLINE void derive_filter_matrix(float matrix[][MAX_SIZE], int size, int taps) {
    for (int k = 0; k < taps; k++)
        matrix[size - 1][k] = k == taps - 1 ? 1 : 0;
    for (int i = 0; i < size - 1; i++) {
#if INT8
        precise entry = slope(size, i) < 0 ? -1 : 1;
#else
        precise entry = 1 / slope(size, i);
#endif
        for (int k = 0; k < taps; k++) {
            matrix[i][k] = (float)entry;
            entry *= finite_point(size, i);
        }
    }
}
