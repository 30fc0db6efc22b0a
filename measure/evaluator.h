/* All that the search knows of measuring: trials go in, and come back with a cost, of which less
 * is better, or a typed failure. An error, on the other hand, ends the search. */
#pragma once

#include "templates/trial.h"

typedef struct at_evaluator at_evaluator;

struct at_evaluator {
    guint width; /* how many trials that each need a build of their own it can use at once */

    /* Takes over `trial`, until it is collected. */
    void (*submit)(at_evaluator *self, at_trial *trial);

    /* Any one finished trial; some must be outstanding. One that is clearly worse than `best`, the
     * cost to beat or NAN, may be measured only roughly. */
    at_trial *(*collect)(at_evaluator *self, double best, GError **error);

    /* Drops the outstanding trials, and gives back what others may need until the next one. */
    void (*abandon)(at_evaluator *self);

    /* Optional. Measures trials afresh in their final form, in turn, for about `seconds`, and sets
     * the confirmed cost of each, or fails it. */
    gboolean (*confirm)(at_evaluator *self, at_trial *const *trials, guint count, double seconds,
                        GError **error);

    /* Optional. Says that `config` is to be confirmed, which may be prepared along with other work.
     */
    void (*expect)(at_evaluator *self, const at_config *config);

    void (*free)(at_evaluator *self);

    /* Like `width`, these may change as trials are collected. */
    guint devices; /* that measure side by side; 0 counts as 1 */
    guint lead;    /* trials that should stay outstanding while the next ones are chosen */
};

static inline void at_evaluator_free(at_evaluator *evaluator) {
    evaluator->free(evaluator);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_evaluator, at_evaluator_free)
