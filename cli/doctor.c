#include "cli/command.h"
#include "cli/lab.h"
#include "cli/present.h"
#include "cli/site.h"
#include "db/exchange/selection.h"
#include "host/files.h"
#include "measure/checkup.h"
#include "templates/error.h"

#include <errno.h>

/* Trials that differ by less than the noise cannot be told apart. */
static const double most_spread = 0.1;

static const at_workload_spec small_product = {"dense", "m=32,n=64,k=96"};

typedef struct {
    at_request *request;
    at_destination_options options;
    json_t *findings;
    const char *target; /* of the checks under way, or NULL */
    guint failures;
} visit;

static void G_GNUC_PRINTF(4, 5)
    note(visit *v, const char *check, const char *status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *key = v->request->rpc_key;
    v->failures += strcmp(status, "failed") == 0;
    json_array_append_new(v->findings,
                          json_pack("{ss ss so so so}", "check", check, "status", status, "key",
                                    key ? at_json_text(key) : json_null(), "target",
                                    v->target ? at_json_text(v->target) : json_null(), "detail",
                                    at_json_text(detail)));
    g_autofree char *line =
        g_strdup_printf("%-8s%-9s%s%s%s%s%s", status, check, key ? key : "", key ? ": " : "",
                        v->target ? v->target : "", v->target ? ": " : "", detail);
    if (!v->request->json)
        (void)(puts(at_make_printable(line)) + fflush(stdout));
}

/* Takes over `*problem`, and tells whether there was one. */
static gboolean has_failed(visit *v, const char *check, GError **problem) {
    g_autoptr(GError) owned = g_steal_pointer(problem);
    if (owned)
        note(v, check, "failed", "%s", owned->message);
    return owned != NULL;
}

/* Neither makes a log nor changes one. */
static void check_log(visit *v) {
    const char *path = at_log_path(v->request->db, NULL);
    gboolean exists = g_file_test(path, G_FILE_TEST_EXISTS);
    g_autoptr(GError) problem = NULL;
    g_autoptr(at_log) log = exists ? at_log_open(path, FALSE, &problem) : NULL;
    g_autoptr(json_t) faults =
        log ? at_log_query(
                  log, "SELECT quick_check AS fault FROM pragma_quick_check WHERE fault != 'ok'", 1,
                  &problem)
            : NULL;
    if (has_failed(v, "log", &problem))
        return;
    g_clear_pointer(&log, at_log_close);
    g_autofree char *beside = g_strconcat(path, ".XXXXXX", NULL);
    FILE *trial = at_host_create_unique(beside),
         *itself = trial && exists ? g_fopen(path, "r+e") : NULL;
    if (json_array_size(faults))
        note(v, "log", "failed",
             "%s is damaged (%s); export what can be read, and import it into a new one", path,
             at_json_text_at(json_array_get(faults, 0), "fault"));
    else if (!trial || (exists && !itself))
        note(v, "log", "failed", "%s cannot be written (%s); name another place with --db", path,
             g_strerror(errno));
    else
        note(v, "log", "ok", exists ? "%s is sound, and can be written" : "%s can be made", path);
    if (itself)
        (void)fclose(itself);
    if (trial && fclose(trial) == 0)
        g_unlink(beside);
}

static void check_kernel(visit *v, at_station *station, const at_workload *workload) {
    g_autoptr(GError) problem = NULL;
    at_checkup result = {0};
    at_check_up(station, workload, &result, &problem);
    if (has_failed(v, "kernel", &problem))
        return;
    g_autofree char *cost = at_cost_text(result.metric, result.cost);
    note(v, "kernel", "ok", "%s %s is right, and takes %s", workload->task->name, workload->text,
         cost);
    note(v, "noise", result.spread > most_spread ? "warning" : "ok", "repeats differ by %.1f%%%s",
         100 * result.spread,
         result.spread > most_spread ? "; stop other programs, or keep to idle cores with --cpus"
                                     : "");
}

