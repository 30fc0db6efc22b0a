#include "cli/command.h"
#include "cli/findings.h"
#include "cli/present.h"
#include "cli/program.h"
#include "db/baseline.h"
#include "measure/compiler.h"
#include "templates/error.h"

static gboolean exact;
static char *wanted_key;

static const GOptionEntry options[] = {
    AT_FLAG_OPTION("exact", &exact, "Fail unless the answer is a tuned record"),
    AT_TEXT_OPTION("get", 0, &wanted_key, "KEY",
                   "Print just this key of the JSON, such as cflags; or a knob"),
    {0},
};

/* What all workloads share is printed once, so that a build can take it as it is. */
static gboolean print_values(const json_t *results, GError **error) {
    gboolean is_shared = strcmp(wanted_key, "cflags") == 0 || strcmp(wanted_key, "cc") == 0;
    for (size_t i = 0; i < (is_shared ? 1 : json_array_size(results)); i++) {
        json_t *value = json_object_get(json_array_get(results, i), wanted_key);
        value = value ? value
                      : json_object_get(json_object_get(json_array_get(results, i), "config"),
                                        wanted_key);
        if (!value)
            return at_refuse(error, "the answer has no key '%.40s'; --json shows what it has",
                             wanted_key);
        g_autofree char *text = json_is_string(value)
                                    ? g_strdup(json_string_value(value))
                                    : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        puts(text);
    }
    return TRUE;
}

static gboolean show_program(at_request *request, GError **error) {
    json_t *result = at_request_look_up_program(request, exact, error);
    g_autoptr(json_t) results = json_pack("[o*]", result);
    if (result && request->json && !wanted_key)
        at_print_json(json_incref(result));
    else if (result && !wanted_key)
        at_print_program(result);
    return result && (!wanted_key || print_values(results, error));
}

static gboolean run(at_request *request, GError **error) {
    if (at_request_names_program(request))
        return show_program(request, error);
    g_auto(at_findings) findings = {0};
    if (!at_findings_start(&findings, request, FALSE, error) ||
        !at_findings_look_up(&findings, exact, error))
        return FALSE;
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < findings.answers->len; i++) {
        const at_problem *problem = g_ptr_array_index(findings.problems, i);
        const at_answer *answer = g_ptr_array_index(findings.answers, i);
        double baseline = at_baseline_find(findings.log, problem->key.task, problem->key.workload,
                                           problem->key.target);
        json_t *result = at_json_answer(problem, answer);
        json_object_set_new(result, "tvm_ms", at_json_number(baseline));
        json_array_append_new(results, result);
        if (request->json || wanted_key)
            continue;
        g_autofree char *source = at_answer_text(answer),
                        *flags = at_compiler_flags(&problem->setting);
        at_print_heading(problem);
        at_print_field("source", "%s", source);
        at_print_trial(problem, answer->trial);
        at_print_baseline(baseline, answer->trial);
        at_print_field("build", "%s %s", problem->setting.cc, flags);
    }
    if (request->json && !wanted_key)
        at_print_json(at_json_gather(request, results));
    return !wanted_key || print_values(results, error);
}

const at_command at_command_best = {
    "best", "look up the best configuration; measures nothing", options, run,
    AT_TAKES_WORKLOAD | AT_TAKES_SETTING | AT_TAKES_NAME | AT_TAKES_T1_KERNEL};
