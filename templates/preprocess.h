/* The part of C's preprocessor that a template needs before any compiler sees it: each header in
 * quotes is put in once, and each #if over the template's own names is decided. Any other
 * conditional stays, for the compiler. */
#pragma once

#include "templates/template.h"

typedef gboolean (*at_line_sink)(const at_line *line, gpointer data, GError **error);

/* Hands `sink` each line that remains. With no `frame`, knobs have no values yet, and conditions
 * on them stay. `sink` may add names to the space, which later lines can then use. It ends at a
 * constraint that nothing meets, after which the rest may make no sense. */
gboolean at_preprocess(const at_template *template, const at_space *space, const at_frame *frame,
                       at_line_sink sink, gpointer data, GError **error);
