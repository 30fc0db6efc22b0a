/* The one renderer: a configuration of a template as self-contained C. Its file-scope names get
 * a prefix and its macros end with it, so any number of renderings can share a file. */
#pragma once

#include "templates/config.h"

/* A user's template for a GPU holds code for two compilers. The host gets what the reference needs,
 * and the device all the rest, which may be C++. */
typedef enum { AT_BOTH_SIDES, AT_HOST_SIDE, AT_DEVICE_SIDE } at_side;

typedef struct {
    /* `kernel` gets this name; any other file-scope name x becomes NAME_x. NULL changes none. */
    const char *name;
    /* The functions that the template must define, ending with NULL. What they do not need is
     * left out. */
    const char *const *entry_points;
    /* Run-time knobs are read from the array NAME_runtime. Otherwise every knob is a constant. */
    gboolean for_trials;
    gboolean with_places; /* the compiler's messages then point into the template */
    at_side side;
    const char *after_includes; /* text for that place, or NULL */
    const char *const *kernels; /* for the host's side: those of the device */
} at_render_options;

/* Appends to `out`. */
gboolean at_render(const at_config *config, const at_render_options *options, GString *out,
                   GError **error);

/* The gint64 values that make a rendering for trials behave as `config`, for NAME_runtime. */
GArray *at_runtime_values(const at_config *config);

/* Whether the function `entry_point` depends on a run-time knob. */
gboolean at_render_varies(const at_config *config, const char *entry_point);
