#include "db/exchange/selection.h"

#include "db/exchange/regexp.h"
#include "db/sql.h"
#include "templates/error.h"
#include "templates/workload.h"

#include <math.h>

/* Those that a final has judged; and of runs that started after the last one, the fastest trial. */
#define BEST_IDS                                                                                   \
    "SELECT id FROM measurements WHERE judged_at NOTNULL UNION ALL "                               \
    "SELECT (SELECT m.id FROM measurements m WHERE m.run = r.id AND cost NOTNULL ORDER BY cost) "  \
    "AS best "                                                                                     \
    "FROM runs r WHERE best NOTNULL AND started_at > (SELECT ifnull(max(judged_at), '') FROM "     \
    "measurements "                                                                                \
    "WHERE problem = r.problem AND confirmed_cost NOTNULL)"

static void append_sql(GString *sql, const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *text = sqlite3_vmprintf(format, values);
    va_end(values);
    g_string_append(sql, text);
    sqlite3_free(text);
}

/* Users' SQL must be one statement. */
static sqlite3_stmt *prepare(at_log *log, const char *sql, GError **error) {
    sqlite3_stmt *statement = NULL;
    const char *rest = "";
    if (sqlite3_prepare_v2(log->db, sql, -1, &statement, &rest) != SQLITE_OK)
        at_refuse(error, "in the SQL: %s; docs/log.md lists the columns", sqlite3_errmsg(log->db));
    else if (!statement || rest[strspn(rest, "; \t\r\n")])
        at_refuse(error, "give one SQL statement");
    else
        return statement;
    sqlite3_finalize(statement);
    return NULL;
}

static gboolean create_view(at_log *log, const char *name, const char *query, GError **error) {
    g_autofree char *sql = g_strdup_printf("CREATE TEMP VIEW %s AS %s", name, query);
    sqlite3_stmt *trial_run = prepare(log, query, error); /* a view alone would not check names */
    sqlite3_finalize(trial_run);
    if (trial_run)
        at_sql_script(log, sql);
    return trial_run && at_sql_check(log, error);
}

static char *workload_condition(const at_selection *s) {
    GString *sql = g_string_new("1");
    if (s->task)
        append_sql(sql, " AND task = %Q", s->task);
    for (guint i = 0; s->workloads && i < s->workloads->len; i++) {
        const at_workload *workload = g_ptr_array_index(s->workloads, i);
        append_sql(sql, "%s(%Q, %Q)", i ? ", " : " AND (task, workload) IN (VALUES ",
                   workload->task->name, workload->text);
    }
    return g_string_free(g_string_append(sql, s->workloads ? ")" : ""), FALSE);
}

gboolean at_log_has_task(at_log *log, const char *task) {
    return at_sql_finish(
               log, at_sql(log, "SELECT count(*) FROM problems WHERE task = ?", "s", task)) > 0;
}

gboolean at_log_select(at_log *log, const at_selection *s, GError **error) {
    g_autofree char *condition = workload_condition(s);
    g_autoptr(GString) trials = g_string_new(NULL);
    g_autoptr(GString) baselines = g_string_new(NULL);
    append_sql(trials, "SELECT * FROM trials WHERE %s", condition);
    append_sql(baselines, "SELECT * FROM baselines WHERE %s", condition);
    if (s->filter)
        append_sql(trials,
                   " AND printf('%%s %%s %%s threads=%%d %%s %%s %%s %%s %%s %%s %%s %%s', task, "
                   "workload, target, threads, "
                   "cache, cpu, device, compiler, template, config, status, message) REGEXP %Q",
                   s->filter);
    if (s->where)
        append_sql(trials, " AND (%s\n)", s->where);
    if (s->only_best)
        g_string_append(trials, " AND id IN (" BEST_IDS ")");
    if (s->filter || s->where)
        append_sql(baselines,
                   " AND (task || ' ' || workload || ' ' || tvm_target REGEXP %Q OR "
                   "(task, workload) IN (SELECT task, workload FROM chosen))",
                   s->where ? NULL : s->filter);
    at_regexp_register(log->db);
    return (!s->filter || at_regexp_check(s->filter, error)) &&
           create_view(log, "chosen", trials->str, error) &&
           create_view(log, "chosen_baselines", baselines->str, error);
}

