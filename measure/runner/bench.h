/* Checking and timing a candidate. Both reply by themselves. */
#pragma once

#include "measure/runner/candidate.h"

/* Runs it once and checks that. A thorough check runs it on misaligned tensors too. Replies "ok
 * ERROR PACKED_BYTES WORKSPACE_BYTES COST". */
void bench_check(const candidate *c, bool thorough);

/* Runs it for about `budget_ms`, or less once it has settled above `cutoff_ms`, and checks it
 * again. Replies "ok COST", the median. */
void bench_time(const candidate *c, double budget_ms, double cutoff_ms);
