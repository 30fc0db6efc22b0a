/* `#pragma autotune launch`: how a template's kernels are started on a GPU. */
#pragma once

#include "templates/config.h"
#include "templates/signature.h"

enum { AT_MAX_LAUNCHES = 8 };

/* Three of the grid in blocks, three of a block in threads, the bytes of shared memory, and whether
 * the kernel may start before the one ahead of it has ended. */
enum { AT_GRID = 0, AT_BLOCK = 3, AT_SHARED = 6, AT_EARLY, AT_SIZES };

/* Takes the text that follows the keyword. What the target cannot launch becomes a constraint. */
gboolean at_space_add_launch(at_space *space, const char *text, GError **error);

/* All that running a configuration takes, beside its code. */
typedef struct {
    gint64 workspace_bytes, packed_bytes;
    guint count; /* if there are weights, the first launch packs them */
    const char *kernels[AT_MAX_LAUNCHES + 1];
    gint64 sizes[AT_MAX_LAUNCHES][AT_SIZES];
} at_plan;

/* A launch with an empty grid is left out. */
gboolean at_plan_make(const at_config *config, const at_signature *signature, at_plan *plan,
                      GError **error);
