#include "cli/model.h"

#include "cli/present.h"
#include "model/final.h"
#include "templates/error.h"

#include <math.h>

/* A full final gets at most this share of the time. */
static const double final_share = 0.3;

static gboolean read_model(at_request *r, GError **error) {
    if (r->network)
        return TRUE;
    if (r->task || r->shape || r->layout || r->dtype || r->epilogue || r->workloads_file)
        return at_refuse(error, "--model takes the place of --task, --shape, --layout, --dtype, "
                                "--epilogue and --workloads; leave those out");
    r->network =
        at_network_read(r->model, &(at_network_options){r->input_shapes, r->inputs, r->own}, error);
    r->workloads = r->network ? g_ptr_array_ref(r->network->workloads) : NULL;
    return r->network != NULL;
}

static gboolean adjust(const at_request *r, at_destination_options *options, GError **error) {
    at_limits limits = {0};
    if (!at_limits_read(&limits, AT_WORKSPACE, r->max_workspace, error))
        return FALSE;
    if (!options->cache && at_network_runs_cold(r->network) && !r->board &&
        !(options->target && at_gpu_api_of(options->target)))
        options->cache = "cold";
    if (!r->max_workspace)
        return TRUE;
    gint64 left = limits.bytes[AT_WORKSPACE] - r->network->tensor_bytes;
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, left);
    options->limits[AT_WORKSPACE] = g_intern_string(text);
    return left >= 0 || at_refuse(error,
                                  "the network's tensors alone need %" G_GINT64_FORMAT
                                  " bytes; raise --max-workspace",
                                  r->network->tensor_bytes);
}

static void note_unsupported(const at_request *r) {
    if (r->network->unsupported)
        at_note(
            "The model cannot be emitted or run, and some of its layers may be missing here. It "
            "has what is not supported: %s",
            r->network->unsupported);
}

static gboolean emit(const at_request *r, const at_findings *f, const char *name, const char *path,
                     GError **error) {
    if (f->destinations->len > 1)
        return at_refuse(error,
                         "a network's weights are packed for one target; emit each by itself");
    g_autofree at_kernel *kernels = at_findings_kernels(f);
    const at_destination *there = g_ptr_array_index(f->destinations, 0);
    return at_network_emit(&(at_network_code){r->network, name, &there->setting, kernels}, path,
                           error);
}

static gboolean is_whole(const at_request *r, const at_station *station) {
    return !r->network->unsupported && !station->setting.target.gpu.api;
}

static gboolean has_final(const at_request *r, const at_station *station) {
    return is_whole(r, station) && at_network_fits_site(r->network, station->options.site);
}

static gboolean reserve(const at_request *r, const at_station *station, at_budget *budget) {
    if (!has_final(r, station) || budget->seconds < 0)
        return budget->trials == 0;
    double needed = at_network_final_seconds(r->network, station),
           most = final_share * budget->seconds;
    budget->seconds -= MIN(needed, most);
    return needed > most;
}

static gboolean hold_final(const at_request *r, const at_tuning *tuning, at_station *station,
                           gboolean is_brief, json_t *json, GError **error) {
    at_log *log = NULL;
    at_network_verdict v;
    if (!has_final(r, station)) {
        if (is_whole(r, station))
            at_note("The network is too large to be sent to a lab, so only its layers were timed");
        return TRUE;
    }
    g_autoptr(GError) problem = NULL;
    if (!at_campaign_log(tuning->campaign, &log, error))
        return FALSE;
    if (!at_network_hold_final(station, r->network, log, &tuning->info, is_brief, &v, &problem)) {
        gboolean was_stopped = g_error_matches(problem, AT_ERROR, AT_ERROR_CANCELLED);
        if (!was_stopped)
            g_propagate_error(error, g_steal_pointer(&problem));
        return was_stopped;
    }
    if (v.error > v.tolerance)
        at_note("The network amplifies its layers' rounding to %.1g of its largest output; a "
                "smaller --tolerance lessens that",
                v.error);
    const char *metric = at_cpu_metric(&station->setting.cpu);
    if (json) {
        at_json_add_cost(at_json_add_cost(json, "", metric, v.cost), "predicted_", metric,
                         v.predicted);
        json_object_set_new(json, "error", at_json_number(v.error));
        json_object_set_new(json, "overturned", json_integer(v.overturned));
        return TRUE;
    }
    g_autofree char *measured = at_cost_text(metric, v.cost),
                    *predicted = at_cost_text(metric, v.predicted);
    printf("The whole network\n");
    at_print_field("measured", "%s, with an error of %.1g of the largest output", measured,
                   v.error);
    if (!isnan(v.predicted))
        at_print_field("predicted", "%s, from its layers", predicted);
    if (v.overturned)
        at_print_field("final", "%u layer%s had a better kernel for the network than alone",
                       v.overturned, v.overturned > 1 ? "s" : "");
    return TRUE;
}

const struct at_model_calls at_models = {read_model, at_network_free, adjust,  note_unsupported,
                                         emit,       is_whole,        reserve, hold_final};
