#include "measure/checkup.h"

#include "measure/kernel_evaluator.h"
#include "measure/runner/median.h"
#include "templates/default.h"
#include "templates/error.h"

#include <math.h>

enum { REPEATS = 13 };

/* Slow kernels are repeated less often. */
static const double longest_seconds = 2;

static gboolean repeat(at_evaluator *evaluator, const at_problem *problem, const at_config *config,
                       at_checkup *result, GError **error) {
    double costs[REPEATS], start = at_seconds();
    int count = 0;
    while (count < REPEATS && (count < 2 || at_seconds() - start < longest_seconds)) {
        evaluator->submit(evaluator, at_trial_new(at_config_copy(config)));
        g_autoptr(at_trial) trial = evaluator->collect(evaluator, NAN, error);
        if (!trial)
            return FALSE;
        if (trial->status != AT_OK)
            return at_fail(error, "the kernel %s ended in %s: %s", config->space->name,
                           at_status_name(trial->status), trial->message);
        costs[count++] = trial->cost;
    }
    double median = at_median(costs, count),
           range = costs[count - 1 - count / 4] - costs[count / 4];
    *result = (at_checkup){problem->key.metric, median, range > 0 ? range / fabs(median) : 0};
    return TRUE;
}

gboolean at_check_up(at_station *station, const at_workload *workload, at_checkup *result,
                     GError **error) {
    g_autoptr(at_problem) problem = at_problem_new(workload, &station->setting, error);
    g_autoptr(at_evaluator) evaluator =
        problem ? at_kernel_evaluator_new(station, problem, error) : NULL;
    if (!evaluator)
        return FALSE;
    gboolean has_own = FALSE;
    for (guint i = 0; i < problem->spaces->len; i++) {
        const at_space *space = g_ptr_array_index(problem->spaces, i);
        g_autoptr(at_config) config =
            at_template_is_builtin(space->template) ? NULL : at_space_default(space, NULL);
        if (config && !repeat(evaluator, problem, config, result, error))
            return FALSE;
        has_own |= config != NULL;
    }
    g_autoptr(at_config) config = has_own ? NULL : at_spaces_default(problem->spaces, error);
    return has_own || (config && repeat(evaluator, problem, config, result, error));
}
