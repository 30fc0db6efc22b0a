#include "cli/command.h"
#include "cli/model.h"
#include "cli/present.h"

static json_t *describe_task(const at_task *task, gboolean prints) {
    g_autoptr(GPtrArray) templates = at_templates_serving(task->name, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    json_t *list = json_array(), *keys = json_array();
    for (guint i = 0; i < templates->len; i++) {
        const char *name = ((at_template *)g_ptr_array_index(templates, i))->name;
        g_string_append_printf(names, "%s%s", i ? " " : "", name);
        json_array_append_new(list, json_string(name));
    }
    for (const at_shape_key *key = task->keys; key->name; key++)
        json_array_append_new(keys, json_string(key->name));
    if (prints) {
        g_autofree char *key_names = at_task_keys_text(task);
        printf("%s: %s\n", task->name, task->summary);
        at_print_field("shape", "%s", key_names);
        at_print_field("default", "%s", task->default_shape);
        at_print_field("templates", "%s", names->str);
    }
    return json_pack("{ss ss so ss so}", "task", task->name, "summary", task->summary, "shape_keys",
                     keys, "default_shape", task->default_shape, "templates", list);
}

/* From the log if it has them all, and else from the templates' estimates. */
static double *shares_of_time(at_request *request, gboolean *is_measured, GError **error) {
    g_auto(at_findings) f = {0};
    if (!at_findings_start(&f, request, FALSE, error) || !at_findings_look_up(&f, FALSE, error))
        return NULL;
    double *shares = g_new(double, f.answers->len + 1), sum = 0;
    *is_measured = TRUE;
    for (guint i = 0; i < f.answers->len; i++)
        *is_measured &= ((at_answer *)g_ptr_array_index(f.answers, i))->origin == AT_TUNED;
    for (guint i = 0; i < f.answers->len; i++) {
        const at_trial *trial = ((at_answer *)g_ptr_array_index(f.answers, i))->trial;
        sum += shares[i] =
            (double)((at_workload *)g_ptr_array_index(request->workloads, i))->count *
            (*is_measured ? at_trial_best_known_cost(trial) : at_config_rate(trial->config));
    }
    for (guint i = 0; i < f.answers->len; i++)
        shares[i] /= sum;
    at_models.note_unsupported(request);
    return shares;
}

/* The text is a file of workloads. */
static gboolean list_workloads(at_request *request, GError **error) {
    gboolean is_measured = FALSE;
    g_autofree double *shares =
        request->model ? shares_of_time(request, &is_measured, error) : NULL;
    if (request->model ? !shares : !at_request_read_workloads(request, error))
        return FALSE;
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < request->workloads->len; i++) {
        const at_workload *workload = g_ptr_array_index(request->workloads, i);
        json_t *result = at_json_workload(workload);
        if (shares)
            json_object_update_new(result, json_pack("{so sb}", "share", at_json_number(shares[i]),
                                                     "share_is_measured", is_measured));
        json_array_append_new(results, result);
        g_autofree char *remark =
            shares ? g_strdup_printf("  # %s%.1f%% of the time", is_measured ? "" : "about ",
                                     100 * shares[i])
                   : NULL;
        if (!request->json)
            printf("%s %s count=%" G_GINT64_FORMAT "%s\n", workload->task->name, workload->text,
                   workload->count, remark ? remark : "");
    }
    if (request->json)
        at_print_json(at_json_gather(request, results));
    return TRUE;
}

static gboolean run(at_request *request, GError **error) {
    if (at_request_names_list(request) || request->task || request->templates)
        return list_workloads(request, error);
    g_autoptr(json_t) tasks = json_array();
    for (const at_task *const *task = at_tasks; *task; task++)
        json_array_append_new(tasks, describe_task(*task, !request->json));
    if (request->json)
        at_print_json(json_incref(tasks));
    return TRUE;
}

const at_command at_command_tasks = {
    "tasks", "list the tasks, or the distinct workloads of a file or a model", NULL, run,
    AT_TAKES_WORKLOAD | AT_TAKES_SETTING};
