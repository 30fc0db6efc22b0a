/* One budget, shared by several searches. */
#pragma once

#include "tuner/search.h"

/* A negative number sets no limit. With none on trials or seconds, each search stops by itself. */
typedef struct {
    gint64 trials;
    double seconds;        /* the finals included */
    gint64 early_stopping; /* trials in a row without a new best, for each search */
} at_budget;

static inline gboolean at_budget_is_open(at_budget budget) {
    return budget.trials < 0 && budget.seconds < 0;
}

typedef struct {
    at_search *search;
    double count; /* how often its cost is paid */
    /* Optional. Called before each of its rounds; an error from it ends them all. */
    gboolean (*before_round)(gpointer data, GError **error);
    gpointer data;
} at_claim;

/* Gives each round to the search that is expected to lower the sum of costs most, and leaves time
 * for the finals. While trials last, each search gets one, however short the time. */
gboolean at_budget_spend(at_budget budget, const at_claim *claims, guint count, GError **error);
