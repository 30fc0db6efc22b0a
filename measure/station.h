/* A place to measure: a compiler and a site that have been seen to work together. It serves any
 * number of workloads. */
#pragma once

#include "measure/builder.h"
#include "measure/site.h"

typedef struct {
    at_site *site;
    const char *target; /* NULL: the site's CPU */
    at_setting setting; /* but for the target, the CPU and the compiler's identity */
    const char *cpus;   /* those that a local site measures on */
    double timeout;     /* seconds for one run of a trial; 0 scales it with the workload */
    int parallel;       /* compilers at once; 0 for one on each core */
    at_waiter waiter;
    const char *own_runner; /* which builds for GPUs */
} at_station_options;

typedef struct {
    at_station_options options;
    at_cores cores;
    at_scratch *scratch;
    at_setting setting;
    at_setting host; /* for what runs on the CPU: the same, unless the target is a GPU */
    char **gpu_command;
    at_builder *builder; /* for all its workloads, which so compile side by side */
    char *compiler, *gpu_compiler, *fingerprint;
    char *without_openmp; /* why there is one thread where more were wanted, or NULL */
} at_station;

/* What the options point to must outlive the station. */
at_station *at_station_open(const at_station_options *options, GError **error);
void at_station_close(at_station *station);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_station, at_station_close)

/* With the station's setting, a new id, and no harness or GPU. */
at_subject at_station_subject(const at_station *station);

/* Attends to the site, unless compilers are on its cores. */
gboolean at_station_attend(at_station *station, GError **error);

/* Waits a little for a build or for the site. */
gboolean at_station_wait(at_station *station, GError **error);

/* Posts `errand`, and waits until it is done. */
gboolean at_station_run(at_station *station, at_errand *errand, GError **error);
