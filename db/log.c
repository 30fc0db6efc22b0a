/* The log keeps SQLite's rollback journal: it is safe on network file systems, and leaves a single
 * file that opens read-only anywhere. */
#include "db/sql.h"
#include "templates/error.h"

#include <glib/gstdio.h>

enum { APPLICATION_ID = 0x4154554E /* "ATUN" */, BUSY_MS = 60000, BUSY_STEP_MS = 2 };

/* Step i takes a log from version i to version i + 1. A released step never changes. */
static const char *const migrations[] = {
    "CREATE TABLE problems (\n"
    "  id INTEGER PRIMARY KEY, task TEXT NOT NULL, workload TEXT NOT NULL, target TEXT NOT NULL,\n"
    "  threads INTEGER NOT NULL, cache TEXT NOT NULL, cpu TEXT NOT NULL, compiler TEXT NOT NULL,\n"
    "  cflags TEXT NOT NULL,\n"
    "  metric TEXT NOT NULL, -- 'time', 'min UNIT', or 'max UNIT' with its costs' signs turned\n"
    "  UNIQUE (task, workload, target, threads, cache, cpu, compiler, cflags, metric));\n"
    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY, problem INTEGER NOT NULL REFERENCES problems,\n"
    "  uid TEXT NOT NULL, -- the same in every log that holds the run\n"
    "  started_at TEXT NOT NULL, version TEXT, cc TEXT, tuner TEXT, seed INTEGER,\n"
    "  tolerance REAL, timeout_s REAL, device TEXT,\n"
    "  cpu_target TEXT, -- with every feature of the CPU\n"
    "  git_commit TEXT, git_dirty INTEGER,\n"
    "  result_cost REAL, -- of its final's winner\n"
    "  UNIQUE (problem, uid));\n"
    "CREATE TABLE measurements (\n"
    "  id INTEGER PRIMARY KEY, problem INTEGER NOT NULL REFERENCES problems,\n"
    "  run INTEGER NOT NULL REFERENCES runs,\n"
    "  fingerprint INTEGER NOT NULL, -- of the next three\n"
    "  template TEXT NOT NULL, digest TEXT NOT NULL, config TEXT NOT NULL,\n"
    "  status TEXT NOT NULL, cost REAL, error REAL,\n"
    "  workspace_bytes INTEGER, packed_bytes INTEGER, message TEXT,\n"
    "  valid_within REAL, -- a tolerance under which it was seen to lie in its space\n"
    "  judged_at TEXT, -- when a final last changed this row\n"
    "  confirmed_cost REAL, default_cost REAL, -- from the last final that it won\n"
    "  beaten_by INTEGER, -- the fingerprint of the winner of a later final that it was in\n"
    "  UNIQUE (run, fingerprint));\n"
    "CREATE INDEX measurements_by_cost ON measurements (problem, cost);\n"
    "CREATE INDEX winners ON measurements (problem, confirmed_cost)\n"
    "  WHERE confirmed_cost IS NOT NULL;\n"
    "CREATE TABLE baselines (\n"
    "  task TEXT NOT NULL, workload TEXT NOT NULL, tvm_target TEXT NOT NULL, time_ms REAL,\n"
    "  PRIMARY KEY (task, workload, tvm_target)) WITHOUT ROWID;\n"
    "CREATE VIEW trials AS SELECT\n"
    "  m.id, m.problem, p.task, p.workload, p.target, p.threads, p.cache, p.cpu, p.compiler,\n"
    "  p.cflags, p.metric, r.uid AS run, r.started_at, r.version, r.cc, r.tuner, r.seed,\n"
    "  r.tolerance, r.timeout_s, r.device, r.cpu_target, r.git_commit, r.git_dirty,\n"
    "  r.result_cost * is_time AS run_ms, r.result_cost * sign AS run_cost,\n"
    "  m.template, m.digest AS template_digest, m.config, m.judged_at, m.status,\n"
    "  m.cost * is_time AS time_ms, m.confirmed_cost * is_time AS confirmed_ms,\n"
    "  m.default_cost * is_time AS default_ms, m.cost * sign AS cost,\n"
    "  m.confirmed_cost * sign AS confirmed_cost, m.default_cost * sign AS default_cost,\n"
    "  m.beaten_by, m.error, m.workspace_bytes, m.packed_bytes, m.message\n"
    "  FROM measurements m JOIN runs r ON r.id = m.run JOIN (SELECT *,\n"
    "    nullif(metric = 'time', 0) AS is_time,\n"
    "    CASE substr(metric, 1, 4) WHEN 'min ' THEN 1 WHEN 'max ' THEN -1 END AS sign\n"
    "    FROM problems) p ON p.id = m.problem;\n",
};

static const gint64 current_version = G_N_ELEMENTS(migrations);

