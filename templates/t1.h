/* T1, the JSON format in which Kernel Tuner and KTT describe a tuning problem. */
#pragma once

#include "templates/space.h"

json_t *at_t1_load(const char *path, GError **error);

/* Adds the file's parameters to the space as knobs, and its conditions as constraints. */
gboolean at_t1_add_knobs(const json_t *json, at_space *space, GError **error);

/* Both of those. */
gboolean at_t1_read(const char *path, at_space *space, GError **error);

/* A text is Python already, and JSON's own lists and values are Python's too. NULL for NULL. */
char *at_t1_python(const json_t *json);
