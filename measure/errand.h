/* What is asked of a device: compiled code to check and time. It holds no template and no space, so
 * it can go over a wire. */
#pragma once

#include "templates/trial.h"

/* A workload, and how to measure on it. */
typedef struct {
    char *id;        /* the same for errands that can share a runner */
    GBytes *harness; /* the library of at_harness_source; with NULL, libraries are only loaded */
    double bytes;    /* of its tensors */
    double tolerance;
    double timeout;   /* seconds for one run; 0 scales it with the workload */
    double cutoff_ms; /* above this a rough time will do; may be infinite */
    gboolean cold;
    int threads;
} at_subject;

void at_subject_clear(at_subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_subject, at_subject_clear)

/* A configuration that has been compiled. */
typedef struct {
    GBytes *library;
    char *symbol;
    GArray *values;       /* gint64, of its run-time knobs */
    gboolean pack_varies; /* with those */
    at_trial *result;     /* has no configuration; its cost is in milliseconds */
} at_entrant;

typedef struct {
    const at_subject *subject;
    GArray *entrants;
    /* A heat checks its entrants thoroughly, and times them in turn for about this long. A trial
     * has NAN, and one entrant. */
    double heat_seconds;
    guint losses; /* devices that took it and never answered */
    gboolean is_done;
} at_errand;

/* The subject must outlive it. */
at_errand *at_errand_new(const at_subject *subject, double heat_seconds);
void at_errand_free(at_errand *errand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_errand, at_errand_free)

/* Takes over `values`, which may be NULL. */
void at_errand_add(at_errand *errand, GBytes *library, const char *symbol, GArray *values,
                   gboolean pack_varies);

static inline at_entrant *at_errand_entrant(const at_errand *errand, guint index) {
    return &g_array_index(errand->entrants, at_entrant, index);
}
