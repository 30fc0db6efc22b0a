/* This machine's cores and memory, and their division between measuring and compiling. */
#pragma once

#include "templates/cpu.h"

#include <glib.h>
#include <sched.h>

typedef struct {
    cpu_set_t measuring; /* the runner's */
    cpu_set_t spare; /* those that share no physical core with it: free to compile at any time */
    cpu_set_t all;
    int threads;
} at_cores;

/* `list` ("0-3,8") picks the cores that may measure; NULL takes all that the process may use.
 * `threads` of 0 means one for each of those, within the container's quota. */
gboolean at_cores_plan(const char *list, int threads, at_cores *cores, GError **error);

/* How many cores the process can keep busy. */
int at_cores_usable(const at_cores *cores);

/* Describes the first measuring core. */
void at_cores_describe(const at_cores *cores, at_cpu *cpu);

/* The bytes of memory that a new process can still get. */
double at_available_memory(void);
