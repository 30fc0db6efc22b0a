#include "cli/program.h"

#include "cli/present.h"
#include "cli/site.h"
#include "cli/tuning.h"
#include "db/exchange/provenance.h"
#include "db/program.h"
#include "measure/compiler.h"
#include "measure/cores.h"
#include "measure/program_evaluator.h"
#include "templates/error.h"
#include "templates/loose_space.h"
#include "templates/metric.h"
#include "templates/walk.h"

/* Takes over `config`, which may be NULL. */
static json_t *describe(const char *name, const char *metric, json_t *config, double cost,
                        gboolean is_confirmed) {
    json_t *json =
        json_pack("{ss so ss so? sb}", "task", AT_PROGRAM_TASK, "workload", at_json_text(name),
                  "template", AT_PROGRAM_TASK, "config", config, "confirmed", is_confirmed);
    return at_json_add_cost(json, "", metric, cost);
}

void at_print_program(const json_t *result) {
    const json_t *cost = json_object_get(
        result, json_is_number(json_object_get(result, "cost")) ? "cost" : "time_ms");
    g_autofree char *knobs =
        at_make_printable(at_json_knobs_text(json_object_get(result, "config")));
    g_autofree char *name = at_make_printable(g_strdup(at_json_text_at(result, "workload")));
    g_autofree char *metric = at_make_printable(g_strdup(at_json_text_at(result, "metric")));
    printf("program %s\n", name);
    if (json_object_get(result, "source"))
        at_print_field("source", "%s", at_json_text_at(result, "source"));
    if (json_is_number(cost))
        at_print_cost(metric, at_metric_turn(metric, json_number_value(cost)), "",
                      json_is_true(json_object_get(result, "confirmed")));
    at_print_field("knobs", "%s", knobs);
}

static void present(const at_request *request, const at_program *program, const at_config *fallback,
                    const at_outcome *outcome) {
    const at_trial *best = outcome->best;
    const char *metric = program->key.metric;
    g_autoptr(json_t) json =
        describe(program->key.workload, metric, at_config_to_json(best ? best->config : fallback),
                 best ? at_trial_best_known_cost(best) : NAN, best && !isnan(best->confirmed_cost));
    at_json_add_effort(at_json_add_cost(json, "default_", metric, at_outcome_default_cost(outcome)),
                       outcome);
    at_note_first_failure(outcome);
    if (request->json)
        at_print_json(json_incref(json));
    if (request->json || !best)
        return;
    at_print_program(json);
    at_print_gain(metric, outcome);
    at_print_effort(outcome);
    g_autofree char *name = at_shell_word(program->key.workload),
                    *db = at_shell_word(request->db ? request->db : "");
    printf("Again: autotune best --name %s%s%s\n", name, request->db ? " --db " : "",
           request->db ? db : "");
}

/* The winner of its last tuning, whatever has changed since; or NULL. */
static gboolean find_favourite(at_tuning *tuning, const at_program *program, at_config **favourite,
                               GError **error) {
    at_log *log = NULL;
    g_auto(at_program_record) last = {0};
    if (!at_campaign_log(tuning->campaign, &log, error) ||
        !at_program_find(log, program->key.workload, program->key.cpu, NULL, &last, error))
        return FALSE;
    g_autoptr(at_trial) trial =
        last.row ? at_trial_from_row(last.row, &program->key, &(gboolean){FALSE}) : NULL;
    *favourite = trial ? at_config_repair(trial->config) : NULL;
    return TRUE;
}

