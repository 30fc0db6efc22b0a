/* Where errands are run: one device that this machine reaches, or a lab's devices of one kind. */
#pragma once

#include "measure/errand.h"
#include "templates/cpu.h"

typedef struct at_site at_site;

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
};

static inline gboolean at_site_is_remote(const at_site *site) {
    return site->news >= 0;
}

static inline void at_site_free(at_site *site) {
    site->free(site);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_site, at_site_free)
