#include "cli/command.h"
#include "cli/model.h"
#include "cli/present.h"
#include "cli/site.h"
#include "cli/table.h"
#include "emit/output.h"
#include "model/race.h"
#include "templates/error.h"
#include "templates/metric.h"
#include "templates/npy.h"

static struct {
    char **outputs, *seconds;
    gboolean layers, exact;
} given;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &given.outputs,
     "Where an output goes; without names, in the model's order", "[NAME=]FILE.npy"},
    AT_FLAG_OPTION("layers", &given.layers, "Print each step's time too"),
    AT_TEXT_OPTION("time", 0, &given.seconds, "SECONDS", "Repeat it for so long (default: 0.5)"),
    AT_FLAG_OPTION("exact", &given.exact, "Fail unless every layer is tuned"),
    {0},
};

/* Sets a path for each output that is wanted. */
static gboolean assign_paths(const GArray *outputs, const char **paths, GError **error) {
    for (guint i = 0; given.outputs && given.outputs[i]; i++) {
        const char *text = given.outputs[i], *path = text;
        guint index = strchr(text, '=') ? outputs->len : i;
        for (guint o = 0; o < outputs->len; o++) {
            const char *name = at_port_of(outputs, o)->name;
            if (g_str_has_prefix(text, name) && text[strlen(name)] == '=') {
                index = o;
                path = text + strlen(name) + 1;
            }
        }
        if (index >= outputs->len || paths[index])
            return at_refuse(error,
                             "--output %.200s names no output, or one for the second time; the "
                             "model has %u, and the first is '%.80s'",
                             text, outputs->len, at_port_of(outputs, 0)->name);
        if (!g_str_has_suffix(path, ".npy"))
            return at_refuse(error, "an output is a NumPy file, so end %.200s in .npy", path);
        paths[index] = path;
    }
    return TRUE;
}

static gboolean check_inputs(const at_request *r, GError **error) {
    for (guint i = 0; (r->inputs || given.outputs) && i < r->network->inputs->len; i++) {
        const at_port *port = at_port_of(r->network->inputs, i);
        if (!port->tensor.store->values)
            return at_refuse(error, "the input '%.80s' has no values; give --input %.80s=FILE.npy",
                             port->name, port->name);
    }
    return TRUE;
}

static gboolean save_outputs(const at_network *n, const at_entry *entry, const char **paths,
                             GError **error) {
    for (guint i = 0; i < n->outputs->len; i++) {
        const at_tensor *t = &at_port_of(n->outputs, i)->tensor;
        g_autoptr(GString) file = paths[i] ? at_npy_format(t->store->type, t->extents, t->rank,
                                                           at_entry_output(entry, n, i))
                                           : NULL;
        if (file && !at_write_if_changed(paths[i], file->str, file->len, error))
            return FALSE;
    }
    return TRUE;
}

static json_t *describe_steps(const at_network *n, const at_entry *entry, const char *metric) {
    json_t *rows = json_array();
    double sum = 0;
    for (guint i = 0; i < n->steps->len; i++)
        sum += entry->step_costs[i];
    for (guint i = 0; i < n->steps->len; i++) {
        const at_step *step = g_ptr_array_index(n->steps, i);
        const at_kernel *kernel =
            step->layer ? &entry->kernels[at_network_workload_of(n, step)] : NULL;
        json_array_append_new(
            rows, json_pack("{si sf so ss so ss? ss?}", "step", (int)i + 1,
                            at_metric_is_time(metric) ? "time_ms" : "cost", entry->step_costs[i],
                            "share", at_json_number(entry->step_costs[i] / sum), "operator",
                            step->op_type, "node", at_json_text(step->node), "template",
                            kernel ? kernel->config->space->name : NULL, "workload",
                            kernel ? kernel->problem->workload->text : NULL));
    }
    return rows;
}

static void report(const at_request *r, const at_entry *entry, const char *metric) {
    guint tuned = 0, count = r->workloads->len;
    for (guint i = 0; i < count; i++)
        tuned += entry->kernels[i].origin == AT_TUNED;
    g_autoptr(json_t) steps = given.layers ? describe_steps(r->network, entry, metric) : NULL;
    if (r->json) {
        at_print_json(at_json_add_cost(json_pack("{si si sO*}", "tuned", (int)tuned, "untuned",
                                                 (int)(count - tuned), "layers", steps),
                                       "", metric, entry->cost));
        return;
    }
    if (steps)
        at_print_table(steps);
    g_autofree char *cost = at_cost_text(metric, entry->cost);
    printf("%s, with %u of %u workloads tuned\n", cost, tuned, count);
}

static gboolean run_at(at_request *r, at_station *station, const char **paths, double seconds,
                       GError **error) {
    g_auto(at_findings) findings = {0};
    if (!at_findings_start_at(&findings, r, &station->setting, error) ||
        !at_findings_look_up(&findings, given.exact, error))
        return FALSE;
    g_autofree at_kernel *kernels = at_findings_kernels(&findings);
    g_auto(at_entry) entry = {kernels};
    if (!at_network_race(station, r->network, (at_entry *[]){&entry}, 1, seconds, error) ||
        !save_outputs(r->network, &entry, paths, error))
        return FALSE;
    report(r, &entry, at_cpu_metric(&station->setting.cpu));
    return TRUE;
}

static gboolean run(at_request *r, GError **error) {
    at_destination_options place;
    double seconds = 0.5;
    if (!r->model)
        return at_refuse(error, "name a network, as in --model net.onnx");
    if (!at_read_amount("--time", given.seconds, TRUE, &seconds, error) ||
        !at_request_read_options(r, FALSE, &place, error) ||
        !at_network_check_whole(r->network, error) || !check_inputs(r, error))
        return FALSE;
    g_autofree const char **paths = g_new0(const char *, r->network->outputs->len);
    g_autoptr(at_site) site = assign_paths(r->network->outputs, paths, error)
                                  ? at_request_open_site(r, (at_waiter){0}, error)
                                  : NULL;
    place.site = site;
    g_autoptr(at_destination) there = site ? at_destination_new(&place, NULL, error) : NULL;
    if (!there)
        return FALSE;
    if (!at_network_fits_site(r->network, site))
        return at_refuse(
            error,
            "the network is too large to be sent to a lab; reach the device with --launcher");
    g_autoptr(at_station) station =
        at_station_open(&(at_station_options){site, place.target, there->setting, place.cpus,
                                              .own_runner = at_own_runner()},
                        error);
    return station && run_at(r, station, paths, seconds, error);
}

const at_command at_command_run = {"run", "run a network, and print its time", options, run,
                                   AT_TAKES_WORKLOAD | AT_TAKES_SETTING};
