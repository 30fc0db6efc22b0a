/* A file's bytes as constant data in C. */
#pragma once

#include "templates/problem.h"

/* Defines `const void *FUNCTION(void)`, which is static if it was declared so. Unless the code
 * `stands_alone`, it may name the file, for the assembler to take in. */
gboolean at_write_data(const char *function, const char *path, const at_setting *setting,
                       gboolean stands_alone, GString *out, GError **error);
