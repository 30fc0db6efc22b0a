#include "cli/present.h"

#include "measure/compiler.h"
#include "templates/metric.h"

#include <math.h>
#include <stdio.h>

json_t *at_json_workload(const at_workload *workload) {
    return json_pack("{ss ss sI}", "task", workload->task->name, "workload", workload->text,
                     "count", (json_int_t)workload->count);
}

/* NAN for a task whose work or time is not known. */
static double gigaflops(const at_problem *problem, const at_trial *trial) {
    double flops = at_signature_flops(&problem->workload->signature);
    return flops > 0 && at_metric_is_time(problem->key.metric)
               ? flops / at_trial_best_known_cost(trial) / 1e6
               : NAN;
}

json_t *at_json_add_cost(json_t *json, const char *prefix, const char *metric, double cost) {
    g_autofree char *time = g_strconcat(prefix, "time_ms", NULL),
                    *other = g_strconcat(prefix, "cost", NULL);
    gboolean is_time = at_metric_is_time(metric);
    json_object_set_new(json, time, at_json_number(is_time ? cost : NAN));
    json_object_set_new(json, other, at_json_number(is_time ? NAN : at_metric_turn(metric, cost)));
    json_object_set_new(json, "metric", at_json_text(metric));
    return json;
}

json_t *at_json_result(const at_problem *problem, const at_trial *trial) {
    const at_setting *setting = &problem->setting;
    g_autofree char *flags = at_compiler_flags(setting);
    json_t *json = at_json_workload(problem->workload);
    json_object_update_new(
        json, json_pack("{ss si ss so so sb so ss ss}", "target", problem->key.target, "threads",
                        setting->threads, "template", trial->config->space->name, "config",
                        at_config_to_json(trial->config), "gflops",
                        at_json_number(gigaflops(problem, trial)), "confirmed",
                        !isnan(trial->confirmed_cost), "error", at_json_number(trial->error), "cc",
                        at_compiler_for(setting), "cflags", flags));
    at_json_add_cost(json, "", problem->key.metric, at_trial_best_known_cost(trial));
    if (!isnan(trial->cost))
        json_object_update_new(json, json_pack("{sI sI}", "workspace_bytes",
                                               (json_int_t)trial->workspace_bytes, "packed_bytes",
                                               (json_int_t)trial->packed_bytes));
    return json;
}

json_t *at_json_answer(const at_problem *problem, const at_answer *answer) {
    json_t *json = at_json_result(problem, answer->trial), *differences = json_array();
    for (int part = 0; part < AT_PARTS; part++)
        if (answer->differences >> part & 1)
            json_array_append_new(differences, json_string(at_key_part_name(part)));
    json_object_set_new(json, "source", json_string(at_origin_name(answer->origin)));
    json_object_set_new(json, "differs", differences);
    return json;
}

json_t *at_json_gather(const at_request *request, json_t *results) {
    return at_request_names_list(request) ? json_pack("{sO}", "workloads", results)
                                          : json_incref(json_array_get(results, 0));
}

void at_print_json(json_t *json) {
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(json);
}

void at_print_heading(const at_problem *problem) {
    const at_setting *s = &problem->setting;
    printf("%s %s, ", problem->workload->task->name, problem->workload->text);
    g_autofree char *model =
        at_make_printable(g_strdup(*s->cpu.model ? s->cpu.model : "any device"));
    if (s->target.gpu.api)
        printf("%s on %s", at_gpu_api_names[s->target.gpu.api], model);
    else
        printf("%d thread%s", s->threads, s->threads == 1 ? "" : "s");
    puts(s->cold_cache ? ", cold cache" : "");
}

void at_print_field(const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("  %-9s ", label);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

char *at_cost_text(const char *metric, double cost) {
    const char *unit = at_metric_unit(metric);
    return at_make_printable(g_strdup_printf("%.*g%s%s", at_metric_is_time(metric) ? 4 : 10,
                                             at_metric_turn(metric, cost), *unit ? " " : "", unit));
}

void at_print_cost(const char *metric, double cost, const char *more, gboolean is_confirmed) {
    g_autofree char *text = at_cost_text(metric, cost);
    at_print_field(at_metric_is_time(metric) ? "time" : "cost", "%s%s%s", text, more,
                   is_confirmed ? "" : " (unconfirmed: its run was cut short)");
}

void at_print_trial(const at_problem *problem, const at_trial *trial) {
    g_autofree char *knobs = at_config_text(trial->config);
    g_autoptr(GString) more = g_string_new(NULL);
    if (!isnan(gigaflops(problem, trial)))
        g_string_printf(more, ", %.4g GFLOP/s", gigaflops(problem, trial));
    g_string_append_printf(more, ", error %.1e", trial->error);
    if (!isnan(trial->cost))
        at_print_cost(problem->key.metric, at_trial_best_known_cost(trial), more->str,
                      !isnan(trial->confirmed_cost));
    at_print_field("template", "%s", trial->config->space->name);
    at_print_field("knobs", "%s", knobs);
}

void at_print_baseline(double baseline_ms, const at_trial *trial) {
    if (!isnan(baseline_ms) && isnan(trial->cost))
        at_print_field("to beat", "TVM's %.4g ms", baseline_ms);
    else if (!isnan(baseline_ms))
        at_print_field("to beat", "TVM's %.4g ms; this is %.2fx as fast", baseline_ms,
                       baseline_ms / at_trial_best_known_cost(trial));
}

void at_print_tally(const at_request *request, const at_tally *tally, const char *where) {
    if (request->json)
        at_print_json(json_pack("{sI sI sI}", "added", (json_int_t)tally->added, "known",
                                (json_int_t)tally->known, "skipped", (json_int_t)tally->skipped));
    else
        printf("%" G_GINT64_FORMAT " records added to %s, %" G_GINT64_FORMAT
               " known already, %" G_GINT64_FORMAT " skipped\n",
               tally->added, where, tally->known, tally->skipped);
}

char *at_answer_text(const at_answer *answer) {
    g_autofree char *parts = at_differences_text(answer->differences, ", ");
    return g_strconcat(at_origin_name(answer->origin),
                       answer->origin == AT_TUNED ? ""
                       : *parts                   ? ": the closest record differs in "
                                                  : ": the log has no record like this workload",
                       parts, NULL);
}

char *at_make_printable(char *text) {
    for (char *p = text; *p; p++)
        if (g_ascii_iscntrl(*p))
            *p = ' ';
    return text;
}

void at_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s\n", at_make_printable(line));
}
