#include "db/baseline.h"

#include "db/sql.h"
#include "templates/cpu.h"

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
static at_platform arch_of(const char *target) {
    static const struct {
        const char *mark;
        at_platform platform;
    } marks[] = {{"=aarch64", AT_LINUX_AARCH64}, {"=arm64", AT_LINUX_AARCH64},
                 {"=riscv64", AT_LINUX_RISCV64}, {"=armv", AT_UNLISTED},
                 {"=arm-", AT_UNLISTED},         {"arm_cpu", AT_LINUX_AARCH64},
                 {"llvm", AT_LINUX_X86_64}};
    for (guint i = 0; g_str_has_prefix(target, "llvm") && i < G_N_ELEMENTS(marks); i++)
        if (strstr(target, marks[i].mark))
            return marks[i].platform;
    return AT_UNLISTED;
}

double at_baseline_find(at_log *log, const char *task, const char *workload, const char *target) {
    double least = NAN;
    sqlite3_stmt *rows =
        log ? at_sql(log,
                     "SELECT tvm_target, time_ms FROM baselines WHERE task = ? AND workload = ?",
                     "ss", task, workload)
            : NULL;
    while (rows && at_sql_row(log, rows))
        if (arch_of(at_sql_text(rows, 0)) == arch_of(target))
            least = fmin(least, at_sql_real(rows, 1));
    return least;
}
