/* The pragmas for the `for` lines below them: `loops KNOB` puts them in the order that the knob
 * has, and `unroll` writes them out. */
#pragma once

#include "templates/config.h"
#include "templates/source.h"

/* A copy of `lines` with each such nest rewritten. If `variable`, a run-time order becomes a
 * choice between a copy of the nest for each value, on the index that its name then stands for. */
GArray *at_expand_loops(const GArray *lines, const at_config *config, const at_frame *frame,
                        gboolean variable, GError **error);
