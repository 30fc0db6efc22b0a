#include "db/recorder.h"

#include "db/row.h"

#include <math.h>

enum { LONGEST_WAIT_US = 500000 };

struct at_recorder {
    at_log *log;
    const at_key *key;
    gint64 problem_id, run_id;
    GPtrArray *waiting;
    gint64 waiting_since;
};

gint64 at_problem_id(at_log *log, const at_key *key) {
    static const char *const steps[] = {
        "INSERT OR IGNORE INTO problems VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "SELECT id FROM problems WHERE (task, workload, target, threads, cache, cpu, compiler, "
        "cflags, metric) = (?, ?, ?, ?, ?, ?, ?, ?, ?)"};
    gint64 id = 0;
    for (guint i = 0; i < G_N_ELEMENTS(steps); i++)
        id = at_sql_finish(log, at_sql(log, steps[i], "sssisssss", key->task, key->workload,
                                       key->target, (gint64)key->threads, key->cache, key->cpu,
                                       key->compiler, key->cflags, key->metric));
    return id;
}

at_recorder *at_recorder_new(at_log *log, const at_key *key, const at_run_info *info,
                             GError **error) {
    g_autoptr(at_recorder) recorder = g_new(at_recorder, 1);
    *recorder = (at_recorder){
        log, key, .waiting = g_ptr_array_new_with_free_func((GDestroyNotify)at_trial_free)};
    at_sql_script(log, "BEGIN IMMEDIATE");
    recorder->problem_id = at_problem_id(log, key);
    at_sql_finish(log,
                  at_sql(log,
                         "INSERT INTO runs VALUES (NULL, ?, lower(hex(randomblob(8))), " AT_SQL_NOW
                         ", ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                         "isssiddsssd", recorder->problem_id, PACKAGE_VERSION, key->cc, info->tuner,
                         (gint64)info->seed, key->tolerance,
                         info->timeout > 0 ? info->timeout : NAN, info->device, info->cpu_target,
                         info->commit, info->commit ? (double)info->is_dirty : NAN));
    recorder->run_id = sqlite3_last_insert_rowid(log->db);
    at_sql_script(log, "COMMIT");
    return at_sql_check(log, error) ? g_steal_pointer(&recorder) : NULL;
}

void at_recorder_free(at_recorder *recorder) {
    g_ptr_array_unref(recorder->waiting);
    g_free(recorder);
}

gboolean at_log_replay(at_log *log, const at_key *key, double timeout,
                       void (*visit)(const at_trial *, gpointer), gpointer data, GError **error) {
    double tolerance = key->tolerance;
    sqlite3_stmt *rows = at_sql(
        log,
        AT_ROW_SELECT
        "JOIN runs r ON r.id = m.run WHERE m.problem = ? "
        "AND NOT (m.status = 'timeout' AND ifnull(r.timeout_s < ?2, ?2 < 9e999)) "
        "AND NOT ifnull(m.status = 'wrong_result' AND m.error <= ?3 AND r.tolerance < ?3, 0) "
        "AND (NOT ?4 OR m.status IN ('ok', 'timeout')) ORDER BY m.id",
        "iddi", at_problem_id(log, key), timeout > 0 ? timeout : INFINITY, tolerance,
        (gint64)(strcmp(key->task, AT_PROGRAM_TASK) == 0));
    for (at_row *row; (row = at_row_next(log, rows)); at_row_free(row)) {
        gboolean current = FALSE;
        g_autoptr(at_trial) trial = at_trial_from_row(row, key, &current);
        if (trial && trial->status == AT_OK && trial->error > tolerance)
            at_trial_fail(trial, AT_WRONG_RESULT, "its error is above the tolerance");
        if (trial && current)
            visit(trial, data);
    }
    return at_sql_check(log, error);
}

void at_recorder_add(at_recorder *recorder, const at_trial *trial) {
    if (!recorder->waiting->len)
        recorder->waiting_since = g_get_monotonic_time();
    g_ptr_array_add(recorder->waiting, at_trial_copy(trial));
}

static void insert(const at_recorder *recorder, const at_trial *trial) {
    const at_space *space = trial->config->space;
    g_autofree char *config = at_config_column(trial->config);
    at_sql_finish(recorder->log,
                  at_sql(recorder->log,
                         "INSERT OR IGNORE INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, "
                         "?, ?, ?, ?, ?, "
                         "NULL, NULL, NULL, NULL)",
                         "iiissssddiisd", recorder->problem_id, recorder->run_id,
                         at_fingerprint(space->name, space->digest, config), space->name,
                         space->digest, config, at_status_name(trial->status), trial->cost,
                         trial->error, trial->workspace_bytes, trial->packed_bytes, trial->message,
                         recorder->key->tolerance));
}

gboolean at_recorder_commit(at_recorder *recorder, gboolean now, GError **error) {
    if (!recorder->waiting->len ||
        (!now && g_get_monotonic_time() - recorder->waiting_since < LONGEST_WAIT_US))
        return TRUE;
    at_sql_script(recorder->log, "BEGIN IMMEDIATE");
    for (guint i = 0; i < recorder->waiting->len; i++)
        insert(recorder, g_ptr_array_index(recorder->waiting, i));
    at_sql_script(recorder->log, "COMMIT");
    g_ptr_array_set_size(recorder->waiting, 0);
    return at_sql_check(recorder->log, error);
}

static gint64 fingerprint_of(const at_trial *trial) {
    const at_space *space = trial->config->space;
    g_autofree char *config = at_config_column(trial->config);
    return at_fingerprint(space->name, space->digest, config);
}

#define JUDGE "UPDATE measurements SET judged_at = " AT_SQL_NOW ", "
#define SAME_CONFIG " WHERE run IN (SELECT id FROM runs WHERE problem = ?1) AND fingerprint = ?2"

gboolean at_recorder_confirm(at_recorder *recorder, const GPtrArray *finalists,
                             const at_trial *winner, double default_cost, GError **error) {
    static const char win[] =
        JUDGE "confirmed_cost = ?4, default_cost = ?5, error = max(error, ?6), beaten_by = NULL, "
              "valid_within = ?9 WHERE id = (SELECT min(id) FROM measurements" SAME_CONFIG
              " AND status = 'ok')";
    static const char lose[] = JUDGE "beaten_by = ?3" SAME_CONFIG " AND confirmed_cost IS NOT NULL";
    static const char fail[] = JUDGE "cost = NULL, confirmed_cost = NULL, error = ?6, status = ?7, "
                                     "message = ?8" SAME_CONFIG;
    at_log *log = recorder->log;
    if (!at_recorder_commit(recorder, TRUE, error))
        return FALSE;
    at_sql_script(log, "BEGIN IMMEDIATE");
    for (guint i = 0; i < finalists->len; i++) {
        const at_trial *trial = g_ptr_array_index(finalists, i);
        /* The log may have been pruned meanwhile. */
        if (trial == winner &&
            !at_sql_finish(log, at_sql(log, "SELECT count(*) FROM measurements" SAME_CONFIG, "ii",
                                       recorder->problem_id, fingerprint_of(trial))))
            insert(recorder, trial);
        if (trial->status != AT_OK || winner)
            at_sql_finish(log, at_sql(log,
                                      trial->status != AT_OK ? fail
                                      : trial == winner      ? win
                                                             : lose,
                                      "iiidddssd", recorder->problem_id, fingerprint_of(trial),
                                      winner ? fingerprint_of(winner) : 0, trial->confirmed_cost,
                                      default_cost, trial->error, at_status_name(trial->status),
                                      trial->message, recorder->key->tolerance));
    }
    at_sql_finish(log, at_sql(log, "UPDATE runs SET result_cost = ? WHERE id = ?", "di",
                              winner ? winner->confirmed_cost : NAN, recorder->run_id));
    at_sql_script(log, "COMMIT");
    return at_sql_check(log, error);
}
