/* Tuning workloads at one station, into one log: the search joined to measuring and recording. */
#pragma once

#include "db/log.h"
#include "measure/station.h"
#include "tuner/search.h"

typedef struct {
    at_station_options station; /* its waiter is the session's own */
    const char *log_path;
    const char *const *template_files; /* may be NULL */
    const at_strategy *strategy;
    guint32 seed;
    /* Optional. Called after each trial and about ten times a second, with NULL before a search has
     * begun. FALSE interrupts the session, which keeps the best so far. */
    gboolean (*on_progress)(const at_standing *standing, gpointer data);
    gpointer data;
} at_session_options;

typedef struct at_session at_session;

/* What the options point to must outlive the session. */
at_session *at_session_open(const at_session_options *options, GError **error);
void at_session_close(at_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_session, at_session_close)

const at_station *at_session_station(const at_session *session);

typedef struct {
    at_problem *problem;
    at_trial *best;      /* without a cost if nothing was measured, now or before */
    double default_cost; /* NAN if it failed or was not tried */
    gint64 trials, failed;
    at_trial *first_failure; /* or NULL */
    double seconds;
    gboolean interrupted;
} at_outcome;

/* The workload and the session must outlive the outcome. */
at_outcome *at_session_tune(at_session *session, const at_workload *workload, at_budget budget,
                            GError **error);
void at_outcome_free(at_outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_outcome, at_outcome_free)

/* The part of `left` that goes to the first of `count` workloads that are still to be tuned. */
at_budget at_budget_share(at_budget left, at_workload *const *workloads, guint count);
