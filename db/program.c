#include "db/program.h"

#include "db/winner.h"
#include "templates/error.h"

#include <math.h>

static gboolean has_digest(const at_row *row, gpointer digest) {
    return strcmp(row->digest, digest) == 0;
}

gboolean at_program_find(at_log *log, const char *name, const char *cpu, const char *device,
                         at_program_record *record, GError **error) {
    if (!log)
        return TRUE;
    sqlite3_stmt *latest = at_sql(
        log,
        "SELECT p.id, digest, metric, cpu FROM problems p JOIN measurements m ON m.problem = p.id "
        "JOIN runs r ON r.id = m.run WHERE task = '" AT_PROGRAM_TASK
        "' AND workload = ? AND cost NOTNULL "
        "AND (?3 IS NULL OR device = ?3 COLLATE NOCASE OR instr(lower(cpu), lower(?3))) "
        "ORDER BY ?3 IS NULL AND cpu = ?2 DESC, max(started_at, ifnull(judged_at, '')) DESC, "
        "confirmed_cost IS NULL OR beaten_by NOTNULL LIMIT 1",
        "sss", name, cpu, device);
    while (at_sql_row(log, latest))
        *record =
            (at_program_record){at_log_winner(log, sqlite3_column_int64(latest, 0), INFINITY,
                                              has_digest, (gpointer)at_sql_text(latest, 1)),
                                g_strdup(at_sql_text(latest, 2)), g_strdup(at_sql_text(latest, 3)),
                                device || strcmp(at_sql_text(latest, 3), cpu) == 0};
    return at_sql_check(log, error);
}

gboolean at_program_look_up(at_log *log, const char *name, const char *cpu, const char *device,
                            at_program_record *record, GError **error) {
    return at_program_find(log, name, cpu, device, record, error) &&
           (record->row ||
            at_fail(
                error,
                "the log has no result for a program named '%.80s'%s; tune it with that --name, "
                "or for a kernel give --task or --template",
                name, device ? " on that device" : ""));
}

void at_program_record_clear(at_program_record *record) {
    g_clear_pointer(&record->row, at_row_free);
    g_clear_pointer(&record->metric, g_free);
    g_clear_pointer(&record->cpu, g_free);
}
