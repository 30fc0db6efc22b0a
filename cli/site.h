/* Where a request is to measure: here, through a launcher, on a board, or in a lab. */
#pragma once

#include "cli/request.h"
#include "measure/local_site.h"

at_site *at_request_open_site(const at_request *request, at_waiter waiter, GError **error);

/* With the request's launcher and cores, and the runner that was installed beside this program. */
gboolean at_request_read_device(const at_request *request, at_waiter waiter,
                                at_local_options *options, GError **error);