static gboolean search(const at_request *request, at_tuning *tuning, const at_program *program,
                       at_site *site, GError **error) {
    at_cores cores;
    double build_timeout = 0;
    g_autoptr(at_config) favourite = NULL;
    if (!at_read_amount("--build-timeout", request->build_timeout, FALSE, &build_timeout, error) ||
        !at_cores_plan(NULL, 0, &cores, error) ||
        !find_favourite(tuning, program, &favourite, error))
        return FALSE;
    g_autoptr(at_config) fallback = at_space_declared_default(program->space, NULL);
    g_autoptr(at_evaluator) evaluator = at_program_evaluator_new(
        &(at_program_options){program, site,
                              tuning->parallel ? tuning->parallel : at_cores_usable(&cores),
                              tuning->timeout, build_timeout, at_campaign_waiter(tuning->campaign)},
        error);
    g_auto(at_outcome) outcome = {0};
    if (!evaluator ||
        !at_campaign_run(tuning->campaign,
                         &(at_job){&program->key, NULL, evaluator, fallback, favourite, &site->cpu},
                         &outcome, 1, at_tuning_budget_left(tuning), error))
        return FALSE;
    at_progress_finish(&tuning->progress);
    present(request, program, fallback, &outcome);
    return at_check_outcome(&outcome, "the program", error);
}

gboolean at_tune_program(at_request *r, GError **error) {
    const char *stray = at_request_first_option(r, AT_TAKES_WORKLOAD | AT_TAKES_BUILD);
    if (stray)
        return at_refuse(error,
                         "--%s is for kernels, and --knob, --t1 and --run are for programs; "
                         "give one kind",
                         stray);
    if (r->launcher || r->runner || r->board)
        return at_refuse(
            error, "a program cannot go through --launcher or --board; put that command in --run");
    at_destination_options where;
    const char *log_path = at_log_path(r->db, NULL);
    g_autofree char *state = at_git_stamp(log_path);
    at_space *space = at_request_read_options(r, FALSE, &where, error)
                          ? at_loose_space_new(r->t1, r->knobs, r->constraints, error)
                          : NULL;
    at_program_spec spec = {
        {r->build, r->run, r->check}, r->name, r->metric, r->unit, r->maximize, state};
    g_autoptr(at_program) program = space ? at_program_new(&spec, space, error) : NULL;
    if (!program)
        return FALSE;
    at_run_info info = {.device = where.device};
    g_autofree char *commit = at_git_commit_of(".", &info.is_dirty);
    info.commit = commit;
    g_auto(at_tuning) tuning = {0};
    g_autoptr(at_site) site =
        at_tuning_start(&tuning, log_path, info, error)
            ? at_request_open_site(r, at_campaign_waiter(tuning.campaign), error)
            : NULL;
    program->key.cpu = site ? site->cpu.model : "";
    return site && search(r, &tuning, program, site, error);
}

gboolean at_request_names_program(const at_request *r) {
    return r->name && !at_request_first_option(r, AT_TAKES_WORKLOAD);
}

json_t *at_request_look_up_program(at_request *r, gboolean only_tuned, GError **error) {
    at_destination_options where;
    at_cores cores;
    at_cpu cpu;
    g_autoptr(at_log) log = NULL;
    g_auto(at_program_record) record = {0};
    if (!at_request_read_options(r, FALSE, &where, error) ||
        !at_cores_plan(r->cpus, 0, &cores, error))
        return NULL;
    at_cores_describe(&cores, &cpu);
    if (!at_log_open_if_any(r->db, &log, error) ||
        !at_program_look_up(log, r->name, cpu.model, where.device, &record, error))
        return NULL;
    gboolean is_tuned = record.is_tuned;
    if (only_tuned && !is_tuned) {
        at_fail(error, "the program was tuned on %s; tune it here, or leave out --exact",
                record.cpu);
        return NULL;
    }
    json_t *json = describe(r->name, record.metric, json_loads(record.row->config, 0, NULL),
                            is_tuned ? at_row_best_known_cost(record.row) : NAN,
                            is_tuned && !isnan(record.row->confirmed_cost));
    json_object_update_new(json, json_pack("{ss s[s*]}", "source",
                                           at_origin_name(is_tuned ? AT_TUNED : AT_NEAREST),
                                           "differs", is_tuned ? NULL : "cpu"));
    return json;
}
