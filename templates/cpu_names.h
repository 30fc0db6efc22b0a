/* The CPUs that -mcpu can name. */
#pragma once

#include "templates/cpu.h"

typedef struct {
    const char *names; /* separated by spaces; NULL ends the table */
    at_platform platform;
    const char *like;     /* an earlier CPU whose features it has too, or NULL */
    const char *features; /* separated by spaces; those that they need are implied */
} at_named_cpu;

extern const at_named_cpu at_named_cpus[];
