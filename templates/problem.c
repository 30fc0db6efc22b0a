#include "templates/problem.h"

#include "templates/error.h"
#include "templates/metric.h"
#include "templates/needs.h"
#include "templates/walk.h"

static const double single_tolerance = 1e-4, double_tolerance = 1e-10;

/* One that joins another's task is judged by that one's reference. */
static gboolean join_tasks(at_template *template, const GPtrArray *all, GError **error) {
    const char *path = template->main->path;
    if (!template->tasks->len)
        return at_refuse(
            error, "%s declares no arguments and joins no task; 'autotune new' writes an example",
            path);
    for (guint i = 0; i < template->tasks->len; i++) {
        char **name = (char **)&g_ptr_array_index(template->tasks, i);
        const at_task *task = at_task_find(*name, all, error);
        if (!task) {
            g_prefix_error(error, "%s: ", path);
            return FALSE;
        }
        if (template->own_task && template->own_task != task)
            return at_refuse(error, "%s and %s both declare the task %s; leave that to one of them",
                             task->summary, path, *name);
        g_strlcpy(*name, task->name, strlen(*name) + 1);
        if (task->owner && task->owner != template)
            at_template_depend_on(template, task->owner->digest);
    }
    return TRUE;
}

GPtrArray *at_templates_read(const char *const *paths, const char *cflags, GError **error) {
    g_autoptr(GPtrArray) templates =
        g_ptr_array_new_with_free_func((GDestroyNotify)at_template_free);
    for (; paths && *paths; paths++) {
        g_autoptr(at_template) template = at_template_read(*paths, error);
        g_autoptr(GPtrArray) others = at_templates_serving(NULL, templates);
        if (!template || !at_template_find_needs(template, cflags, error) ||
            (at_templates_find(others, template->name) &&
             !at_refuse(error, "there is a template named %s already; rename %s", template->name,
                        *paths)))
            return NULL;
        g_ptr_array_add(templates, g_steal_pointer(&template));
    }
    for (guint i = 0; i < templates->len; i++)
        if (!join_tasks(g_ptr_array_index(templates, i), templates, error))
            return NULL;
    return g_steal_pointer(&templates);
}

/* That of the coarsest real type among the results. */
static double tolerance_for(const at_setting *setting, const at_workload *workload) {
    gboolean has[AT_TYPES] = {FALSE};
    for (guint i = 0; i < workload->signature.count; i++) {
        const at_argument *a = &workload->signature.arguments[i];
        has[a->type] |= a->role == AT_OUTPUT || a->role == AT_UPDATED;
    }
    return setting->tolerance > 0        ? setting->tolerance
           : has[AT_F64] && !has[AT_F32] ? double_tolerance
                                         : single_tolerance;
}

/* Adds the template's space if it has a valid configuration, and else says why not in `reasons`. */
static gboolean add_space(at_problem *problem, const at_template *template, GString *reasons,
                          GError **error) {
    if (!at_template_suits(template, &problem->setting.target)) {
        if (!at_template_is_builtin(template))
            g_string_append_printf(reasons, "%s %s needs --target %s", reasons->len ? ";" : ":",
                                   template->main->path,
                                   template->api          ? at_gpu_api_names[template->api]
                                   : template->is_for_gpu ? "cuda or opencl"
                                                          : "llvm or c");
        return TRUE;
    }
    g_autoptr(at_space) space = at_template_space(template, problem->facts, error);
    if (!space ||
        (!space->ruled_out_by && !at_limits_constrain(&problem->setting.limits,
                                                      &problem->workload->signature, space, error)))
        return FALSE;
    g_autoptr(GError) reason = NULL;
    g_autoptr(at_config) any = at_space_declared_default(space, &reason);
    if (any)
        g_ptr_array_add(problem->spaces, g_steal_pointer(&space));
    else if (!at_template_is_builtin(template) || strstr(reason->message, "_BYTES"))
        g_string_append_printf(reasons, "%s %s", reasons->len ? ";" : ":", reason->message);
    return TRUE;
}

static gboolean add_spaces(at_problem *problem, GError **error) {
    g_autoptr(GString) reasons = g_string_new(NULL);
    gboolean has_vector_code = FALSE;
    for (guint i = 0; i < problem->templates->len; i++) {
        const at_template *template = g_ptr_array_index(problem->templates, i);
        gboolean is_plain = at_template_is_plain(template);
        if (!(is_plain && has_vector_code) && !add_space(problem, template, reasons, error))
            return FALSE;
        has_vector_code |= !is_plain && problem->spaces->len;
    }
    return problem->spaces->len ||
           at_refuse(error, "no template covers %s %s%s%s", problem->workload->task->name,
                     problem->workload->text, problem->setting.target.gpu.api ? " on a GPU" : "",
                     reasons->str);
}

at_key at_setting_key(const at_setting *setting, const at_workload *workload, const char *target) {
    return (at_key){workload->task->name,
                    workload->text,
                    target,
                    setting->threads,
                    setting->cold_cache ? "cold" : "warm",
                    setting->cpu.model,
                    setting->compiler,
                    setting->cflags,
                    workload->task->metric ? workload->task->metric : at_cpu_metric(&setting->cpu),
                    setting->cc,
                    tolerance_for(setting, workload),
                    .definition = workload->task};
}

at_scope *at_setting_facts(const at_setting *setting, const at_workload *workload) {
    at_scope *facts = at_scope_copy(workload->facts);
    at_target target = setting->target.is_plain_c
                           ? at_target_with_flags(&setting->target, &setting->cpu, setting->cflags)
                           : setting->target;
    at_target_add_facts(&target, facts);
    if (!target.gpu.api)
        at_scope_set_integer(facts, "THREADS", setting->threads);
    at_scope_set_integer(facts, "COLD_CACHE", setting->cold_cache);
    at_scope_set(facts, "TOLERANCE", at_real(tolerance_for(setting, workload)));
    return facts;
}

at_problem *at_problem_new(const at_workload *workload, const at_setting *setting, GError **error) {
    g_autoptr(at_problem) problem = g_new(at_problem, 1);
    *problem = (at_problem){workload,
                            *setting,
                            at_setting_facts(setting, workload),
                            at_templates_serving(workload->task->name, setting->templates),
                            g_ptr_array_new_with_free_func((GDestroyNotify)at_space_free),
                            at_target_text(&setting->target)};
    problem->key = at_setting_key(&problem->setting, workload, problem->target_text);
    problem->key.spaces = problem->spaces;
    return add_spaces(problem, error) ? g_steal_pointer(&problem) : NULL;
}

void at_problem_free(at_problem *problem) {
    g_ptr_array_unref(problem->spaces);
    g_ptr_array_unref(problem->templates);
    at_scope_free(problem->facts);
    g_free(problem->target_text);
    g_free(problem);
}
