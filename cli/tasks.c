#include "cli/command.h"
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

static gboolean list_workloads(at_request *request, GError **error) {
    if (!at_request_read_workloads(request, error))
        return FALSE;
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < request->workloads->len; i++) {
        const at_workload *workload = g_ptr_array_index(request->workloads, i);
        json_array_append_new(results, at_json_workload(workload));
        if (!request->json)
            printf("%s %s count=%" G_GINT64_FORMAT "\n", workload->task->name, workload->text,
                   workload->count);
    }
    if (request->json)
        at_print_json(at_json_gather(request, results));
    return TRUE;
}

static gboolean run(at_request *request, GError **error) {
    if (request->workloads_file || request->task || request->templates)
        return list_workloads(request, error);
    g_autoptr(json_t) tasks = json_array();
    for (const at_task *const *task = at_tasks; *task; task++)
        json_array_append_new(tasks, describe_task(*task, !request->json));
    if (request->json)
        at_print_json(json_incref(tasks));
    return TRUE;
}

const at_command at_command_tasks = {"tasks", "list the tasks, or the distinct workloads of a file",
                                     NULL, run, AT_TAKES_WORKLOAD};
