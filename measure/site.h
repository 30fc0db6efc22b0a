/* Where errands are run: one device that this machine reaches, or a lab's devices of one kind. */
#pragma once

#include "measure/errand.h"
#include "templates/cpu.h"

typedef struct at_site at_site;

/* For each API, a runner's reply when it was asked to open it, or why it could not; "" if it was
 * not asked. */
typedef struct {
    char of[AT_GPU_APIS][1000];
} at_gpu_reports;

/* NULL unless the report is of a GPU that opened. */
static inline const char *at_gpu_report_name(const char *report) {
    return g_str_has_prefix(report, "ok ") && strchr(report, '\t') ? strchr(report, '\t') + 1
                                                                   : NULL;
}

struct at_site {
    at_cpu cpu;
    int cores;
    double memory; /* bytes that a runner can get */
    /* These two may change in `attend`. */
    guint devices;
    guint backlog; /* how many errands it takes to keep them all busy */
    /* Readable when there is something to attend to. -1 if attending is what runs an errand, which
     * then needs the measuring cores to itself. */
    int news;

    /* The errand stays the caller's, and must live until it is done or withdrawn. */
    void (*post)(at_site *self, at_errand *errand);
    void (*withdraw)(at_site *self, at_errand *errand);

    /* Moves the errands on, and marks those that are done. It does not wait for news. */
    gboolean (*attend)(at_site *self, GError **error);

    /* Gives back the processes and the devices that no errand needs. */
    void (*rest)(at_site *self);

    void (*free)(at_site *self);

    at_gpu_reports gpus;
    /* If programs of this machine see its GPUs, the one that was chosen, or ""; else NULL. */
    const char *gpu_here;
};

/* `*driver` is its major version. Where there is none, `*device` is the site's CPU. */
gboolean at_site_find_gpu(const at_site *site, at_gpu_api api, at_cpu *device, int *driver,
                          GError **error);

static inline gboolean at_site_is_remote(const at_site *site) {
    return site->news >= 0;
}

static inline void at_site_free(at_site *site) {
    site->free(site);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_site, at_site_free)
