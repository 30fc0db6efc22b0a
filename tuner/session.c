#include "tuner/session.h"

#include "db/lookup.h"
#include "db/recorder.h"
#include "measure/kernel_evaluator.h"
#include "templates/default.h"
#include "templates/error.h"

#include <math.h>

struct at_session {
    at_session_options options;
    at_station *station;
    at_log *log;
    gboolean interrupted;
    /* Of the workload being tuned. */
    at_search *search;
    at_recorder *recorder;
    GError *log_failure;
};

static gboolean keep_waiting(gpointer data) {
    at_session *s = data;
    if (s->recorder && !s->log_failure)
        at_recorder_commit(s->recorder, FALSE, &s->log_failure);
    if (s->options.on_progress &&
        !s->options.on_progress(s->search ? at_search_standing(s->search) : NULL, s->options.data))
        s->interrupted = TRUE;
    return !s->interrupted && !s->log_failure && !(s->search && at_search_is_overdue(s->search));
}

at_session *at_session_open(const at_session_options *options, GError **error) {
    g_autoptr(at_session) s = g_new0(at_session, 1);
    s->options = *options;
    s->options.station.waiter = (at_waiter){keep_waiting, s};
    s->station = at_station_open(&s->options.station, error);
    return s->station ? g_steal_pointer(&s) : NULL;
}

void at_session_close(at_session *s) {
    g_clear_pointer(&s->log, at_log_close);
    g_clear_pointer(&s->station, at_station_close);
    g_free(s);
}

const at_station *at_session_station(const at_session *s) {
    return s->station;
}

static gboolean record_trial(const at_trial *trial, gpointer data, GError **error) {
    at_session *s = data;
    at_recorder_add(s->recorder, trial);
    keep_waiting(s);
    if (s->interrupted || s->log_failure)
        g_set_error_literal(error, AT_ERROR, AT_ERROR_CANCELLED, "interrupted");
    return !s->interrupted && !s->log_failure;
}

static void remember(const at_trial *trial, gpointer search) {
    at_search_remember(search, trial);
}

static gboolean search_and_confirm(at_session *s, at_budget budget, GError **error) {
    if (s->interrupted || budget.trials == 0 || budget.seconds == 0)
        return TRUE;
    g_autoptr(GPtrArray) finalists = g_ptr_array_new();
    return at_recorder_replay(s->recorder, remember, s->search, error) &&
           at_search_run(s->search, error) && at_recorder_commit(s->recorder, TRUE, error) &&
           at_search_confirm(s->search, finalists, error) &&
           at_recorder_confirm(s->recorder, finalists, at_search_standing(s->search)->best, error);
}

/* Whatever went wrong, the trials so far are committed. Being interrupted is no error. */
static gboolean run_search(at_session *s, at_budget budget, GError **error) {
    g_autoptr(GError) problem = NULL;
    search_and_confirm(s, budget, &problem);
    if (!s->log_failure)
        at_recorder_commit(s->recorder, TRUE, &s->log_failure);
    if (g_error_matches(problem, AT_ERROR, AT_ERROR_CANCELLED) || s->log_failure)
        g_clear_error(&problem);
    if (!problem && !s->log_failure)
        return TRUE;
    g_propagate_error(error,
                      problem ? g_steal_pointer(&problem) : g_steal_pointer(&s->log_failure));
    return FALSE;
}

/* The result is what a look-up now gives, so that the two cannot disagree. */
static gboolean fill_outcome(at_session *s, at_outcome *outcome, GError **error) {
    const at_standing *standing = at_search_standing(s->search);
    g_autoptr(at_answer) answer = at_lookup(s->log, outcome->problem, error);
    if (!answer)
        return FALSE;
    outcome->best = g_steal_pointer(&answer->trial);
    outcome->trials = standing->trials;
    outcome->failed = standing->failed;
    outcome->first_failure =
        standing->first_failure ? at_trial_copy(standing->first_failure) : NULL;
    outcome->interrupted = s->interrupted;
    outcome->default_cost = !standing->default_trial ? NAN
                            : isnan(outcome->best->confirmed_cost)
                                ? standing->default_trial->cost
                                : at_trial_best_known_cost(standing->default_trial);
    return TRUE;
}

static gboolean tune(at_session *s, at_outcome *outcome, at_budget budget, GError **error) {
    const at_problem *problem = outcome->problem;
    g_autoptr(at_config) default_config = at_spaces_default(problem->spaces, error);
    g_autoptr(at_answer) known = default_config ? at_lookup(s->log, problem, error) : NULL;
    g_autoptr(at_evaluator) evaluator =
        known ? at_kernel_evaluator_new(s->station, problem, error) : NULL;
    if (!evaluator)
        return FALSE;
    at_run_info info = {s->options.strategy->name, evaluator->unit, s->options.seed,
                        s->options.station.timeout};
    g_autoptr(at_recorder) recorder = at_recorder_new(s->log, problem, &info, error);
    if (!recorder)
        return FALSE;
    g_autoptr(at_search) search = at_search_new(
        &(at_search_options){problem->spaces, evaluator, s->options.strategy, s->options.seed,
                             budget, default_config, known->trial->config, record_trial, s});
    s->recorder = recorder;
    s->search = search;
    gboolean succeeded = run_search(s, budget, error) && fill_outcome(s, outcome, error);
    s->recorder = NULL;
    s->search = NULL;
    return succeeded;
}

at_outcome *at_session_tune(at_session *s, const at_workload *workload, at_budget budget,
                            GError **error) {
    double start = at_seconds();
    g_autoptr(at_outcome) outcome = g_new0(at_outcome, 1);
    outcome->problem =
        at_problem_new(workload, &s->station->setting, s->options.template_files, error);
    /* The log is opened last, so that bad input leaves none behind. */
    if (!outcome->problem ||
        (!s->log && !(s->log = at_log_open(s->options.log_path, TRUE, error))) ||
        !tune(s, outcome, budget, error))
        return NULL;
    outcome->seconds = at_seconds() - start;
    return g_steal_pointer(&outcome);
}

void at_outcome_free(at_outcome *outcome) {
    g_clear_pointer(&outcome->best, at_trial_free);
    g_clear_pointer(&outcome->first_failure, at_trial_free);
    g_clear_pointer(&outcome->problem, at_problem_free);
    g_free(outcome);
}

/* A gain counts by the time that a workload takes in all, but it comes ever more slowly. */
static double weight(const at_workload *workload) {
    return sqrt((double)workload->count * (at_signature_flops(&workload->signature) +
                                           10 * at_signature_bytes(&workload->signature)));
}

at_budget at_budget_share(at_budget left, at_workload *const *workloads, guint count) {
    double total = 0;
    for (guint i = 0; i < count; i++)
        total += weight(workloads[i]);
    double share = weight(workloads[0]) / total;
    if (left.trials > 0) /* each gets one trial before any gets two */
        left.trials = 1 + (gint64)(share * (double)MAX(left.trials - (gint64)count, 0) + 0.5);
    if (left.seconds > 0)
        left.seconds *= share;
    return left;
}
