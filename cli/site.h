/* Where a request is to measure: here, through a launcher, on a board, or in a lab. */
#pragma once

#include "cli/request.h"
#include "measure/local_site.h"

at_site *at_request_open_site(const at_request *request, at_waiter waiter, GError **error);

/* The one that was installed beside this program. */
const char *at_own_runner(void);

/* With the request's launcher, cores and GPU. */
at_local_options at_request_device(const at_request *request, at_waiter waiter);

/* For a look-up that is for a GPU and names no device, makes this machine the site of `options`.
 * Returns that, or NULL. */
at_site *at_request_look_for_gpu(const at_request *request, at_destination_options *options);
