/* The search loop. It sees spaces, an evaluator and a strategy, and owns the budget. */
#pragma once

#include "measure/evaluator.h"
#include "tuner/strategy.h"

/* A negative number sets no limit. With no limit on trials or seconds, the search stops by itself.
 */
typedef struct {
    gint64 trials;
    double seconds;        /* the final included */
    gint64 early_stopping; /* trials in a row without a new best */
} at_budget;

typedef struct {
    const GPtrArray *spaces;
    at_evaluator *evaluator;
    const at_strategy *strategy;
    guint32 seed;
    at_budget budget;
    /* Each may be NULL. They are tried first, and are always in the final. */
    const at_config *default_config, *favourite;
    /* Optional. Sees each new trial; an error from it ends the search. */
    gboolean (*on_trial)(const at_trial *trial, gpointer data, GError **error);
    gpointer data;
} at_search_options;

typedef struct {
    gint64 trials, failed;         /* this search's own */
    const at_trial *best;          /* NULL while nothing has worked */
    const at_trial *default_trial; /* NULL until it has been tried */
    const at_trial *first_failure;
} at_standing;

typedef struct at_search at_search;

/* What the options point to must outlive the search. */
at_search *at_search_new(const at_search_options *options);
void at_search_free(at_search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_search, at_search_free)

/* Learns from a trial of an earlier search, and will not repeat it. */
void at_search_remember(at_search *search, const at_trial *trial);

/* Runs trials until the budget or the spaces are used up. */
gboolean at_search_run(at_search *search, GError **error);

/* Whether at_search_run is past its time. An evaluator's wait should then be cancelled. */
gboolean at_search_is_overdue(const at_search *search);

/* Measures the leaders and the default again, in turn, and makes the winner the best. Appends the
 * trials that took part to `finalists`; the search keeps them. */
gboolean at_search_confirm(at_search *search, GPtrArray *finalists, GError **error);

const at_standing *at_search_standing(const at_search *search);
