/* Offers one device to a lab, and runs its jobs one at a time. */
#pragma once

#include "measure/local_site.h"
#include "rpc/lab_file.h"

typedef struct {
    const at_lab_file *lab;
    const char *key, *name;
    at_local_options device; /* its waiter ends the worker */
    void (*tell)(const char *news);
} at_worker_options;

/* Returns when the waiter says so, or when the lab no longer admits it. */
gboolean at_worker_run(const at_worker_options *options, GError **error);
