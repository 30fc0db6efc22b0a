/* What the lab's commands share. Without NATS, no_lab.c stands in for them all. */
#pragma once

#include "cli/request.h"
#include "measure/site.h"
#include "rpc/lab_file.h"

at_lab_file *at_request_read_lab(const at_request *request, GError **error);
at_site *at_request_open_lab(const at_request *request, GError **error);

/* The keys of its workers, once each. */
char **at_request_lab_keys(const at_request *request, GError **error);

/* A line on standard error. */
void at_tell(const char *news);
