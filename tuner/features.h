/* A configuration as a point for the cost model. Coordinates span about 0 to 1. */
#pragma once

#include "templates/config.h"

guint at_features_count(const at_space *space);

/* `config` must be valid. Returns its estimate, or NAN. */
double at_features_fill(const at_config *config, float *point);
