/* Configurations as points for the cost models. */
#pragma once

#include "templates/config.h"

/* For each coordinate of the space's points, a float: the most that the square of a difference
 * counts for. It is finite for labels, which are only alike or not. Quantities span about 0 to 1.
 */
GArray *at_features_caps(const at_space *space);

typedef struct {
    at_config *config;
    guint64 build;
    float *point;
    double estimate; /* the template's, or NAN */
    double loss;     /* once measured; infinite for a failure */
} at_sample;

/* Takes over `config`, which must be valid. */
at_sample *at_sample_new(at_config *config);
void at_sample_free(at_sample *sample);
