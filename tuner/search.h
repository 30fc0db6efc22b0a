/* One search. It sees spaces, an evaluator and a strategy, and goes on a round at a time. */
#pragma once

#include "measure/evaluator.h"
#include "tuner/strategy.h"

typedef struct {
    const GPtrArray *spaces;
    at_evaluator *evaluator;
    const at_strategy *strategy;
    guint32 seed;
    gint64 trial_budget;   /* roughly what it will get, for the strategy; else negative */
    gint64 early_stopping; /* it is over after so many trials without a new best; else negative */
    gboolean stops_by_itself; /* once going on is unlikely to pay */
    /* Each may be NULL. They are tried first, and are always in the final. */
    const at_config *default_config, *favourite;
    /* Optional. Sees each new trial; an error from it ends the search. */
    gboolean (*on_trial)(const at_trial *trial, gpointer data, GError **error);
    gpointer data;
} at_search_options;

typedef struct {
    gint64 trials, failed;            /* this search's own */
    guint pending;                    /* submitted, and not yet collected */
    double seconds, strategy_seconds; /* in its rounds and its final, and the strategy's part */
    double effort;        /* the seconds that its trials took, without waits for other searches */
    const at_trial *best; /* NULL while nothing has worked */
    const at_trial *default_trial; /* NULL until it has been tried */
    const at_trial *first_failure;
    double recent_gain; /* as a share of the best, over the latter half of its trials or so */
    double headroom;    /* that of the closest precedent that has one; or NAN */
    gboolean is_over;   /* its spaces or its time are used up, or it stopped early */
} at_standing;

typedef struct at_search at_search;

/* What the options point to must outlive the search. */
at_search *at_search_new(const at_search_options *options);
void at_search_free(at_search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_search, at_search_free)

/* Learns from a trial of an earlier search, and will not repeat it. */
void at_search_remember(at_search *search, const at_trial *trial);

/* Takes over `precedents`, an array of at_precedent, in place of any earlier ones. */
void at_search_advise(at_search *search, GArray *precedents);

/* Starts up to `room` trials, and collects all but the evaluator's lead; with no room, all. Once it
 * has had one, it stops in time to end its final by `deadline`, which is on the clock of
 * at_seconds. */
gboolean at_search_round(at_search *search, guint room, double deadline, GError **error);

/* Drops the pending trials, and frees the evaluator's processes and builds until the next round. */
void at_search_rest(at_search *search);

/* Whether a round is under way and past its time. An evaluator's wait should then be cancelled. */
gboolean at_search_is_overdue(const at_search *search);

/* About how long at_search_confirm would take now. */
double at_search_final_seconds(const at_search *search);

/* Lets the evaluator start on what the final would need now. Before the first round, that is the
 * default and the favourite. */
void at_search_prepare(at_search *search);

/* Measures the leaders and the default again, in turn, and makes the winner the best. Appends the
 * trials that took part to `finalists`; the search keeps them. */
gboolean at_search_confirm(at_search *search, GPtrArray *finalists, GError **error);

const at_standing *at_search_standing(const at_search *search);
