#include "cli/site.h"

#include "cli/lab.h"
#include "templates/error.h"

const char *at_own_runner(void) {
    g_autofree char *self = at_host_own_path(NULL),
                    *folder = self ? g_path_get_dirname(self) : NULL;
    g_autofree char *path = g_build_filename(folder ? folder : "", "autotune-runner", NULL);
    return g_intern_string(path);
}

at_local_options at_request_device(const at_request *r, at_waiter waiter) {
    return (at_local_options){at_own_runner(),  r->launcher, r->runner, r->cpus,
                              .waiter = waiter, r->board,    r->gpu,    r->gpu_apis};
}

at_site *at_request_look_for_gpu(const at_request *r, at_destination_options *options) {
    at_local_options here = at_request_device(r, (at_waiter){0});
    at_site *site = here.gpu_apis && !options->device && !options->board
                        ? at_local_site_open(&here, NULL)
                        : NULL;
    options->site = site;
    return site;
}

at_site *at_request_open_site(const at_request *r, at_waiter waiter, GError **error) {
    at_local_options options = at_request_device(r, waiter);
    if (!r->lab && !r->rpc_key && !r->tracker)
        return at_local_site_open(&options, error);
    if (!r->launcher && !r->runner && !r->board && !r->cpus && !r->gpu)
        return at_request_open_lab(r, error);
    at_refuse(error,
              "in a lab, --launcher, --board, --runner, --gpu and --cpus are the worker's options; "
              "leave them out here");
    return NULL;
}
