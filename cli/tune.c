#include "cli/command.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "measure/rig.h"
#include "templates/error.h"
#include "tuner/session.h"

#include <math.h>
#include <signal.h>

static struct { char *trials, *time, *early_stopping, *tuner, *seed, *timeout, *parallel; } given;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("trials", 0, &given.trials, "N", "Stop after N trials in all"),
    AT_TEXT_OPTION("time", 0, &given.time, "SECONDS",
                   "Stop after this long (with neither: by itself)"),
    AT_TEXT_OPTION("early-stopping", 0, &given.early_stopping, "N",
                   "Stop after N trials with no new best"),
    AT_TEXT_OPTION("tuner", 0, &given.tuner, "NAME", "model (default), random or gridsearch"),
    AT_TEXT_OPTION("seed", 0, &given.seed, "N", "Of the search (default: a new one each run)"),
    AT_TEXT_OPTION("timeout", 0, &given.timeout, "SECONDS",
                   "For a run of one trial (default: by workload)"),
    AT_TEXT_OPTION("parallel", 0, &given.parallel, "N",
                   "Compilers at once (default: one for each core)"),
    {0},
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

static void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static gboolean on_progress(const at_standing *standing, gpointer progress) {
    if (standing)
        at_progress_show(progress, standing);
    return !interrupted;
}

static gboolean read_options(at_session_options *session, at_budget *budget, GError **error) {
    gint64 seed = g_random_int(), parallel = 0;
    *budget = (at_budget){-1, -1, -1};
    session->strategy = given.tuner ? at_strategy_find(given.tuner, error) : at_strategies[0];
    if (!session->strategy ||
        !at_read_count("--trials", given.trials, 0, G_MAXINT32, &budget->trials, error) ||
        !at_read_amount("--time", given.time, TRUE, &budget->seconds, error) ||
        !at_read_count("--early-stopping", given.early_stopping, 1, G_MAXINT32,
                       &budget->early_stopping, error) ||
        !at_read_count("--seed", given.seed, 0, G_MAXUINT32, &seed, error) ||
        !at_read_amount("--timeout", given.timeout, FALSE, &session->station.timeout, error) ||
        !at_read_count("--parallel", given.parallel, 1, CPU_SETSIZE, &parallel, error))
        return FALSE;
    session->seed = (guint32)seed;
    session->station.parallel = (int)parallel;
    return TRUE;
}

/* So that a mistake on a file's last line does not wait for the lines before it to be tuned. */
static gboolean check_workloads(const at_request *request, GError **error) {
    for (guint i = 0; i < request->workloads->len; i++) {
        g_autoptr(at_problem) problem = at_request_problem(request, i, error);
        if (!problem || !at_rig_check_memory(problem->workload, error))
            return FALSE;
    }
    return TRUE;
}

/* It is built and installed beside this program. */
static char *find_runner(GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    g_autofree char *folder = self ? g_path_get_dirname(self) : NULL;
    return folder ? g_build_filename(folder, "autotune-runner", NULL) : NULL;
}

static json_t *outcome_json(const at_outcome *outcome) {
    json_t *json = at_json_result(outcome->problem, outcome->best);
    json_object_update_new(json, json_pack("{so sI sI sf sb}", "default_time_ms",
                                           at_json_number(outcome->default_cost), "trials",
                                           (json_int_t)outcome->trials, "failed",
                                           (json_int_t)outcome->failed, "elapsed_s",
                                           outcome->seconds, "interrupted", outcome->interrupted));
    return json;
}

static void print_outcome(const at_outcome *outcome) {
    at_print_heading(outcome->problem);
    at_print_trial(outcome->problem, outcome->best);
    if (!isnan(outcome->default_cost))
        at_print_field("gain", "%.2fx over the default's %.4g ms",
                       outcome->default_cost / at_trial_best_known_cost(outcome->best),
                       outcome->default_cost);
    at_print_field("trials", "%" G_GINT64_FORMAT " in %.1f s, %" G_GINT64_FORMAT " failed%s",
                   outcome->trials, outcome->seconds, outcome->failed,
                   outcome->interrupted ? " (interrupted)" : "");
}

