#include "cli/command.h"
#include "cli/present.h"
#include "measure/compiler.h"
#include "templates/error.h"

static gboolean exact;

static const GOptionEntry options[] = {
    AT_FLAG_OPTION("exact", &exact, "Fail unless the answer is a tuned record"),
    {0},
};

static gboolean run(at_request *request, GError **error) {
    g_auto(at_findings) findings = {0};
    if (!at_request_read(request, error) || !at_request_look_up(request, &findings, error))
        return FALSE;
    g_autoptr(json_t) results = json_array();
    g_autofree char *flags = at_compiler_flags(&request->setting);
    for (guint i = 0; i < findings.answers->len; i++) {
        const at_problem *problem = g_ptr_array_index(findings.problems, i);
        const at_answer *answer = g_ptr_array_index(findings.answers, i);
        g_autofree char *source = at_answer_text(answer);
        if (exact && answer->origin != AT_TUNED)
            return at_fail(error, "%s %s is not tuned (%s); tune it, or leave out --exact",
                           problem->workload->task->name, problem->workload->text, source);
        json_array_append_new(results, at_json_answer(problem, answer));
        if (request->json)
            continue;
        at_print_heading(problem);
        at_print_field("source", "%s", source);
        at_print_trial(problem, answer->trial);
        at_print_field("build", "%s %s", request->setting.cc, flags);
    }
    if (request->json)
        at_print_json(at_json_gather(request, results));
    return TRUE;
}

const at_command at_command_best = {"best", "look up the best configuration; measures nothing",
                                    options, run};
