/* The steps that need no tuned kernel, as C. Each is a static function of its operands, its output,
 * and a range of jobs that threads can share. */
#pragma once

#include "model/graph.h"

/* The functions that these steps' formulas use, under `prefix`. */
gboolean at_write_formulas(const GPtrArray *steps, const char *prefix, GString *out,
                           GError **error);

/* Sets the number of `*jobs`. */
gboolean at_write_step(const at_step *step, const char *name, const char *prefix, gboolean is_plain,
                       gint64 *jobs, GString *out, GError **error);
