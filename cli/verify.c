#include "tuner/verify.h"
#include "cli/command.h"
#include "cli/present.h"
#include "cli/site.h"
#include "cli/table.h"
#include "db/exchange/selection.h"
#include "measure/rig.h"
#include "templates/error.h"
#include "templates/metric.h"
#include "templates/workload_list.h"

#include <math.h>

static char *threshold_text;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("threshold", 0, &threshold_text, "PERCENT",
                   "How much slower is a regression (default: 15)"),
    {0},
};

typedef struct {
    at_log *log;
    at_destination_options given;
    at_site *site;
    at_destination *here;
    double threshold;
    const at_workload *fed; /* the one whose --input files were given; or NULL */
    at_station *station;    /* for the key that was verified last */
    json_t *results;
    guint regressions;
} audit;

static void audit_clear(audit *a) {
    g_clear_pointer(&a->station, at_station_close);
    g_clear_pointer(&a->site, at_site_free);
    g_clear_pointer(&a->here, at_destination_free);
    g_clear_pointer(&a->log, at_log_close);
    json_decref(a->results);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(audit, audit_clear)

/* The log supplies the target, the threads and the cache mode; never the compiler or its flags. */
static gboolean read_setting(const audit *a, const json_t *key, at_setting *s) {
    const at_setting *here = &a->here->setting;
    *s = *here;
    s->threads = (int)CLAMP(json_integer_value(json_object_get(key, "threads")), 1, AT_MAX_THREADS);
    s->cold_cache = strcmp(at_json_text_at(key, "cache"), "cold") == 0;
    return strcmp(at_json_text_at(key, "cpu"), here->cpu.model) == 0 &&
           at_target_parse(at_json_text_at(key, "target"), &s->cpu, &s->target, NULL) &&
           at_target_check_cpu(&s->target, &s->cpu, NULL) &&
           (!a->given.target || at_target_equal(&s->target, &here->target)) &&
           (a->given.threads ? s->threads == here->threads : s->threads <= here->threads) &&
           (!a->given.cache || s->cold_cache == here->cold_cache);
}

static gboolean move_station(audit *a, const at_setting *s, const char *target, GError **error) {
    const at_setting *old = a->station ? &a->station->options.setting : NULL;
    if (old && old->threads == s->threads && old->cold_cache == s->cold_cache &&
        at_target_equal(&old->target, &s->target))
        return TRUE;
    g_clear_pointer(&a->station, at_station_close);
    a->station =
        at_station_open(&(at_station_options){a->site, g_intern_string(target), *s, a->given.cpus,
                                              .own_runner = at_own_runner()},
                        error);
    return a->station != NULL;
}

static json_t *describe(const at_verdict *v) {
    const at_trial *trial = v->trial;
    const char *metric = v->problem->key.metric;
    double recorded = v->answer->recorded_cost,
           cost = trial->status == AT_OK ? trial->confirmed_cost : NAN;
    gboolean is_time = at_metric_is_time(metric);
    g_autofree char *differs = at_differences_text(v->answer->differences, ",");
    return json_pack(
        "{ss ss si so so so so so ss ss so}", "task", v->problem->key.task, "workload",
        v->problem->key.workload, "threads", v->problem->key.threads, "recorded_ms",
        at_json_number(is_time ? recorded : NAN), "time_ms", at_json_number(is_time ? cost : NAN),
        "recorded_cost", at_json_number(is_time ? NAN : at_metric_turn(metric, recorded)), "cost",
        at_json_number(is_time ? NAN : at_metric_turn(metric, cost)), "ratio",
        at_json_number(at_gain(cost, recorded)), "verdict",
        trial->status != AT_OK ? at_status_name(trial->status)
        : v->has_regressed     ? "slower"
                               : "ok",
        "changed", differs, "message", trial->message ? at_json_text(trial->message) : json_null());
}

static gboolean verify_key(audit *a, const json_t *key, GError **error) {
    at_setting setting;
    g_autoptr(at_workload) parsed = at_workload_parse(
        at_json_text_at(key, "task"), at_json_text_at(key, "workload"), a->given.templates, NULL);
    const at_workload *workload = a->fed ? a->fed : parsed;
    if (!workload || at_workload_lacks_inputs(workload) || !read_setting(a, key, &setting))
        return TRUE;
    g_auto(at_verdict) verdict = {0};
    if (!at_rig_check_memory(workload, a->site, error) ||
        !move_station(a, &setting, at_json_text_at(key, "target"), error) ||
        !at_verify(a->station, a->log, workload, a->threshold / 100, &verdict, error))
        return FALSE;
    if (verdict.trial)
        json_array_append_new(a->results, describe(&verdict));
    a->regressions += verdict.has_regressed;
    return TRUE;
}

static at_gpu_api api_of(const json_t *key) {
    return at_gpu_api_of(at_json_text_at(key, "target"));
}

/* Those for the CPU, or for one kind of GPU. */
static gboolean verify_keys(audit *a, const json_t *keys, at_gpu_api api, GError **error) {
    at_destination_options given = a->given;
    given.target = given.target ? given.target : at_gpu_api_names[api];
    g_clear_pointer(&a->station, at_station_close);
    g_clear_pointer(&a->here, at_destination_free);
    a->here = at_destination_new(&given, NULL, error);
    for (size_t i = 0; a->here && i < json_array_size(keys); i++)
        if (api_of(json_array_get(keys, i)) == api &&
            !verify_key(a, json_array_get(keys, i), error))
            return FALSE;
    return a->here != NULL;
}

static gboolean run(at_request *request, GError **error) {
    g_auto(audit) a = {.threshold = 15, .results = json_array()};
    if (!at_read_amount("--threshold", threshold_text, TRUE, &a.threshold, error) ||
        !at_request_read_options(request, FALSE, &a.given, error))
        return FALSE;
    a.log = at_request_select(request, AT_SELECT_BEST, error);
    a.fed = a.log && request->inputs ? g_ptr_array_index(request->workloads, 0) : NULL;
    g_autoptr(json_t) keys =
        a.log ? at_log_query(a.log,
                             "SELECT DISTINCT cpu, target, threads, cache, task, workload FROM "
                             "chosen ORDER BY 1, 2, 3, 4, 5, 6",
                             G_MAXINT64, error)
              : NULL;
    if (!keys)
        return FALSE;
    for (size_t i = 0; !a.given.target && i < json_array_size(keys); i++)
        request->gpu_apis |= (1U << api_of(json_array_get(keys, i))) & ~1U;
    a.given.site = a.site = at_request_open_site(request, (at_waiter){0}, error);
    if (!a.site)
        return FALSE;
    for (at_gpu_api api = AT_GPU_APIS; api-- > 0;)
        if ((a.given.target ? api == at_gpu_api_of(a.given.target)
                            : !api || request->gpu_apis >> api & 1) &&
            !verify_keys(&a, keys, api, error))
            return FALSE;
    guint count = (guint)json_array_size(a.results);
    if (!count)
        return at_fail(error, "the log has no such winner for %s; tune first, and see autotune log",
                       a.here->setting.cpu.model);
    if (request->json)
        at_print_json(
            json_pack("{sO si}", "workloads", a.results, "regressions", (int)a.regressions));
    else
        at_print_table(a.results);
    return !a.regressions ||
           at_fail(error, "%u of %u winners have regressed; tune them again", a.regressions, count);
}

const at_command at_command_verify = {
    "verify", "time the log's winners again, and fail if one has regressed", options, run,
    AT_TAKES_WORKLOAD | AT_TAKES_SETTING | AT_TAKES_FILTER};
