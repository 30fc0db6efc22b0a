#include "cli/command.h"
#include "cli/present.h"
#include "cli/site.h"
#include "measure/process.h"
#include "templates/count.h"
#include "templates/default.h"
#include "templates/error.h"
#include "templates/loose_space.h"

enum { VALUES_SHOWN = 12 };

static json_t *size_json(double size, gboolean exact) {
    return json_pack("{so sb}", "size",
                     size < 0x1p63 ? json_integer((json_int_t)size) : json_real(size),
                     "size_is_exact", exact);
}

static json_t *describe_knob(const at_knob *knob, gboolean prints) {
    json_t *values = json_array();
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0, count = knob->values->len; i < count; i++) {
        json_array_append_new(values, at_value_to_json(at_knob_value(knob, i)));
        if (i < VALUES_SHOWN - 1 || i + 1 == count)
            at_value_write(at_knob_value(knob, i),
                           g_string_append(text, i >= VALUES_SHOWN ? " ... " : " "));
    }
    if (prints)
        printf("    %-13s%s%s\n", knob->name, text->str, knob->runtime ? "  (run-time)" : "");
    return json_pack("{ss sb so}", "name", knob->name, "runtime", knob->runtime, "values", values);
}

static json_t *describe_space(const at_space *space, gboolean prints, double *total,
                              gboolean *all_exact) {
    gboolean exact = FALSE;
    double size = at_space_count(space, &exact);
    *total += size;
    *all_exact = *all_exact && exact;
    if (prints)
        printf("  %s: %s%.15g configurations\n", space->name, exact ? "" : "about ", size);
    json_t *knobs = json_array(), *constraints = json_array(), *derived = json_array();
    for (guint i = 0; i < space->knobs->len; i++)
        json_array_append_new(knobs, describe_knob(at_space_knob(space, i), prints));
    for (guint i = 0; i < space->rules->len; i++) {
        const at_rule *rule = g_ptr_array_index(space->rules, i);
        json_array_append_new(rule->slot < 0 ? constraints : derived, json_string(rule->text));
        if (prints && rule->slot < 0 && at_expr_knobs(rule->expr))
            printf("    require %s\n", rule->text);
    }
    g_autoptr(at_config) config = at_space_default(space, NULL);
    json_t *json = json_pack("{ss so so so so}", "name", space->name, "knobs", knobs, "constraints",
                             constraints, "derived", derived, "default", at_config_to_json(config));
    json_object_update_new(json, size_json(size, exact));
    return json;
}

static json_t *describe_spaces(const GPtrArray *spaces, gboolean prints, json_t *result) {
    json_t *templates = json_array();
    double total = 0;
    gboolean exact = TRUE;
    for (guint s = 0; s < spaces->len; s++)
        json_array_append_new(templates,
                              describe_space(g_ptr_array_index(spaces, s), prints, &total, &exact));
    json_object_update_new(result, size_json(total, exact));
    json_object_set_new(result, "templates", templates);
    return result;
}

static gboolean show_loose_space(const at_request *r, GError **error) {
    double start = at_seconds();
    const char *stray = at_request_first_option(r, AT_TAKES_WORKLOAD);
    if (stray)
        return at_refuse(error,
                         "--%s is for kernels, and --knob and --t1 are for programs; give one kind",
                         stray);
    g_autoptr(GPtrArray) spaces = g_ptr_array_new_with_free_func((GDestroyNotify)at_space_free);
    at_space *space = at_loose_space_new(r->t1, r->knobs, r->constraints, error);
    if (!space)
        return FALSE;
    g_ptr_array_add(spaces, space);
    g_autoptr(json_t) result = describe_spaces(spaces, !r->json, json_object());
    json_object_set_new(result, "elapsed_s", json_real(at_seconds() - start));
    if (r->json)
        at_print_json(json_incref(result));
    return TRUE;
}

static gboolean run(at_request *request, GError **error) {
    if (at_request_first_option(request, AT_TAKES_KNOBS))
        return show_loose_space(request, error);
    at_destination_options options;
    g_autoptr(at_log) log = NULL;
    if (!at_request_read_workloads(request, error) ||
        !at_request_read_options(request, FALSE, &options, error) ||
        ((options.device || at_gpu_api_of(options.target)) &&
         !at_log_open_if_any(request->db, &log, error)))
        return FALSE;
    [[maybe_unused]] g_autoptr(at_site) here = at_request_look_for_gpu(request, &options);
    g_autoptr(at_destination) destination = at_destination_new(&options, log, error);
    g_autoptr(json_t) results = json_array();
    for (guint i = 0; destination && i < request->workloads->len; i++) {
        g_autoptr(at_problem) problem =
            at_problem_new(g_ptr_array_index(request->workloads, i), &destination->setting, error);
        if (!problem)
            return FALSE;
        if (!request->json)
            at_print_heading(problem);
        json_array_append_new(results, describe_spaces(problem->spaces, !request->json,
                                                       at_json_workload(problem->workload)));
    }
    if (destination && request->json)
        at_print_json(at_json_gather(request, results));
    return destination != NULL;
}

const at_command at_command_space = {"space",
                                     "show a workload's or a program's knobs and constraints", NULL,
                                     run, AT_TAKES_WORKLOAD | AT_TAKES_SETTING | AT_TAKES_KNOBS};
