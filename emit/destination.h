/* Where kernels are to run and how they are built, from the options that users give. */
#pragma once

#include "db/log.h"
#include "measure/site.h"
#include "templates/problem.h"

/* NULL and 0 take the defaults. */
typedef struct {
    const char *target, *cpus, *cc, *cflags, *cache;
    const char *device; /* one of the log's, in place of this machine */
    int threads;
    double tolerance;
    const GPtrArray *templates; /* users', which must outlive the destination */
    const char *limits[AT_BUFFERS];
    const char *board;
    const at_site *site; /* the place where a run measures, in place of a device */
} at_destination_options;

typedef struct {
    at_setting setting; /* with the compiler's identity only guessed */
    char *cc, *cflags, *compiler;
} at_destination;

/* `log` may be NULL, and is needed only during the call. */
at_destination *at_destination_new(const at_destination_options *options, at_log *log,
                                   GError **error);
void at_destination_free(at_destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_destination, at_destination_free)
