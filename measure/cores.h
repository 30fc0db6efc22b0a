/* This machine's cores, and their division between measuring and compiling. */
#pragma once

#include "host/machine.h"
#include "templates/cpu.h"

typedef struct {
    at_core_set measuring; /* the runner's */
    at_core_set spare; /* those that share no physical core with it: free to compile at any time */
    at_core_set all;
    int threads;
} at_cores;

/* `list` ("0-3,8") picks the cores that may measure; NULL takes all that the process may use.
 * `threads` of 0 means one for each of those, within the container's quota. */
gboolean at_cores_plan(const char *list, int threads, at_cores *cores, GError **error);

/* How many cores the process can keep busy. */
int at_cores_usable(const at_cores *cores);

/* Describes the first measuring core. */
void at_cores_describe(const at_cores *cores, at_cpu *cpu);

int at_core_count(const at_core_set *set);
