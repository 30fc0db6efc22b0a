/* The site of a lab's devices. */
#pragma once

#include "measure/site.h"
#include "rpc/lab_file.h"

/* `tell` gets what the user should know, such as that the workers have gone. */
at_site *at_lab_site_open(const at_lab_file *lab, const char *key, void (*tell)(const char *news),
                          GError **error);
