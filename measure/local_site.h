/* The site of one device: this machine, or what a launcher reaches from it. */
#pragma once

#include "measure/process.h"
#include "measure/site.h"

typedef struct {
    const char *own_runner; /* the path of the one that was built with this program */
    const char *launcher;   /* a command that starts a program on the device, or NULL */
    const char *runner;     /* a path that the launcher understands; NULL supplies one */
    const char *cpus;       /* as at_cores_plan takes them */
    gboolean is_confined;   /* the runner gets next to none of our environment */
    double most_seconds;    /* for one run, whatever an errand asks; 0 for no limit */
    double most_memory;     /* bytes; 0 for what is free */
    at_waiter waiter;
    const char *board; /* as at_board_read takes it, or NULL */
    const char *gpu;   /* the number of one, or a part of its name; NULL for the first */
    guint gpu_apis;    /* a bit for each that is to be looked for */
} at_local_options;

/* What the options point to must outlive the site. */
at_site *at_local_site_open(const at_local_options *options, GError **error);
