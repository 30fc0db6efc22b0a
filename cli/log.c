#include "cli/command.h"
#include "cli/present.h"
#include "cli/table.h"
#include "db/exchange/selection.h"
#include "db/exchange/summary.h"
#include "templates/error.h"
#include "templates/metric.h"

#include <math.h>

enum { USUAL_LIMIT = 1000 };

static struct {
    gboolean trials, failures, by_commit, devices, prune;
    char *sql, *limit;
} given;

static const GOptionEntry options[] = {
    AT_FLAG_OPTION("trials", &given.trials, "List trials, not the best of each key"),
    AT_FLAG_OPTION("failures", &given.failures, "List failed trials, with their reasons"),
    AT_FLAG_OPTION("by-commit", &given.by_commit,
                   "List the best time at each commit of your templates"),
    AT_FLAG_OPTION("devices", &given.devices, "List the devices, for --device"),
    AT_TEXT_OPTION("sql", 0, &given.sql, "QUERY", "List the rows of a query on the view trials"),
    AT_TEXT_OPTION("limit", 0, &given.limit, "N", "Rows of those lists (default: 1000)"),
    AT_FLAG_OPTION("prune", &given.prune, "Delete the trials but for the best records"),
    {0},
};

static const struct {
    const gboolean *is_asked;
    const char *sql;
} lists[] = {
    {&given.trials, "SELECT id, task, workload, threads, status, time_ms, confirmed_ms, cost, "
                    "confirmed_cost, template, "
                    "config, message FROM chosen ORDER BY id"},
    {&given.failures, "SELECT id, task, workload, threads, template, config, status, message FROM "
                      "chosen WHERE status != 'ok' ORDER BY id"},
    {&given.by_commit,
     "SELECT task, workload, threads, git_commit || CASE WHEN git_dirty THEN "
     "'-dirty' ELSE '' END AS 'commit', "
     "min(started_at) AS started_at, ifnull(min(run_ms), min(time_ms)) AS "
     "time_ms, CASE WHEN metric LIKE 'max %' THEN ifnull(max(run_cost), max(cost)) ELSE "
     "ifnull(min(run_cost), min(cost)) END AS cost, count(*) AS trials, cpu FROM chosen "
     "WHERE git_commit NOTNULL GROUP BY problem, git_commit, git_dirty ORDER BY "
     "problem, min(started_at)"},
    {&given.devices, "SELECT device, cpu, count(DISTINCT problem) AS keys, max(started_at) AS "
                     "last_tuned, cpu_target FROM chosen "
                     "WHERE cpu_target NOTNULL GROUP BY device, cpu, cpu_target"},
};

static json_t *describe(const at_summary *s, gboolean in_full) {
    const at_row *best = s->best;
    double cost = best ? at_row_best_known_cost(best) : NAN,
           default_cost = best ? best->default_cost : NAN;
    json_t *json = json_pack("{so so so}", "task", at_json_text(s->task), "workload",
                             at_json_text(s->workload), "threads",
                             s->threads ? json_integer(s->threads) : json_null());
    at_json_add_cost(json, "", s->metric, cost);
    if (!in_full && at_metric_is_time(s->metric))
        json_object_set_new(json, "metric", json_null());
    json_object_update_new(
        json,
        json_pack("{so so sI sI so so}", "gain", at_json_number(at_gain(default_cost, cost)),
                  "tvm_ms", at_json_number(s->baseline_ms), "trials", (json_int_t)s->trials,
                  "failed", (json_int_t)s->failed, "template",
                  best ? at_json_text(best->template) : json_null(), "cpu", at_json_text(s->cpu)));
    json_object_update_new(json,
                           json_pack("{so so so so}", "compiler", at_json_text(s->compiler),
                                     "cflags", at_json_text(s->cflags), "cache",
                                     at_json_text(s->cache), "target", at_json_text(s->target)));
    if (in_full)
        json_object_update_new(
            at_json_add_cost(json, "default_", s->metric, default_cost),
            json_pack("{so?}", "config", best ? json_loads(best->config, 0, NULL) : NULL));
    return json;
}

