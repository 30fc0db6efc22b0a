#include "cli/site.h"

#include "cli/lab.h"
#include "templates/error.h"

gboolean at_request_read_device(const at_request *request, at_waiter waiter,
                                at_local_options *options, GError **error) {
    g_autofree char *self = at_host_own_path(error);
    if (!self)
        return FALSE;
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(folder, "autotune-runner", NULL);
    *options = (at_local_options){g_intern_string(path), request->launcher, request->runner,
                                  request->cpus,         .waiter = waiter,  request->board};
    return TRUE;
}

at_site *at_request_open_site(const at_request *r, at_waiter waiter, GError **error) {
    at_local_options options;
    if (!r->lab && !r->rpc_key && !r->tracker)
        return at_request_read_device(r, waiter, &options, error)
                   ? at_local_site_open(&options, error)
                   : NULL;
    if (!r->launcher && !r->runner && !r->board && !r->cpus)
        return at_request_open_lab(r, error);
    at_refuse(error, "in a lab, --launcher, --board, --runner and --cpus are the worker's options; "
                     "leave them out here");
    return NULL;
}