static gint64 read_version(at_log *log) {
    gint64 id = at_sql_finish(log, at_sql(log, "PRAGMA application_id", ""));
    gint64 version = at_sql_finish(log, at_sql(log, "PRAGMA user_version", ""));
    gint64 objects = at_sql_finish(log, at_sql(log, "SELECT count(*) FROM sqlite_master", ""));
    if (log->failure)
        return current_version;
    if (id != APPLICATION_ID && (id || version || objects))
        at_refuse(&log->failure, "%s is another program's database; name another file with --db",
                  log->path);
    else if (version > current_version || version < 0)
        at_refuse(&log->failure, "a newer autotune wrote %s (format %d); upgrade to read it",
                  log->path, (int)version);
    return log->failure ? current_version : version;
}

/* Another process may have done it since we looked. */
static void migrate(at_log *log) {
    g_autofree char *finish =
        g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                        APPLICATION_ID, (int)current_version);
    at_sql_script(log, "BEGIN IMMEDIATE");
    for (gint64 version = read_version(log); version < current_version; version++)
        at_sql_script(log, migrations[version]);
    at_sql_script(log, finish);
}

static void disconnect(at_log *log) {
    g_hash_table_remove_all(log->statements);
    for (sqlite3_stmt *statement; log->db && (statement = sqlite3_next_stmt(log->db, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(log->db);
}

/* A reader leaves an older file as it is, and brings a copy in memory up to date. */
static void move_to_memory(at_log *log) {
    sqlite3 *copy = NULL;
    sqlite3_open(":memory:", &copy);
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", log->db, "main");
    sqlite3_backup_step(backup, -1);
    if (sqlite3_backup_finish(backup) != SQLITE_OK)
        at_fail(&log->failure, "the log %s: %s", log->path, sqlite3_errmsg(copy));
    disconnect(log);
    log->db = copy;
}

/* SQLite's own handler backs off to 100 ms, in which others take the lock again and again. */
static int wait_for_lock(void *unused, int attempts) {
    (void)unused;
    g_usleep(BUSY_STEP_MS * G_TIME_SPAN_MILLISECOND);
    return attempts < BUSY_MS / BUSY_STEP_MS;
}

void at_log_yield(void) {
    g_usleep(G_TIME_SPAN_MILLISECOND * 2 * BUSY_STEP_MS);
}

static gboolean open_file(at_log *log, gboolean for_writing, GError **error) {
    /* As an absolute path, no name has a special meaning to SQLite. */
    g_autofree char *file = g_canonicalize_filename(log->path, NULL);
    GStatBuf status;
    gboolean exists = g_stat(file, &status) == 0;
    if (!exists && !for_writing)
        return at_refuse(error, "there is no log %s; tune first, or name another with --db",
                         log->path);
    /* SQLite takes a file of one byte for an empty database, and would write over it. */
    if (exists && (!S_ISREG(status.st_mode) || status.st_size == 1))
        return at_refuse(error, "%s is not a tuning log; name another file with --db", log->path);
    /* A reader that may write can finish rolling back after a writer that was killed. */
    int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (for_writing ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(file, &log->db, flags, NULL) != SQLITE_OK)
        return at_refuse(error, "cannot open the log %s: %s; check its folder, or use --db",
                         log->path, g_strerror(sqlite3_system_errno(log->db)));
    sqlite3_busy_handler(log->db, wait_for_lock, NULL);
    return TRUE;
}

const char *at_log_path(const char *named, gboolean *is_named) {
    const char *variable = g_getenv("AUTOTUNE_DB");
    const char *path = named ? named : variable && *variable ? variable : NULL;
    if (is_named)
        *is_named = path != NULL;
    return path ? path : "autotune.db";
}

gboolean at_log_open_if_any(const char *named, at_log **log, GError **error) {
    gboolean is_named = FALSE;
    const char *path = at_log_path(named, &is_named);
    gboolean has_log = is_named || g_file_test(path, G_FILE_TEST_EXISTS);
    *log = has_log ? at_log_open(path, FALSE, error) : NULL;
    return *log || !has_log;
}

at_log *at_log_open(const char *path, gboolean for_writing, GError **error) {
    g_autoptr(at_log) log = g_new(at_log, 1);
    *log = (at_log){NULL, g_strdup(path), g_hash_table_new(NULL, NULL)};
    if (!open_file(log, for_writing, error))
        return NULL;
    /* A log from elsewhere may not run what it likes through its views and triggers. */
    at_sql_script(log, "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY; BEGIN");
    gint64 version = read_version(log);
    at_sql_script(log, "COMMIT");
    if (version < current_version && !for_writing)
        move_to_memory(log);
    if (version < current_version)
        migrate(log);
    return at_sql_check(log, error) ? g_steal_pointer(&log) : NULL;
}

void at_log_close(at_log *log) {
    disconnect(log);
    g_hash_table_unref(log->statements);
    g_clear_pointer(&log->problems, g_array_unref);
    g_clear_error(&log->failure);
    g_free(log->path);
    g_free(log);
}
