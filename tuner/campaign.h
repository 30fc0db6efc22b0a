/* Searches joined to the log: they resume from it, start warm from it, and record into it. */
#pragma once

#include "db/recorder.h"
#include "measure/process.h"
#include "templates/problem.h"
#include "tuner/budget.h"

/* Over all searches so far. */
typedef struct {
    gint64 trials, failed;
    guint searches, with_result;
    double cost;          /* the sum of their best, each as often as it is paid */
    const at_trial *best; /* of the search under way; may be NULL */
    const char *metric;   /* of all of them; NULL if they differ in it */
} at_overview;

typedef struct {
    const char *log_path; /* NULL keeps no log */
    const at_strategy *strategy;
    at_run_info info; /* but for the tuner and the CPU */
    /* Optional. Called after each trial and about ten times a second. FALSE interrupts the
     * campaign, which keeps the best so far. */
    gboolean (*on_progress)(const at_overview *overview, gpointer data);
    gpointer data;
} at_campaign_options;

typedef struct at_campaign at_campaign;

/* What the options point to must outlive the campaign. */
at_campaign *at_campaign_new(const at_campaign_options *options);
void at_campaign_free(at_campaign *campaign);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_campaign, at_campaign_free)

/* For evaluators to wait with. It commits trials, reports progress, and keeps to the budget. */
at_waiter at_campaign_waiter(at_campaign *campaign);

/* Opens the log on first use, so that bad input leaves none behind. NULL in `*log` if none is kept.
 */
gboolean at_campaign_log(at_campaign *campaign, at_log **log, GError **error);

/* What to search. */
typedef struct {
    const at_key *key;
    const at_problem *problem; /* the one with this key, if it has one */
    at_evaluator *evaluator;
    const at_config *default_config, *favourite; /* each may be NULL */
    const at_cpu *cpu;                           /* the one that measures, if any does */
} at_job;

typedef struct {
    at_trial *best, *default_trial, *first_failure; /* each may be NULL */
    gint64 trials, failed;
    double seconds, strategy_seconds;
    gboolean interrupted;
} at_outcome;

void at_outcome_clear(at_outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_outcome, at_outcome_clear)

/* Fills in an outcome for each job. Whatever goes wrong, the trials so far are committed. Being
 * interrupted is no error. */
gboolean at_campaign_run(at_campaign *campaign, const at_job *jobs, at_outcome *outcomes,
                         guint count, at_budget budget, GError **error);
