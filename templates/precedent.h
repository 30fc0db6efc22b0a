/* A trial of another problem, carried over into one of this problem's spaces. */
#pragma once

#include "templates/config.h"

typedef struct {
    at_config *config;  /* the nearest valid one here */
    guint source, rank; /* which other problem, and its place there; both from 0 */
    double kinship;     /* 1 for the same workload on the same device, falling towards 0 */
    /* Its speed there, over what its template foresaw; with no estimate, over the best speed. 0 for
     * a failure. */
    double surprise;
    double headroom; /* the share of its default's cost that tuning saved there; or NAN */
} at_precedent;
