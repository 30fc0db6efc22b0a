/* `#pragma autotune loops KNOB`: the `for` lines below it, put in the order that the knob has. */
#pragma once

#include "templates/config.h"
#include "templates/source.h"

/* A copy of `lines` with each such nest rewritten. If `variable`, a run-time order becomes a
 * choice between a copy of the nest for each value, on the index that its name then stands for. */
GArray *at_expand_loops(const GArray *lines, const at_config *config, gboolean variable,
                        GError **error);
