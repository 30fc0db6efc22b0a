#include "db/exchange/summary.h"

#include "db/baseline.h"
#include "db/winner.h"
#include "templates/metric.h"

#include <math.h>

enum { MOST_SAMPLED = 400 };

static void free_summary(gpointer data) {
    at_summary *s = data;
    char *texts[] = {s->task, s->workload, s->target, s->cache,
                     s->cpu,  s->compiler, s->cflags, s->metric};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_clear_pointer(&s->best, at_row_free);
    g_array_unref(s->progress);
    g_array_unref(s->sample);
    g_free(s);
}

at_row *at_log_row(at_log *log, gint64 id) {
    sqlite3_stmt *rows = at_sql(log, AT_ROW_SELECT "WHERE id = ?", "i", id);
    at_row *row = at_row_next(log, rows);
    sqlite3_reset(rows);
    return row;
}

/* `row` has the texts in the order of the struct, then the threads. */
static at_summary *new_summary(sqlite3_stmt *row) {
    at_summary *s = g_new(at_summary, 1);
    *s = (at_summary){.threads = sqlite3_column_int(row, 8),
                      .worst_cost = NAN,
                      .progress = g_array_new(FALSE, FALSE, sizeof(at_point)),
                      .sample = g_array_new(FALSE, FALSE, sizeof(at_point)),
                      .sample_stride = 1};
    char **texts[] = {&s->task, &s->workload, &s->target, &s->cache,
                      &s->cpu,  &s->compiler, &s->cflags, &s->metric};
    for (int i = 0; i < (int)G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(at_sql_text(row, i));
    return s;
}

static at_summary *start_summary(at_log *log, gint64 problem) {
    sqlite3_stmt *row = at_sql(log,
                               "SELECT task, workload, target, cache, cpu, compiler, cflags, "
                               "metric, threads FROM problems WHERE id = ?",
                               "i", problem);
    at_sql_row(log, row);
    at_summary *s = new_summary(row);
    sqlite3_reset(row);
    s->problem = problem;
    s->baseline_ms = at_baseline_find(log, s->task, s->workload, s->target);
    return s;
}

static void add_success(at_summary *s, at_point point) {
    if (!s->progress->len ||
        point.cost < g_array_index(s->progress, at_point, s->progress->len - 1).cost)
        g_array_append_val(s->progress, point);
    if ((s->trials - s->failed - 1) % s->sample_stride == 0)
        g_array_append_val(s->sample, point);
    if (s->sample->len < MOST_SAMPLED)
        return;
    for (gsize i = 0; i < MOST_SAMPLED / 2; i++)
        g_array_index(s->sample, at_point, i) = g_array_index(s->sample, at_point, 2 * i);
    g_array_set_size(s->sample, MOST_SAMPLED / 2);
    s->sample_stride *= 2;
}

static void add_trial(at_summary *s, gint64 id, sqlite3_stmt *row) {
    double cost = at_metric_turn(s->metric, at_sql_real(row, 2));
    s->trials++;
    if (isfinite(cost)) {
        s->worst_cost = fmax(s->worst_cost, cost);
        add_success(s, (at_point){s->trials, id, cost});
        return;
    }
    at_status status = at_status_from_name(at_sql_text(row, 3));
    s->failed++;
    if (!s->failures[status].count++)
        s->failures[status].first_id = id;
}

gboolean at_summary_has_ratios(const at_summary *s) {
    return s->progress->len &&
           at_gain(s->worst_cost, g_array_index(s->progress, at_point, s->progress->len - 1).cost) >
               0;
}

static gboolean is_chosen(const at_row *row, gpointer log) {
    return at_sql_finish(log,
                         at_sql(log, "SELECT count(*) FROM chosen WHERE id = ?", "i", row->id)) > 0;
}

static void add_lone_baselines(at_log *log, GPtrArray *summaries) {
    sqlite3_stmt *rows = at_sql(log,
                                "SELECT task, workload, tvm_target, '', '', '', '', 'time', 0, "
                                "time_ms FROM chosen_baselines",
                                "");
    g_autoptr(GHashTable) shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < summaries->len; i++) {
        const at_summary *s = g_ptr_array_index(summaries, i);
        if (!isnan(s->baseline_ms))
            g_hash_table_add(shown,
                             g_strdup_printf("%s %s %a", s->task, s->workload, s->baseline_ms));
    }
    while (at_sql_row(log, rows)) {
        g_autofree char *name = g_strdup_printf("%s %s %a", at_sql_text(rows, 0),
                                                at_sql_text(rows, 1), at_sql_real(rows, 9));
        if (g_hash_table_contains(shown, name))
            continue;
        at_summary *s = new_summary(rows);
        s->baseline_ms = at_sql_real(rows, 9);
        g_ptr_array_add(summaries, s);
    }
}

GPtrArray *at_log_summarise(at_log *log, GError **error) {
    g_autoptr(GPtrArray) summaries = g_ptr_array_new_with_free_func(free_summary);
    g_autoptr(GHashTable) by_problem = g_hash_table_new(g_int64_hash, g_int64_equal);
    at_sql_script(log, "BEGIN");
    sqlite3_stmt *rows = at_sql(
        log, "SELECT problem, id, ifnull(time_ms, cost), status FROM chosen ORDER BY id", "");
    while (at_sql_row(log, rows)) {
        gint64 problem = sqlite3_column_int64(rows, 0);
        at_summary *s = g_hash_table_lookup(by_problem, &problem);
        if (!s) {
            g_ptr_array_add(summaries, s = start_summary(log, problem));
            g_hash_table_insert(by_problem, &s->problem, s);
        }
        add_trial(s, sqlite3_column_int64(rows, 1), rows);
    }
    for (guint i = 0; i < summaries->len; i++) {
        at_summary *s = g_ptr_array_index(summaries, i);
        s->best = at_log_winner(log, s->problem, INFINITY, is_chosen, log);
        if (!s->best && s->progress->len) /* a replay's trials have no error to be within bounds */
            s->best =
                at_log_row(log, g_array_index(s->progress, at_point, s->progress->len - 1).id);
    }
    add_lone_baselines(log, summaries);
    at_sql_script(log, "COMMIT");
    return at_sql_check(log, error) ? g_steal_pointer(&summaries) : NULL;
}
