/* The terminal, and signals. */
#pragma once

#include <glib.h>

/* Of the one that standard error goes to: 0 if there is none, and G_MAXUINT if it does not tell. */
guint at_host_terminal_columns(void);

/* Ctrl-C and SIGTERM, for commands that end in good order. */
void at_catch_interrupts(void);
gboolean at_is_interrupted(void);

/* Each makes an error of what would end the process. */
void at_host_survive_file_limits(void);
void at_host_survive_closed_sockets(void);
