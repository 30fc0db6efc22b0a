#pragma once

#include "emit/library.h"

/* Writes `path`, which ends in .c, .o, .a or .so, and the header beside it. Each file appears whole
 * or not at all, and one that would not change is left untouched. */
gboolean at_emit(const at_kernel *kernels, guint count, const char *path, GError **error);
