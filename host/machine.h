/* What POSIX has no calls for: cores, memory, and the processes of others. */
#pragma once

#include <glib.h>

enum { AT_MAX_CORES = 1024 };

typedef struct {
    guint8 has[AT_MAX_CORES];
} at_core_set;

/* Those that this process may use. */
gboolean at_host_get_cores(at_core_set *cores);
void at_host_set_cores(const at_core_set *cores);

/* How many of them its container lets it keep busy. */
int at_host_core_quota(void);

/* The cores that share a physical one with `core`, as in "0-1,8"; or NULL. */
char *at_host_siblings(int core);

/* The bytes of memory that a new process can still get. */
double at_available_memory(void);

char *at_host_own_path(GError **error);

/* Kills the processes that have `variable` in their environment. Returns whether there were any. */
gboolean at_host_kill_marked(const char *variable);

/* A descriptor that is readable once `child` has ended; or -1. */
int at_host_watch_child(GPid child);

/* A descriptor that is readable from when any thread rings it until it is hushed; or -1. */
int at_host_bell(void);
void at_host_ring(int bell);
void at_host_hush(int bell);
