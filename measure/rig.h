/* A runner with one workload set up on it, which checks and times compiled configurations. After
 * any failure the next trial gets a new runner, and that gets the reference from the first. */
#pragma once

#include "measure/station.h"

typedef struct at_rig at_rig;

/* A configuration that has been compiled. */
typedef struct {
    GBytes *library;
    const char *symbol;
    gboolean as_emitted;
    gboolean pack_varies; /* with the run-time knobs */
} at_binary;

/* Refuses a workload that this machine has too little memory to check. */
gboolean at_rig_check_memory(const at_workload *workload, GError **error);

/* `harness` is the library of at_harness_source. */
at_rig *at_rig_new(at_station *station, const at_workload *workload, GBytes *harness);
void at_rig_free(at_rig *rig);

/* Ends the runner, which frees its memory. The next trial starts another. */
void at_rig_rest(at_rig *rig);

typedef struct {
    gboolean thorough; /* check on misaligned tensors too */
    double budget_ms;  /* to time it for */
    double cutoff_ms;  /* above this a rough time will do; may be infinite */
} at_effort;

/* Fills in `trial`'s error and sizes and sets `*milliseconds`, or fails the trial. */
gboolean at_rig_measure(at_rig *rig, const at_binary *binary, at_effort effort, at_trial *trial,
                        double *milliseconds, GError **error);
