/* NumPy's files of one array. */
#pragma once

#include "templates/signature.h"

/* Appends the array to `out` in the argument's type, in C's order. It must have the argument's
 * extents, but for those of 1, unless one of the two is flat. */
gboolean at_npy_read(const char *path, const at_argument *argument, GByteArray *out,
                     GError **error);