/* A workload for which nothing worked fails the run, but only once the others have been tuned. */
static void report_failures(const at_outcome *outcome, GError **failure) {
    const at_trial *first = outcome->first_failure;
    const at_workload *workload = outcome->problem->workload;
    gboolean is_fruitless = isnan(outcome->best->cost) || outcome->failed == outcome->trials;
    if (first && is_fruitless && !*failure)
        at_fail(failure, "no trial of %s %s succeeded; the first ended in %s: %s",
                workload->task->name, workload->text, at_status_name(first->status),
                first->message);
    else if (first)
        at_note("first failure: %s, %s: %s", first->config->space->name,
                at_status_name(first->status), first->message);
}

typedef struct {
    json_t *results;
    gint64 trials, failed;
    gboolean has_result;
    GError *failure;
} tally;

static gboolean tune_all(const at_request *request, at_session *session, at_budget left,
                         at_progress *progress, double started, tally *t, GError **error) {
    at_workload *const *workloads = (at_workload *const *)request->workloads->pdata;
    at_budget whole = left;
    for (guint i = 0, count = request->workloads->len; i < count; i++) {
        if (whole.seconds > 0) /* a workload that comes too late still gets its default checked */
            left.seconds = MAX(whole.seconds - (at_seconds() - started), 1e-3);
        if (count > 1 && !interrupted)
            at_note("[%u/%u] %s %s", i + 1, count, workloads[i]->task->name, workloads[i]->text);
        at_progress_start(progress);
        g_autoptr(at_outcome) outcome = at_session_tune(
            session, workloads[i], at_budget_share(left, workloads + i, count - i), error);
        at_progress_finish(progress);
        if (!outcome)
            return FALSE;
        t->trials += outcome->trials;
        t->failed += outcome->failed;
        t->has_result |= !isnan(outcome->best->cost);
        left.trials = whole.trials < 0 ? -1 : whole.trials - t->trials;
        json_array_append_new(t->results, outcome_json(outcome));
        report_failures(outcome, &t->failure);
        if (!request->json && (!isnan(outcome->best->cost) || !outcome->first_failure))
            print_outcome(outcome);
    }
    return TRUE;
}

static void conclude(const at_request *request, const at_station *station, const tally *t,
                     double started) {
    if (request->json) {
        json_t *json = at_json_gather(request, t->results);
        json_object_update_new(json, json_pack("{sI sI sf}", "trials", (json_int_t)t->trials,
                                               "failed", (json_int_t)t->failed, "elapsed_s",
                                               at_seconds() - started));
        at_print_json(json);
    } else if (t->has_result) {
        g_autofree char *spelling = at_request_spelling(request);
        const char *name =
            request->workloads_file
                ? "kernels"
                : ((at_workload *)g_ptr_array_index(request->workloads, 0))->task->name;
        printf("Next: autotune emit%s%s --name %s -o %s.c\n", spelling,
               station->without_openmp ? " --threads 1" : "", name, name);
    }
}

static gboolean run(at_request *request, GError **error) {
    double started = at_seconds();
    at_progress progress;
    at_session_options how = {.on_progress = on_progress, .data = &progress};
    at_budget budget;
    catch_interrupts();
    if (!at_request_read(request, error) || !read_options(&how, &budget, error) ||
        !check_workloads(request, error))
        return FALSE;
    g_autofree char *runner = find_runner(error);
    const char *runner_command[] = {runner, NULL};
    how.station.runner = runner_command;
    how.station.target = at_request_target(request);
    how.station.setting = request->setting;
    how.station.cores = request->cores;
    how.log_path = at_request_log_path(request);
    how.template_files = (const char *const *)request->templates;
    g_autoptr(at_session) session = runner ? at_session_open(&how, error) : NULL;
    if (!session)
        return FALSE;
    const at_station *station = at_session_station(session);
    if (station->without_openmp)
        at_note("OpenMP does not work with %s (%s), so kernels get one thread. For more, install "
                "its runtime (on Debian: apt install libomp-dev).",
                station->setting.cc, station->without_openmp);
    g_autoptr(json_t) results = json_array();
    tally t = {results};
    if (!tune_all(request, session, budget, &progress, started, &t, error)) {
        g_clear_error(&t.failure);
        return FALSE;
    }
    conclude(request, station, &t, started);
    if (!t.failure && interrupted && !t.has_result)
        at_fail(&t.failure, "interrupted before any trial had finished");
    if (t.failure)
        g_propagate_error(error, t.failure);
    return !t.failure;
}

const at_command at_command_tune = {"tune",
                                    "search for the fastest kernel, and log every trial "
                                    "(the default command)",
                                    options, run};
