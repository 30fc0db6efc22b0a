/* T1, the JSON format in which Kernel Tuner and KTT describe a tuning problem. */
#pragma once

#include "templates/space.h"

/* Adds the file's parameters to the space as knobs, and its conditions as constraints. */
gboolean at_t1_read(const char *path, at_space *space, GError **error);
