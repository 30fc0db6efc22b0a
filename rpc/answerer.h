/* A worker's side of the roll call: what it answers, and whom it has heard. */
#pragma once

#include "rpc/link.h"
#include "rpc/roll.h"

typedef struct at_answerer at_answerer;

/* It must be freed after the link has been closed. */
at_answerer *at_answerer_new(at_link *link, const at_lab_device *device);
void at_answerer_free(at_answerer *answerer);
void at_answerer_update(at_answerer *answerer, const at_lab_device *device);

typedef enum { AT_WANTED, AT_WITHDRAWN, AT_USER_SILENT } at_demand;

at_demand at_answerer_demand(at_answerer *answerer, const char *id, gint64 job);
