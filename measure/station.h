/* A place to measure: a compiler, a runner and cores that have been seen to work together. It
 * serves any number of workloads. */
#pragma once

#include "measure/builder.h"
#include "measure/connection.h"

typedef struct {
    const char *const *runner; /* the command that starts it */
    const char *target;
    at_setting setting; /* but for the target, the CPU and the compiler's identity */
    at_cores cores;
    double timeout; /* seconds for one run of a trial; 0 scales it with the workload */
    int parallel;   /* compilers at once; 0 for one on each core */
    at_waiter waiter;
} at_station_options;

typedef struct {
    at_station_options options;
    at_scratch *scratch;
    at_setting setting;
    at_builder *builder; /* for all its workloads, which so compile side by side */
    char *compiler, *fingerprint;
    char *without_openmp; /* why there is one thread where more were wanted, or NULL */
} at_station;

/* What the options point to must outlive the station. */
at_station *at_station_open(const at_station_options *options, GError **error);
void at_station_close(at_station *station);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_station, at_station_close)

at_connection *at_station_connect(at_station *station, GError **error);
