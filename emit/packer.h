/* Packing weights on this machine, for any target: a kernel's `pack` is portable C. */
#pragma once

#include "emit/library.h"
#include "measure/scratch.h"

typedef struct {
    const at_kernel *kernel;
    GBytes *weights;                /* NULL if it takes none */
    gint64 offset, workspace_bytes; /* these two are filled in */
} at_packing;

/* Appends each one's packed weights to the file at `path`, aligned to 64 bytes. */
gboolean at_pack(GArray *packings, const char *path, at_scratch *scratch, GError **error);
