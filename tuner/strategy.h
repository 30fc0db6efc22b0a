/* A strategy only proposes and learns; the search owns the budget. A new one is a file that fills
 * in an at_strategy, and a row in strategy.c. */
#pragma once

#include "templates/precedent.h"
#include "tuner/ledger.h"

/* What a strategy may know, and where its proposals go. */
typedef struct {
    at_ledger *ledger;
    GRand *rand;
    guint width;         /* how many new builds a round should hold */
    gint64 trial_budget; /* roughly, of the whole search; -1 where trials are not what is scarce */
    double build_seconds, run_seconds; /* the mean for a build and for a trial; 0 at first */
    GArray *precedents;                /* another array whenever more of them are known */
    GPtrArray *round;                  /* the configurations proposed for this round */
    guint room;                        /* how many it may hold */
    gboolean has_opened;               /* the templates' defaults have been proposed */
} at_field;

/* Takes over `config`, which may be NULL. FALSE unless it is new and there is room. */
gboolean at_field_propose(at_field *field, at_config *config);

/* Proposes up to `count` draws from the ledger, the spaces taking turns. */
void at_field_propose_draws(at_field *field, guint count, gboolean random);

/* Proposes what is known to be worth trying before anything has been measured, and was not yet:
 * the winners of similar problems, or else the templates' defaults. Returns whether there was any.
 */
gboolean at_field_propose_openings(at_field *field);

typedef struct {
    const char *name;
    void *(*start)(at_field *field); /* optional, with `learn` and `finish` */
    /* If it proposes nothing, the search draws at random. */
    void (*propose)(void *state, at_field *field);
    /* A lower `loss` is better; NAN is a failure. */
    void (*learn)(void *state, const at_config *config, double loss);
    void (*finish)(void *state);
    const char *const *aliases; /* optional; NULL ends them */
} at_strategy;

/* The default comes first; NULL ends the list. */
extern const at_strategy *const at_strategies[];

const at_strategy *at_strategy_find(const char *name, GError **error);