static gboolean visit_baselines(at_log *log, const at_record_visitor *visitor, GError **error) {
    static const at_field_id fields[] = {AT_F_TASK, AT_F_WORKLOAD, AT_F_TVM_TARGET, AT_F_TIME_MS};
    sqlite3_stmt *rows = at_sql(log, "SELECT * FROM chosen_baselines ORDER BY 1, 2, 3", "");
    at_record record;
    at_record_clear(&record, 0);
    while (visitor->with_baselines && at_sql_row(log, rows)) {
        for (int column = 0; column < (int)G_N_ELEMENTS(fields); column++)
            at_record_take(&record, fields[column], rows, column);
        visitor->visit(&record, visitor->data);
    }
    return at_sql_check(log, error) && (!visitor->pause || visitor->pause(visitor->data, error));
}

/* A slow reader of what is visited, such as a pager, must not keep tuners from the log. */
gboolean at_log_visit(at_log *log, const at_record_visitor *visitor, GError **error) {
    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (guint field = 0; field < AT_F_TVM_TARGET; field++)
        g_string_append_printf(sql, "%s, ", at_fields[field].name);
    g_string_append(sql, "id FROM chosen WHERE id > ? ORDER BY id LIMIT 20000");
    at_record record;
    at_record_clear(&record, 0);
    for (gint64 last = 0, before = -1; last > before;) {
        sqlite3_stmt *rows = at_sql(log, g_intern_string(sql->str), "i", before = last);
        while (at_sql_row(log, rows)) {
            for (int field = 0; field < AT_F_TVM_TARGET; field++)
                at_record_take(&record, field, rows, field);
            last = sqlite3_column_int64(rows, AT_F_TVM_TARGET);
            visitor->visit(&record, visitor->data);
        }
        if (!at_sql_check(log, error) || (visitor->pause && !visitor->pause(visitor->data, error)))
            return FALSE;
    }
    return visit_baselines(log, visitor, error);
}

static json_t *read_column(sqlite3_stmt *row, int column) {
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(row, column));
    if (type == SQLITE_FLOAT || type == SQLITE_NULL)
        return at_json_number(at_sql_real(row, column));
    json_t *config = strcmp(sqlite3_column_name(row, column), "config") == 0
                         ? json_loads(at_sql_text(row, column), 0, NULL)
                         : NULL;
    return config ? config : at_json_text(at_sql_text(row, column));
}

json_t *at_log_query(at_log *log, const char *sql, gint64 most, GError **error) {
    sqlite3_stmt *rows = prepare(log, sql, error);
    g_autoptr(json_t) table = json_array();
    gboolean may_run =
        rows && (sqlite3_stmt_readonly(rows) || at_refuse(error, "the SQL may only read the log"));
    while (may_run && most-- > 0 && at_sql_row(log, rows)) {
        json_t *row = json_object();
        for (int column = 0; column < sqlite3_column_count(rows); column++)
            json_object_set_new(row, sqlite3_column_name(rows, column), read_column(rows, column));
        json_array_append_new(table, row);
    }
    sqlite3_finalize(rows);
    return may_run && at_sql_check(log, error) ? g_steal_pointer(&table) : NULL;
}

gboolean at_log_prune(at_log *log, gint64 *deleted, gint64 *kept, GError **error) {
    at_sql_script(
        log, "DELETE FROM measurements WHERE id IN (SELECT id FROM chosen) AND id NOT IN (" BEST_IDS
             ")");
    *deleted = sqlite3_changes(log->db);
    *kept = at_sql_finish(log, at_sql(log, "SELECT count(*) FROM measurements", ""));
    if (*deleted)
        at_sql_script(log, "PRAGMA temp_store = FILE; VACUUM");
    return at_sql_check(log, error);
}
