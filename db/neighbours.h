/* What the log knows of problems like a given one: similar workloads, and other devices. */
#pragma once

#include "db/log.h"
#include "templates/key.h"
#include "templates/precedent.h"
#include "templates/problem.h"

/* The at_precedents from the closest few other keys, the closest first and each one's best first.
 * `problem` is the one that has `key`, or NULL where a workload has no shape to compare. */
GArray *at_log_precedents(at_log *log, const at_key *key, const at_problem *problem,
                          GError **error);
