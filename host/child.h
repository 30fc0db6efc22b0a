/* Child processes, and this process itself. */
#pragma once

#include <glib.h>

/* For a new child to call. The first makes it lead a group that dumps no cores and gets at most so
 * many bytes, unless that is 0. The second takes it out of our terminal's reach. */
void at_host_lead_group(double most_memory);
void at_host_leave_session(void);

/* Neither waits. The child stays to be reaped. */
gboolean at_host_has_exited(GPid child);
void at_host_kill_group(GPid leader);

typedef struct {
    int code; /* its exit status, or the signal's number; 0 for success */
    gboolean is_signal;
    gboolean lacked_room; /* the signal was for a file that grew too large */
} at_ending;

/* Waits for its end. */
at_ending at_host_reap(GPid child);

int at_host_own_id(void);

/* Becomes that program, or returns with the cause in errno. */
void at_host_become(const char *const *argv);
