#include "tuner/budget.h"

#include "measure/process.h"

#include <math.h>

/* A search is thought to have this much left to gain, or a little more than its closest neighbour
 * in the log gained; and as much again as it gained of late. */
static const double usual_gain = 0.05, least_gain = 0.01;

/* What is left to gain falls with the root of the effort, so its slope falls with this power. */
static const double diminishing = 1.5;

static double urgency(const at_claim *claim, at_budget budget, double dearest) {
    const at_standing *standing = at_search_standing(claim->search);
    if (standing->is_over)
        return -1;
    if (!standing->trials)
        return INFINITY;
    double effort = budget.seconds > 0 ? standing->effort : (double)standing->trials;
    double cost = standing->best ? fabs(standing->best->cost) : dearest;
    double expected =
        isnan(standing->headroom) ? usual_gain : least_gain + MAX(standing->headroom, 0);
    return claim->count * cost * (expected + standing->recent_gain) /
           pow(MAX(effort, 1e-9), diminishing);
}

/* A search in which nothing has worked yet counts as the dearest. */
static const at_claim *most_urgent(at_budget budget, const at_claim *claims, guint count) {
    double dearest = G_MINDOUBLE, most = -1;
    for (guint i = 0; i < count; i++) {
        const at_trial *best = at_search_standing(claims[i].search)->best;
        dearest = MAX(dearest, best ? fabs(best->cost) : 0);
    }
    const at_claim *chosen = NULL;
    for (guint i = 0; i < count; i++)
        if (urgency(&claims[i], budget, dearest) > most) {
            chosen = &claims[i];
            most = urgency(chosen, budget, dearest);
        }
    return chosen;
}

/* A round takes no more than half of what is left, until little is, so that others get theirs. */
static guint room_for(const at_search *search, gint64 left, guint count) {
    if (count > 1 && !at_search_standing(search)->trials)
        return 1;
    return (guint)MIN(count > 1 ? (left + 1) / 2 : left, G_MAXINT);
}

static gint64 started_trials(const at_claim *claim) {
    const at_standing *standing = at_search_standing(claim->search);
    return standing->trials + standing->pending;
}

/* Only one search at a time has pending trials: it collects them before another has a turn. */
gboolean at_budget_spend(at_budget budget, const at_claim *claims, guint count, GError **error) {
    double end = budget.seconds < 0 ? INFINITY : at_seconds() + budget.seconds;
    gint64 left = budget.seconds == 0 ? 0 : budget.trials < 0 ? G_MAXINT64 / 2 : budget.trials;
    for (const at_claim *last = NULL, *next;; last = next) {
        next = left ? most_urgent(budget, claims, count) : NULL;
        gboolean drains = last && last != next && at_search_standing(last->search)->pending;
        next = drains ? last : next;
        double finals = 0;
        for (guint i = 0; i < count; i++)
            finals += at_search_final_seconds(claims[i].search);
        if (!next || (at_search_standing(next->search)->trials && at_seconds() + finals >= end))
            return TRUE;
        if (last && last != next)
            at_search_rest(last->search);
        gint64 before = started_trials(next);
        if ((next->before_round && !next->before_round(next->data, error)) ||
            !at_search_round(next->search, drains ? 0 : room_for(next->search, left, count),
                             end - finals + at_search_final_seconds(next->search), error))
            return FALSE;
        left -= started_trials(next) - before;
    }
}
