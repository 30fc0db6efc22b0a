/* Kernels as C: one source and one header for any number of them. The same input gives the same
 * bytes. */
#pragma once

#include "db/lookup.h"

typedef struct {
    const char *name;
    const at_problem *problem;
    const at_answer *answer;
} at_kernel;

/* Refuses a name that C or C++ would not take for a function. */
gboolean at_check_kernel_name(const char *name, GError **error);

/* The source stands alone: it does not include the header. */
char *at_library_source(const at_kernel *kernels, guint count, GError **error);
char *at_library_header(const at_kernel *kernels, guint count);
