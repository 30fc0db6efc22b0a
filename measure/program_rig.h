/* Running a program once on this machine, checking it, and reading its cost. */
#pragma once

#include "measure/connection.h"
#include "measure/errand.h"

/* Fills in the entrant's result. An error is the machine's, not the program's. */
gboolean at_program_measure(const at_launch *launch, at_scratch *scratch, const at_subject *subject,
                            const at_entrant *entrant, gboolean checks, GError **error);
