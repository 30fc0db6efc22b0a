#include "db/devices.h"

#include "db/sql.h"
#include "templates/error.h"
#include "templates/problem.h"

#define MEASURED "FROM runs r JOIN problems p ON p.id = r.problem WHERE cpu_target IS NOT NULL "

static gboolean refuse_name(at_log *log, const char *name, const char *trouble, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    sqlite3_stmt *rows = at_sql(log,
                                "SELECT DISTINCT ifnull(device || ' with ', '') || cpu " MEASURED
                                "ORDER BY 1 LIMIT 20",
                                "");
    while (at_sql_row(log, rows))
        g_string_append_printf(known, "%s%s", known->len ? "; " : "", at_sql_text(rows, 0));
    return at_sql_check(log, error) &&
           at_refuse(error, "%s has %s device '%.60s'; it has: %s", log->path, trouble, name,
                     known->len ? known->str : "none");
}

gboolean at_log_find_device(at_log *log, const char *name, at_cpu *cpu, int *threads,
                            GError **error) {
    if (!log)
        return at_refuse(error, "a device is known only from a log; name one with --db");
    /* A name that has moved to new hardware means the newest. */
    sqlite3_stmt *rows = at_sql(log,
                                "SELECT cpu, cpu_target, max(threads), max(device = ?1 COLLATE "
                                "NOCASE OR cpu = ?1 COLLATE NOCASE) IS 1 " MEASURED
                                "AND (device = ?1 COLLATE NOCASE OR instr(lower(cpu), lower(?1))) "
                                "GROUP BY cpu, cpu_target ORDER BY 4 DESC, max(started_at) DESC",
                                "s", name);
    at_target target;
    gboolean is_found = *name && at_sql_row(log, rows) &&
                        at_target_parse(at_sql_text(rows, 1), &(at_cpu){0}, &target, NULL);
    gboolean is_unique = TRUE;
    if (is_found) {
        *cpu = (at_cpu){target.platform, target.features};
        g_strlcpy(cpu->model, at_sql_text(rows, 0), sizeof cpu->model);
        *threads = CLAMP(sqlite3_column_int(rows, 2), 1, AT_MAX_THREADS);
        is_unique = sqlite3_column_int(rows, 3) || !at_sql_row(log, rows);
    }
    sqlite3_reset(rows);
    return (is_found && is_unique) ||
           refuse_name(log, name, is_found ? "more than one" : "no", error);
}
