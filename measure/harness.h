/* The sources of the libraries that the runner loads; runner/abi.h says what they export. */
#pragma once

#include "measure/errand.h"
#include "templates/problem.h"

/* A workload's arguments and reference; or in place of that, a GPU's `stand_in` if there is one. */
char *at_harness_source(const at_problem *problem, const at_entrant *stand_in, GError **error);

/* A configuration with the code that calls it, exported as `*symbol`. Any number of these can
 * share a file. `as_emitted` makes run-time knobs constants, as `emit` does. */
char *at_variant_source(const at_config *config, const at_problem *problem, gboolean as_emitted,
                        char **symbol, GError **error);

/* A compiler's complaint about one of those, with the names that the template's author knows. */
char *at_harness_explain(const at_signature *signature, const char *complaint);
