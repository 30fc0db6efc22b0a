#include "db/baseline.h"

#include "db/sql.h"

#include <math.h>

gboolean at_baseline_add(at_log *log, const at_workload *workload, const char *tvm_target,
                         double ms) {
    at_sql_finish(
        log,
        at_sql(
            log,
            "INSERT INTO baselines VALUES (?, ?, ?, ?4) ON CONFLICT (task, workload, tvm_target) "
            "DO UPDATE SET time_ms = ?4 WHERE ?4 < ifnull(time_ms, 9e999)",
            "sssd", workload->task->name, workload->text, tvm_target, ms));
    return sqlite3_changes(log->db) > 0;
}

/* TVM leaves out the triple of the machine that it ran on. */
static const char *machine_of(const char *target) {
    static const char *const marks[][2] = {
        {"^cuda", "cuda"},         {"^opencl", "opencl"},         {"=(aarch64|arm64)", "aarch64"},
        {"=riscv64", "riscv64"},   {"=(armv|arm-|thumb)", "arm"}, {"arm_cpu", "aarch64"},
        {"^(llvm|c)\\b", "x86_64"}};
    for (guint i = 0; i < G_N_ELEMENTS(marks); i++)
        if (g_regex_match_simple(marks[i][0], target, G_REGEX_RAW, 0))
            return marks[i][1];
    return "other";
}

double at_baseline_find(at_log *log, const char *task, const char *workload, const char *target) {
    double least = NAN;
    sqlite3_stmt *rows =
        log ? at_sql(log,
                     "SELECT tvm_target, time_ms FROM baselines WHERE task = ? AND workload = ?",
                     "ss", task, workload)
            : NULL;
    while (rows && at_sql_row(log, rows))
        if (strcmp(machine_of(at_sql_text(rows, 0)), machine_of(target)) == 0)
            least = fmin(least, at_sql_real(rows, 1));
    return least;
}
