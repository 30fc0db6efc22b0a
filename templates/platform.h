/* What differs between the platforms that kernels are built for. A new one is a row in platform.c.
 */
#pragma once

#include "templates/cpu.h"

#include <glib.h>

typedef enum { AT_LINUX, AT_WINDOWS, AT_BARE_METAL } at_system;

typedef struct {
    const char *triple;
    const char *spellings; /* a pattern for all the triples that mean it */
    at_system system;
    const char *baseline; /* the features that all its CPUs have */
    gboolean has_vectors;
    int registers;         /* for vectors, or else for floats */
    const char *cc;        /* the default compiler; NULL if users must name one */
    const char *flags;     /* that any compiler for it needs */
    const char *condition; /* which an #if finds true under such a compiler */
    const char *packages;  /* Debian's, for building for it elsewhere */
} at_platform_facts;

extern const at_platform_facts at_platforms[AT_PLATFORMS];

static inline gboolean at_is_bare_metal(at_platform platform) {
    return at_platforms[platform].system == AT_BARE_METAL;
}

/* A board's model is its name, then this, then the unit in which its timer counts. */
#define AT_BEFORE_UNIT ", in "

/* What kernels are measured by on `cpu`, as metric.h has it. */
const char *at_cpu_metric(const at_cpu *cpu);
