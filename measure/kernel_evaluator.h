/* The evaluator for templates: renders, compiles, checks and times, at one station. */
#pragma once

#include "measure/evaluator.h"
#include "measure/station.h"

/* The station and the problem must outlive it. */
at_evaluator *at_kernel_evaluator_new(at_station *station, const at_problem *problem,
                                      GError **error);