/* A long part of the key that all rows share is printed once, above them. Rows that have only a
 * time to beat come last, and keep theirs. */
static void lift_shared_parts(json_t *rows) {
    static const char *const names[] = {"cpu", "target", "compiler", "cflags", "cache"};
    size_t count = 0;
    while (json_integer_value(json_object_get(json_array_get(rows, count), "trials")))
        count++;
    for (guint n = 0; n < G_N_ELEMENTS(names); n++) {
        g_autoptr(json_t) first = json_incref(json_object_get(json_array_get(rows, 0), names[n]));
        gboolean is_shared = count && json_string_length(first) > 0;
        for (size_t i = 0; is_shared && i < count; i++)
            is_shared = json_equal(first, json_object_get(json_array_get(rows, i), names[n]));
        for (size_t i = 0; is_shared && i < count; i++)
            json_object_set_new(json_array_get(rows, i), names[n], json_null());
        g_autofree char *text =
            is_shared ? at_make_printable(g_strdup(json_string_value(first))) : NULL;
        if (text)
            printf("%-9s %s\n", names[n], text);
    }
}

static json_t *list_keys(at_log *log, gboolean in_full, GError **error) {
    g_autoptr(GPtrArray) summaries = at_log_summarise(log, error);
    json_t *rows = summaries ? json_array() : NULL;
    for (guint i = 0; summaries && i < summaries->len; i++)
        json_array_append_new(rows, describe(g_ptr_array_index(summaries, i), in_full));
    return rows;
}

static gboolean list(const at_request *request, at_log *log, const char *sql, GError **error) {
    gint64 limit = USUAL_LIMIT;
    if (!at_read_count("--limit", given.limit, 1, G_MAXINT32, &limit, error))
        return FALSE;
    g_autoptr(json_t) rows =
        sql ? at_log_query(log, sql, limit + 1, error) : list_keys(log, request->json, error);
    if (!rows)
        return FALSE;
    gboolean is_cut = sql && json_array_remove(rows, (size_t)limit) == 0;
    if (request->json) {
        at_print_json(json_incref(rows));
    } else {
        if (!given.sql)
            lift_shared_parts(rows);
        at_print_table(rows);
    }
    if (is_cut)
        at_note("These are the first %" G_GINT64_FORMAT " rows; --limit shows more.", limit);
    if (!json_array_size(rows) && !request->json)
        at_note("The log has nothing of the kind.");
    return TRUE;
}

static gboolean prune(const at_request *request, at_log *log, GError **error) {
    gint64 deleted = 0, kept = 0;
    if (!at_log_prune(log, &deleted, &kept, error))
        return FALSE;
    if (request->json)
        at_print_json(
            json_pack("{sI sI}", "deleted", (json_int_t)deleted, "kept", (json_int_t)kept));
    else
        printf("%" G_GINT64_FORMAT " trials deleted, %" G_GINT64_FORMAT " kept\n", deleted, kept);
    return TRUE;
}

static gboolean run(at_request *request, GError **error) {
    const char *sql = given.sql;
    int modes = (sql != NULL) + given.prune;
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++) {
        modes += *lists[i].is_asked;
        sql = *lists[i].is_asked ? lists[i].sql : sql;
    }
    if (modes > 1)
        return at_refuse(
            error, "give one of --trials, --failures, --by-commit, --devices, --sql and --prune");
    g_autoptr(at_log) log =
        at_request_select(request, given.prune ? AT_SELECT_TO_CHANGE : AT_SELECT_ALL, error);
    return log && (given.prune ? prune(request, log, error) : list(request, log, sql, error));
}

const at_command at_command_log = {"log", "list, filter or prune what the log holds", options, run,
                                   AT_TAKES_WORKLOAD | AT_TAKES_FILTER};
