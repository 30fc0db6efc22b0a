#include "cli/command.h"
#include "cli/model.h"
#include "cli/present.h"
#include "cli/program.h"
#include "cli/site.h"
#include "cli/tuning.h"
#include "db/baseline.h"
#include "db/exchange/provenance.h"
#include "measure/rig.h"
#include "templates/metric.h"
#include "tuner/session.h"

#include <math.h>

/* So that a mistake on a file's last line does not wait for the lines before it to be tuned. */
static gboolean check_workloads(const at_request *request, const at_station *station,
                                GError **error) {
    for (guint i = 0; i < request->workloads->len; i++) {
        g_autoptr(at_problem) problem =
            at_problem_new(g_ptr_array_index(request->workloads, i), &station->setting, error);
        if (!problem || !at_rig_check_memory(problem->workload, station->options.site, error))
            return FALSE;
    }
    return TRUE;
}

static void print_outcome(const at_problem *problem, const at_outcome *outcome, double baseline) {
    at_print_heading(problem);
    at_print_trial(problem, outcome->best);
    at_print_gain(problem->key.metric, outcome);
    at_print_baseline(baseline, outcome->best);
    at_print_effort(outcome);
}

typedef struct {
    const at_request *request;
    at_tuning *tuning;
    json_t *results;
    at_outcome total;
    double cost; /* the sum of the times, by occurrence */
    gboolean has_result;
    GError *failure;
} tally;

/* A workload for which nothing worked fails the run, but only once the others have been tuned. */
static void on_outcome(const at_problem *problem, const at_outcome *outcome, gpointer data) {
    tally *t = data;
    at_progress_finish(&t->tuning->progress);
    t->total.trials += outcome->trials;
    t->total.failed += outcome->failed;
    t->total.strategy_seconds += outcome->strategy_seconds;
    t->total.interrupted = outcome->interrupted;
    t->cost += at_metric_is_time(problem->key.metric)
                   ? (double)problem->workload->count * at_trial_best_known_cost(outcome->best)
                   : NAN;
    t->has_result |= !isnan(outcome->best->cost);
    at_log *log = NULL;
    at_campaign_log(t->tuning->campaign, &log, NULL);
    double baseline =
        at_baseline_find(log, problem->key.task, problem->key.workload, problem->key.target);
    json_t *json = at_json_result(problem, outcome->best);
    json_object_set_new(json, "tvm_ms", at_json_number(baseline));
    at_json_add_cost(json, "default_", problem->key.metric, at_outcome_default_cost(outcome));
    json_array_append_new(t->results, at_json_add_effort(json, outcome));
    g_autofree char *what =
        g_strconcat(problem->workload->task->name, " ", problem->workload->text, NULL);
    if (outcome->trials || !t->has_result)
        at_check_outcome(outcome, what, t->failure ? NULL : &t->failure);
    at_note_first_failure(outcome);
    if (!t->request->json && (!isnan(outcome->best->cost) || !outcome->first_failure))
        print_outcome(problem, outcome, baseline);
}

static void print_next_step(const at_request *request, const at_station *station) {
    g_autofree char *spelling = at_request_spelling(request);
    const char *name = request->name    ? request->name
                       : request->model ? "net"
                       : request->workloads_file
                           ? "kernels"
                           : ((at_workload *)g_ptr_array_index(request->workloads, 0))->task->name;
    printf("Next: autotune emit%s%s --name %s -o %s%s.%s\n", spelling,
           station->without_openmp ? " --threads 1" : "", name, name,
           request->templates ? "_tuned" : "",
           station->setting.target.gpu.api == AT_CUDA              ? "cu"
           : request->model && !station->setting.target.is_plain_c ? "a"
                                                                   : "c");
}

static gboolean conclude(const at_request *request, at_station *station, gboolean is_brief,
                         tally *t, GError **error) {
    g_autoptr(json_t) json = request->json ? at_json_gather(request, t->results) : NULL;
    if (json && at_request_names_list(request))
        json_object_set_new(json, "time_ms", at_json_number(t->cost));
    if (!json && request->workloads->len > 1 && !isnan(t->cost))
        printf("All workloads, each as often as it occurs: %.4g ms\n", t->cost);
    if (request->model && !t->failure && !t->total.interrupted &&
        !at_models.hold_final(request, t->tuning, station, is_brief, json, error))
        return FALSE;
    t->total.seconds = at_seconds() - t->tuning->started;
    if (json)
        at_print_json(at_json_add_effort(g_steal_pointer(&json), &t->total));
    else if (t->has_result && (!request->model || at_models.is_whole(request, station)))
        print_next_step(request, station);
    return TRUE;
}

static gboolean tune(const at_request *request, at_tuning *tuning, at_station *station,
                     GError **error) {
    if (station->without_openmp)
        at_note("OpenMP does not work with %s, so kernels get one thread: %s", station->setting.cc,
                station->without_openmp);
    g_autoptr(json_t) results = json_array();
    tally t = {request, tuning, results};
    at_session session = {tuning->campaign, station, on_outcome, &t};
    at_progress_start(&tuning->progress, request->workloads->len);
    at_budget budget = at_tuning_budget_left(tuning);
    gboolean is_brief = request->model && at_models.reserve(request, station, &budget);
    if (request->model)
        at_models.note_unsupported(request);
    if (!at_session_tune(&session, request->workloads, budget, error) ||
        !conclude(request, station, is_brief, &t, error)) {
        g_clear_error(&t.failure);
        return FALSE;
    }
    if (t.failure)
        g_propagate_error(error, t.failure);
    return !t.failure;
}

static gboolean run(at_request *request, GError **error) {
    if (at_tuning_replay_file())
        return at_replay(request, error);
    if (at_request_first_option(request, AT_TAKES_KNOBS | AT_TAKES_PROGRAM))
        return at_tune_program(request, error);
    at_destination_options options;
    if (!at_request_read_options(request, FALSE, &options, error))
        return FALSE;
    at_run_info info = {.device = options.device};
    g_autofree char *commit =
        request->templates ? at_git_commit_of(*request->templates, &info.is_dirty) : NULL;
    info.commit = commit;
    g_auto(at_tuning) tuning = {0};
    if (!at_tuning_start(&tuning, at_log_path(request->db, NULL), info, error) ||
        !at_request_read_workloads(request, error))
        return FALSE;
    at_waiter waiter = at_campaign_waiter(tuning.campaign);
    g_autoptr(at_site) site = at_request_open_site(request, waiter, error);
    options.site = site;
    g_autoptr(at_destination) there = site ? at_destination_new(&options, NULL, error) : NULL;
    if (!there)
        return FALSE;
    g_autoptr(at_station) station = at_station_open(
        &(at_station_options){site, options.target, there->setting, options.cpus, tuning.timeout,
                              tuning.parallel, waiter, at_own_runner()},
        error);
    return station && check_workloads(request, station, error) &&
           tune(request, &tuning, station, error);
}

const at_command at_command_tune = {"tune",
                                    "search for the fastest kernel, and log every trial "
                                    "(the default command)",
                                    at_tuning_options, run,
                                    AT_TAKES_WORKLOAD | AT_TAKES_SETTING | AT_TAKES_KNOBS |
                                        AT_TAKES_PROGRAM | AT_TAKES_NAME | AT_TAKES_T1_KERNEL};
