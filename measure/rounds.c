#include "measure/rounds.h"

#include "measure/runner/median.h"

#include <math.h>

/* The geometric mean of a round's costs against the first round's; 1 unless all are positive. */
static double pace_of(const double *costs, gsize pitch, guint contestants, guint rounds,
                      guint round) {
    double sum = 0, count = 0;
    for (guint i = 0; i < contestants; i++) {
        const double *own = costs + i * pitch;
        if (isnan(own[rounds - 1]))
            continue;
        sum += *own > 0 ? log(own[round] / *own) : NAN;
        count++;
    }
    return isfinite(sum / count) ? exp(sum / count) : 1;
}

void at_rounds_judge(const double *costs, gsize pitch, guint contestants, guint rounds,
                     double *medians) {
    g_autofree double *paces = g_new(double, rounds), *values = g_new(double, rounds);
    for (guint round = 0; round < rounds; round++)
        values[round] = paces[round] = pace_of(costs, pitch, contestants, rounds, round);
    double usual = at_median(values, rounds);
    for (guint i = 0; i < contestants; i++) {
        const double *own = costs + i * pitch;
        gboolean varies = FALSE;
        for (guint round = 0; round < rounds; round++) {
            values[round] = own[round] * (usual / paces[round]);
            varies |= own[round] != *own;
        }
        medians[i] =
            varies && !isnan(own[rounds - 1]) ? at_median(values, rounds) : own[rounds - 1];
    }
}
