/* NumPy's files of one array. */
#pragma once

#include "templates/signature.h"

/* Appends the array to `out` in the argument's type, in C's order. It must have the argument's
 * extents, but for those of 1, unless one of the two is flat. */
gboolean at_npy_read(const char *path, const at_argument *argument, GByteArray *out,
                     GError **error);

/* Of gint64. */
GArray *at_npy_extents(const char *path, GError **error);

/* The bytes of a file with these values. */
GString *at_npy_format(at_type type, const gint64 *extents, int rank, const void *values);
