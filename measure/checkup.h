#pragma once

#include "measure/station.h"

typedef struct {
    const char *metric;
    double cost;
    double spread; /* of repeated costs: between their quartiles, as a share of the median */
} at_checkup;

/* Builds, checks and times the default kernel of each of a workload's own templates, or else its
 * default one. Whatever fails is an error. */
gboolean at_check_up(at_station *station, const at_workload *workload, at_checkup *result,
                     GError **error);
