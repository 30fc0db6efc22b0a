/* Ctrl-C and SIGTERM, for commands that end in good order. */
#pragma once

#include <glib.h>

void at_catch_interrupts(void);
gboolean at_is_interrupted(void);
