/* A runner with one workload set up on it, which checks and times compiled configurations. After
 * any failure the next trial gets a new runner, and that gets the reference from the first. A
 * program needs no runner. */
#pragma once

#include "measure/connection.h"
#include "measure/errand.h"
#include "measure/site.h"
#include "templates/workload.h"

typedef struct at_rig at_rig;

/* Refuses a workload that cannot be checked in the memory of `site`. */
gboolean at_rig_check_memory(const at_workload *workload, const at_site *site, GError **error);

/* Copies the subject. `launch` must outlive the rig. */
at_rig *at_rig_new(const at_launch *launch, const at_subject *subject);
void at_rig_free(at_rig *rig);

const at_subject *at_rig_subject(const at_rig *rig);

/* Ends the runner, which frees its memory. The next trial starts another. */
void at_rig_rest(at_rig *rig);

/* Fills in the entrants' results. An error is the device's or the workload's, not theirs. With no
 * entrants, it only starts a runner. */
gboolean at_rig_run(at_rig *rig, at_errand *errand, GError **error);
