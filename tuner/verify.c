#include "tuner/verify.h"

#include "measure/kernel_evaluator.h"

#include <math.h>

/* Noise only ever slows a kernel, so a slow one is timed again, for longer, before it is blamed. */
enum { ATTEMPTS = 4 };
static const double first_seconds = 0.15;

gboolean at_verify(at_station *station, at_log *log, const at_workload *workload, double threshold,
                   at_verdict *v, GError **error) {
    const guint build = 1U << AT_PART_COMPILER | 1U << AT_PART_CFLAGS | 1U << AT_PART_TEMPLATE;
    v->problem = at_problem_new(workload, &station->setting, error);
    v->answer = v->problem ? at_lookup(log, v->problem, error) : NULL;
    if (!v->answer || v->answer->origin == AT_DEFAULT || v->answer->differences & ~build)
        return v->answer != NULL;
    g_autoptr(at_evaluator) evaluator = at_kernel_evaluator_new(station, v->problem, error);
    if (!evaluator)
        return FALSE;
    v->trial = at_trial_new(at_config_copy(v->answer->trial->config));
    v->has_regressed = TRUE;
    double least = NAN;
    for (int i = 0; i < ATTEMPTS && v->has_regressed && v->trial->status == AT_OK; i++) {
        if (!evaluator->confirm(evaluator, &v->trial, 1, ldexp(first_seconds, i), error))
            return FALSE;
        evaluator->abandon(evaluator);
        least = v->trial->confirmed_cost = fmin(least, v->trial->confirmed_cost);
        v->has_regressed =
            v->trial->status != AT_OK ||
            least > v->answer->recorded_cost + threshold * fabs(v->answer->recorded_cost);
    }
    return TRUE;
}

void at_verdict_clear(at_verdict *v) {
    g_clear_pointer(&v->trial, at_trial_free);
    g_clear_pointer(&v->answer, at_answer_free);
    g_clear_pointer(&v->problem, at_problem_free);
}
