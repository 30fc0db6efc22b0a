/* A kernel for a GPU as its code and the host functions that launch it. */
#pragma once

#include "emit/library.h"

/* Each appends to `out`. */

/* What the declarations need. */
void at_launcher_write_includes(at_gpu_api api, GString *out);

/* What all the kernels of a file share. */
void at_launcher_write_support(at_gpu_api api, GString *out);

void at_launcher_write_prototypes(const at_kernel *kernel, GString *out);
gboolean at_launcher_write_kernel(const at_kernel *kernel, GString *out, GError **error);
