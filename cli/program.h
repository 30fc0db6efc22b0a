/* The commands' ways with a program, where they differ from those with a kernel. */
#pragma once

#include "cli/request.h"

gboolean at_tune_program(at_request *request, GError **error);

/* Whether a look-up names a program, and no workload. */
gboolean at_request_names_program(const at_request *request);

/* Its record, as `best --json` prints it; or NULL. */
json_t *at_request_look_up_program(at_request *request, gboolean only_tuned, GError **error);

void at_print_program(const json_t *result);
