#pragma once

#include "emit/library.h"

/* The file appears whole or not at all, and is left untouched if it would not change. */
gboolean at_write_if_changed(const char *path, const char *contents, gsize size, GError **error);

/* Writes a .c, .o, .a, .so or .dll in that way, and the header beside it; or a .h of knobs. */
gboolean at_emit(const at_library *library, const char *path, GError **error);
