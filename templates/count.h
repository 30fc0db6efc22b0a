#pragma once

#include "templates/space.h"

/* How many configurations meet the constraints. Where counting would take more than about a
 * second, or the count passes 2^53, this is an estimate and `*exact` is cleared. */
double at_space_count(const at_space *space, gboolean *exact);
