/* What is asked of a device: compiled code or a program to check and time. It holds no template and
 * no space, so it can go over a wire. */
#pragma once

#include "templates/gpu.h"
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
    GBytes *inputs; /* the arguments that come from files; or NULL */
    gboolean is_program;
    char *pattern; /* of a program's cost, or NULL to time it */
    at_gpu_api gpu;
    gboolean returns_outputs;
} at_subject;

static inline gboolean at_subject_is_measured(const at_subject *subject) {
    return subject->harness || subject->is_program;
}

void at_subject_clear(at_subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_subject, at_subject_clear)

/* A program's commands, with a configuration's values in place. It owns them. */
typedef struct {
    char **run, **check, **variables; /* the check may be NULL */
    /* It runs among `files`, if there is such a table; else in `folder`; else in the current one.
     */
    char *folder;
    GHashTable *files;
} at_invocation;

/* An empty table from paths to GBytes, which owns both. */
GHashTable *at_files_new(void);

/* Whether it names something below the folder that it starts from. */
gboolean at_is_inner_path(const char *path);

/* A configuration that has been built. A program's has only an invocation and a result. */
typedef struct {
    GBytes *library;
    char *symbol;
    GArray *values;       /* gint64, of its run-time knobs or its plan */
    gboolean pack_varies; /* with those */
    at_trial *result;     /* has no configuration */
    at_invocation *invocation;
    GBytes *outputs; /* its first result, if the subject asks for that */
} at_entrant;

/* Copies its result to `trial`, but for the cost, which it returns; NAN for a failure. */
double at_entrant_report(const at_entrant *entrant, at_trial *trial);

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

/* Adds a program's entrant, and returns its invocation to be filled in. */
at_invocation *at_errand_invoke(at_errand *errand);

static inline at_entrant *at_errand_entrant(const at_errand *errand, guint index) {
    return &g_array_index(errand->entrants, at_entrant, index);
}
