/* A space that no template declares: its knobs come from the command line, or from a T1 file. */
#pragma once

#include "templates/space.h"

/* `knobs` are like "A=1..64" or "B=x,y". Each argument may be NULL. */
at_space *at_loose_space_new(const char *t1_path, char *const *knobs, char *const *constraints,
                             GError **error);
