#include "db/recorder.h"

#include "db/row.h"

#include <math.h>

enum { LONGEST_WAIT_US = 500000 };

struct at_recorder {
    at_log *log;
    const at_key *key;
    double timeout;
    gint64 problem_id, run_id;
    GPtrArray *waiting;
    gint64 waiting_since;
};

static gint64 find_or_add_problem(at_log *log, const at_key *key) {
    static const char *const steps[] = {
        "INSERT OR IGNORE INTO problems VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        "SELECT id FROM problems WHERE (task, workload, target, threads, cache, cpu, compiler, "
        "cflags) = (?, ?, ?, ?, ?, ?, ?, ?)"};
    gint64 id = 0;
    for (guint i = 0; i < G_N_ELEMENTS(steps); i++)
        id = at_sql_finish(log, at_sql(log, steps[i], "sssissss", key->task, key->workload,
                                       key->target, (gint64)key->threads, key->cache, key->cpu,
                                       key->compiler, key->cflags));
    return id;
}

at_recorder *at_recorder_new(at_log *log, const at_key *key, const at_run_info *info,
                             GError **error) {
    g_autoptr(at_recorder) recorder = g_new(at_recorder, 1);
    *recorder =
        (at_recorder){log, key, info->timeout > 0 ? info->timeout : INFINITY,
                      .waiting = g_ptr_array_new_with_free_func((GDestroyNotify)at_trial_free)};
    at_sql_script(log, "BEGIN IMMEDIATE");
    recorder->problem_id = find_or_add_problem(log, key);
    at_sql_finish(log, at_sql(log,
                              "INSERT INTO runs (problem, version, cc, tuner, seed, unit, "
                              "tolerance, timeout_s) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                              "isssisdd", recorder->problem_id, PACKAGE_VERSION, key->cc,
                              info->tuner, (gint64)info->seed, info->unit, key->tolerance,
                              info->timeout > 0 ? info->timeout : NAN));
    recorder->run_id = sqlite3_last_insert_rowid(log->db);
    at_sql_script(log, "COMMIT");
    return at_sql_check(log, error) ? g_steal_pointer(&recorder) : NULL;
}

void at_recorder_free(at_recorder *recorder) {
    g_ptr_array_unref(recorder->waiting);
    g_free(recorder);
}

gboolean at_recorder_replay(at_recorder *recorder, void (*visit)(const at_trial *, gpointer),
                            gpointer data, GError **error) {
    double tolerance = recorder->key->tolerance;
    sqlite3_stmt *rows = at_sql(
        recorder->log,
        AT_TRIAL_SELECT
        " FROM measurements m JOIN runs r ON r.id = m.run WHERE m.problem = ? "
        "AND NOT ifnull(m.status = 'timeout' AND r.timeout_s < ?, 0) "
        "AND NOT ifnull(m.status = 'wrong_result' AND m.error <= ?3 AND r.tolerance < ?3, 0) "
        "ORDER BY m.id",
        "idd", recorder->problem_id, recorder->timeout, tolerance);
    while (at_sql_row(recorder->log, rows)) {
        gboolean current = FALSE;
        g_autoptr(at_trial) trial = at_trial_from_row(rows, recorder->key, &current);
        if (trial && trial->status == AT_OK && trial->error > tolerance)
            at_trial_fail(trial, AT_WRONG_RESULT, "its error is above the tolerance");
        if (trial && current)
            visit(trial, data);
    }
    return at_sql_check(recorder->log, error);
}

void at_recorder_add(at_recorder *recorder, const at_trial *trial) {
    if (!recorder->waiting->len)
        recorder->waiting_since = g_get_monotonic_time();
    g_ptr_array_add(recorder->waiting, at_trial_copy(trial));
}

static void insert(const at_recorder *recorder, const at_trial *trial) {
    const at_space *space = trial->config->space;
    g_autofree char *config = at_config_column(trial->config);
    at_sql_finish(
        recorder->log,
        at_sql(recorder->log,
               "INSERT INTO measurements (problem, run, template, digest, config, status, "
               "cost, error, workspace_bytes, packed_bytes, message) "
               "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               "iissssddiis", recorder->problem_id, recorder->run_id, space->name, space->digest,
               config, at_status_name(trial->status), trial->cost, trial->error,
               trial->workspace_bytes, trial->packed_bytes, trial->message));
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

#define SAME_CONFIG " WHERE problem = ?1 AND template = ?2 AND digest = ?3 AND config = ?4"

/* Runs one of the statements below, which all number their parameters alike. */
static gint64 apply(const at_recorder *recorder, const char *sql, const at_trial *trial,
                    gint64 winner_id) {
    const at_space *space = trial->config->space;
    g_autofree char *config = at_config_column(trial->config);
    return at_sql_finish(recorder->log,
                         at_sql(recorder->log, sql, "isssiddss", recorder->problem_id, space->name,
                                space->digest, config, winner_id, trial->confirmed_cost,
                                trial->error, at_status_name(trial->status), trial->message));
}

gboolean at_recorder_confirm(at_recorder *recorder, const GPtrArray *finalists,
                             const at_trial *winner, GError **error) {
    static const char find[] = "SELECT min(id) FROM measurements" SAME_CONFIG " AND status = 'ok'";
    static const char win[] =
        "UPDATE measurements SET confirmed_cost = ?6, error = max(error, ?7), beaten_by = NULL, "
        "confirmed_after = (SELECT max(id) FROM measurements) WHERE id = ?5";
    static const char lose[] =
        "UPDATE measurements SET beaten_by = ?5" SAME_CONFIG " AND confirmed_cost IS NOT NULL";
    static const char fail[] = "UPDATE measurements SET cost = NULL, confirmed_cost = NULL, "
                               "error = ?7, status = ?8, message = ?9" SAME_CONFIG;
    if (!at_recorder_commit(recorder, TRUE, error))
        return FALSE;
    at_sql_script(recorder->log, "BEGIN IMMEDIATE");
    gint64 winner_id = winner ? apply(recorder, find, winner, 0) : 0;
    for (guint i = 0; i < finalists->len; i++) {
        const at_trial *trial = g_ptr_array_index(finalists, i);
        if (trial->status != AT_OK || winner)
            apply(recorder,
                  trial->status != AT_OK ? fail
                  : trial == winner      ? win
                                         : lose,
                  trial, winner_id);
    }
    at_sql_script(recorder->log, "COMMIT");
    return at_sql_check(recorder->log, error);
}
