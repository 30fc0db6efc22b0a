/* Gaussian-process regression with a squared-exponential kernel. It learns a scale for each
 * coordinate, and the variances of signal and noise. Its cost is cubic, so it holds few points. */
#pragma once

#include <glib.h>

enum { AT_GP_MAX_POINTS = 256 };

typedef struct at_gp at_gp;

/* `caps` is from at_features_caps, and must outlive the process. */
at_gp *at_gp_new(const GArray *caps);
void at_gp_free(at_gp *gp);

/* Conditions on `count` points, which stay the caller's, after `steps` steps of learning the scales
 * and the noise from them. Makes every belief stale. */
void at_gp_train(at_gp *gp, const float *const *points, const double *values, guint count,
                 int steps);

/* The posterior at one point. Zero it, set `point`, and call at_gp_update. */
typedef struct {
    const float *point;
    double mean, variance;
    guint seen; /* how many of the process's points it accounts for */
    double solved[AT_GP_MAX_POINTS];
} at_belief;

void at_gp_update(const at_gp *gp, at_belief *belief);

/* Acts as if the point had been measured at its mean, which moves no mean and lowers the variances
 * near it. That spreads out the points of a batch. Does nothing once the process is full. */
void at_gp_assume(at_gp *gp, at_belief *belief);
