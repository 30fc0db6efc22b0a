/* Running whole networks at a station. */
#pragma once

#include "measure/station.h"
#include "model/code.h"

/* A network with a kernel for each workload. */
typedef struct {
    const at_kernel *kernels;
    GBytes *library; /* the first race builds it */
    /* Medians, in the station's metric. */
    double cost;
    double *step_costs;
    GBytes *results; /* see at_entry_output */
} at_entry;

void at_entry_clear(at_entry *entry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_entry, at_entry_clear)

/* Runs them in turn for about `seconds`. Inputs without values get random ones. */
gboolean at_network_race(at_station *station, const at_network *network, at_entry *const *entries,
                         guint count, double seconds, GError **error);

const void *at_entry_output(const at_entry *entry, const at_network *network, guint index);

/* Whether a lab's messages can hold the network and its results. */
gboolean at_network_fits_site(const at_network *network, const at_site *site);
