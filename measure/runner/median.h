/* The median of some timings, for the runner and for whoever drives it. */
#pragma once

#include <stdlib.h>

static inline int at_compare_reals(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts `values`. */
static inline double at_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, at_compare_reals);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
