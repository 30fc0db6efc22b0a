/* What a user's template needs that is left to the compiler: headers that are not put in, and what
 * it links. Those of the user's own count towards its digest. */
#pragma once

#include "templates/template.h"

/* Adds to the template's digest and flags. `cflags` are the user's, with their -I and -L. */
gboolean at_template_find_needs(at_template *template, const char *cflags, GError **error);
