/* Shapes as text: `h=56,w=56,k=3,pad=0:0:1:1`. */
#pragma once

#include "templates/task.h"

gboolean at_shape_parse(const at_task *task, const char *text, gint64 shape[AT_MAX_SHAPE_FIELDS],
                        GError **error);

/* Appends the shortest spelling, which is the same for equal shapes. A user's defaults may change,
 * so those are spelt out. */
void at_shape_write(const at_task *task, const gint64 shape[AT_MAX_SHAPE_FIELDS], GString *out);

/* A whole number from `least` to `most`; `what` names it in the message. */
gboolean at_parse_integer(const char *what, const char *text, gint64 least, gint64 most,
                          gint64 *value, GError **error);

/* Splits at commas, semicolons and white space, but for space around a '=' or ':', which goes. */
char **at_split_settings(const char *text);