static void check_target(visit *v, at_site *site) {
    g_autoptr(GError) problem = NULL;
    at_destination_options options = v->options;
    options.target = v->target;
    options.site = site;
    options.threads = at_gpu_api_of(v->target) ? 0 : options.threads;
    g_autoptr(at_destination) there = at_destination_new(&options, NULL, &problem);
    g_autoptr(at_station) station =
        there ? at_station_open(&(at_station_options){site, v->target, there->setting, options.cpus,
                                                      .own_runner = at_own_runner()},
                                &problem)
              : NULL;
    if (has_failed(v, "compiler", &problem) || !station)
        return;
    if (station->setting.target.gpu.api)
        note(v, "compiler", "ok", "%s is there, for %s", station->setting.compiler,
             station->setting.cpu.model);
    else
        note(v, "compiler", "ok", "%s builds code that the device loads",
             station->setting.compiler);
    if (station->without_openmp)
        note(v, "openmp", "warning", "kernels get one thread: %s", station->without_openmp);
    else if (station->setting.threads > 1)
        note(v, "openmp", "ok", "it works, for %d threads", station->setting.threads);
    for (guint i = 0; i < v->request->workloads->len; i++)
        check_kernel(v, station, g_ptr_array_index(v->request->workloads, i));
}

static void check_site(visit *v) {
    g_autoptr(GError) problem = NULL;
    g_autoptr(at_site) site = at_request_open_site(v->request, (at_waiter){0}, &problem);
    if (has_failed(v, "device", &problem) || !site)
        return;
    note(v, "device", "ok", "%s; %s, %d core%s", site->cpu.model,
         at_platforms[site->cpu.platform].triple, site->cores, site->cores == 1 ? "" : "s");
    g_autoptr(GStrvBuilder) usual = g_strv_builder_new();
    if (v->options.target) {
        g_strv_builder_add(usual, v->options.target);
    } else {
        g_strv_builder_addv(usual, (const char *[]){"llvm", "c", NULL} +
                                       at_is_bare_metal(site->cpu.platform));
        for (at_gpu_api api = AT_CUDA; api < AT_GPU_APIS && !v->request->own->len; api++)
            if (at_gpu_report_name(site->gpus.of[api]))
                g_strv_builder_add(usual, at_gpu_api_names[api]);
    }
    g_auto(GStrv) chosen = g_strv_builder_end(usual);
    for (char **target = v->request->targets ? v->request->targets : chosen; (v->target = *target);
         target++)
        check_target(v, site);
}

static void check_lab(visit *v) {
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) keys = at_request_lab_keys(v->request, &problem);
    if (has_failed(v, "lab", &problem) || !keys)
        return;
    note(v, "lab", "ok", "the tracker answers, and has workers");
    for (char **key = keys; (v->request->rpc_key = *key); key++)
        check_site(v);
}

static gboolean read_request(visit *v, GError **error) {
    at_request *r = v->request;
    if (!at_request_read_options(r, TRUE, &v->options, error))
        return FALSE;
    r->gpu_apis = v->options.target ? r->gpu_apis : G_MAXUINT;
    if (at_request_first_option(r, AT_TAKES_WORKLOAD))
        return at_request_read_workloads(r, error);
    r->workloads = g_ptr_array_new_with_free_func((GDestroyNotify)at_workload_free);
    g_ptr_array_add(r->workloads, at_workload_new(&small_product, NULL));
    return TRUE;
}

static gboolean run(at_request *request, GError **error) {
    g_autoptr(json_t) findings = json_array();
    visit v = {request, .findings = findings};
    if (!read_request(&v, error))
        return FALSE;
    check_log(&v);
    if (request->lab && !request->rpc_key)
        check_lab(&v);
    else
        check_site(&v);
    if (request->json)
        at_print_json(json_pack("{sO si}", "checks", findings, "failed", (int)v.failures));
    return !v.failures ||
           at_fail(error, "%u of %zu checks failed", v.failures, json_array_size(findings));
}

const at_command at_command_doctor = {
    "doctor", "check the compiler, the device and the log, and say what to mend", NULL, run,
    AT_TAKES_WORKLOAD | AT_TAKES_SETTING};
