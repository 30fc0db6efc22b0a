/* A small source that shows whether a setting's compiler and flags make code for its device. */
#pragma once

#include "templates/problem.h"

/* It defines the function `probe`. */
char *at_probe_source(const at_setting *setting);

/* A compiler's complaint about that, as users should see it. */
char *at_probe_explain(const char *complaint, const at_setting *setting);
