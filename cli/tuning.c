#include "cli/tuning.h"

#include "cli/command.h"
#include "cli/present.h"
#include "host/terminal.h"
#include "templates/error.h"
#include "templates/metric.h"

#include <math.h>

static struct {
    char *trials, *time, *early_stopping, *tuner, *seed, *timeout, *parallel, *replay;
} given;

const GOptionEntry at_tuning_options[] = {
    AT_TEXT_OPTION("replay", 0, &given.replay, "FILE",
                   "Search a recorded space, in place of --task"),
    AT_TEXT_OPTION("trials", 0, &given.trials, "N", "Stop after N trials in all"),
    AT_TEXT_OPTION("time", 0, &given.time, "SECONDS",
                   "Stop after this long (with neither: by itself)"),
    AT_TEXT_OPTION("early-stopping", 0, &given.early_stopping, "N",
                   "Stop after N trials with no new best"),
    AT_TEXT_OPTION("tuner", 0, &given.tuner, "NAME",
                   "model (default), random, gridsearch, ga, anneal or xgb"),
    AT_TEXT_OPTION("seed", 0, &given.seed, "N", "Of the search (default: a new one each run)"),
    AT_TEXT_OPTION("timeout", 0, &given.timeout, "SECONDS",
                   "For a run of one trial (default: by workload)"),
    AT_TEXT_OPTION("parallel", 0, &given.parallel, "N",
                   "Builds at once (default: one for each core)"),
    {0},
};

static gboolean on_progress(const at_overview *overview, gpointer progress) {
    if (overview->searches)
        at_progress_show(progress, overview);
    return !at_is_interrupted();
}

gboolean at_tuning_start(at_tuning *t, const char *log_path, at_run_info info, GError **error) {
    at_catch_interrupts();
    *t = (at_tuning){at_seconds(), {-1, -1, -1}};
    gint64 seed = g_random_int(), parallel = 0;
    const at_strategy *strategy =
        given.tuner ? at_strategy_find(given.tuner, error) : at_strategies[0];
    if (!strategy ||
        !at_read_count("--trials", given.trials, 0, G_MAXINT32, &t->budget.trials, error) ||
        !at_read_amount("--time", given.time, TRUE, &t->budget.seconds, error) ||
        !at_read_count("--early-stopping", given.early_stopping, 1, G_MAXINT32,
                       &t->budget.early_stopping, error) ||
        !at_read_count("--seed", given.seed, 0, G_MAXUINT32, &seed, error) ||
        !at_read_amount("--timeout", given.timeout, FALSE, &t->timeout, error) ||
        !at_read_count("--parallel", given.parallel, 1, AT_MAX_CORES, &parallel, error))
        return FALSE;
    t->parallel = (int)parallel;
    at_progress_start(&t->progress, 1);
    info.seed = (guint32)seed;
    info.timeout = t->timeout;
    t->info = info;
    t->info.tuner = strategy->name;
    t->campaign = at_campaign_new(
        &(at_campaign_options){log_path, strategy, info, on_progress, &t->progress});
    return TRUE;
}

void at_tuning_clear(at_tuning *t) {
    at_progress_finish(&t->progress);
    g_clear_pointer(&t->campaign, at_campaign_free);
}

const char *at_tuning_replay_file(void) {
    return given.replay;
}

at_budget at_tuning_budget_left(const at_tuning *t) {
    at_budget left = t->budget;
    if (left.seconds > 0)
        left.seconds = MAX(left.seconds - (at_seconds() - t->started), 1e-3);
    return left;
}

json_t *at_json_add_effort(json_t *json, const at_outcome *outcome) {
    json_object_update_new(
        json, json_pack("{sI sI sf sf sb}", "trials", (json_int_t)outcome->trials, "failed",
                        (json_int_t)outcome->failed, "elapsed_s", outcome->seconds, "strategy_s",
                        outcome->strategy_seconds, "interrupted", outcome->interrupted));
    return json;
}

void at_print_effort(const at_outcome *outcome) {
    at_print_field("trials", "%" G_GINT64_FORMAT " in %.1f s, %" G_GINT64_FORMAT " failed%s",
                   outcome->trials, outcome->seconds, outcome->failed,
                   outcome->interrupted ? " (interrupted)" : "");
}

double at_outcome_default_cost(const at_outcome *outcome) {
    const at_trial *trial = outcome->default_trial;
    return !trial || !outcome->best               ? NAN
           : isnan(outcome->best->confirmed_cost) ? trial->cost
                                                  : at_trial_best_known_cost(trial);
}

void at_print_gain(const char *metric, const at_outcome *outcome) {
    double before = at_outcome_default_cost(outcome),
           gain = at_gain(before, at_trial_best_known_cost(outcome->best));
    g_autofree char *text = at_cost_text(metric, before);
    if (!isnan(gain))
        at_print_field("gain", "%.2fx over the default's %s", gain, text);
    else if (!isnan(before))
        at_print_field("default", "%s", text);
}

void at_note_first_failure(const at_outcome *outcome) {
    const at_trial *first = outcome->first_failure;
    if (first && outcome->failed < outcome->trials)
        at_note("first failure: %s, %s: %s", first->config->space->name,
                at_status_name(first->status), first->message);
}

gboolean at_check_outcome(const at_outcome *outcome, const char *what, GError **error) {
    const at_trial *first = outcome->first_failure;
    gboolean has_result = outcome->best && !isnan(outcome->best->cost);
    if (first && (!has_result || outcome->failed == outcome->trials))
        return at_fail(error, "no trial of %s succeeded; the first ended in %s: %s", what,
                       at_status_name(first->status), first->message);
    return has_result || !outcome->interrupted ||
           at_fail(error, "interrupted before any trial of %s had finished", what);
}
