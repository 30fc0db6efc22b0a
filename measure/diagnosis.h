/* What mends a fault of the toolchain or of the device, from the words in which it shows. */
#pragma once

#include "templates/platform.h"

/* `trouble` followed by its remedy; NULL if it is of no known kind. */
char *at_diagnose(const char *trouble, at_platform platform);

/* Refuses a program that is not installed, and names its package. */
gboolean at_require_program(const char *name, GError **error);
