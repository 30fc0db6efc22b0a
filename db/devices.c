#include "db/devices.h"

#include "db/sql.h"
#include "templates/error.h"
#include "templates/problem.h"

#define MEASURED "FROM runs r JOIN problems p ON p.id = r.problem WHERE cpu_target IS NOT NULL "

/* For a CPU, that parameter is ''. */
#define OF_API(parameter)                                                                          \
    "iif(cpu_target GLOB 'cuda *', 'cuda', iif(cpu_target GLOB 'opencl *', 'opencl', '')) "        \
    "= " parameter " "

static at_cpu device_of(const at_target *target, const char *model) {
    at_cpu cpu = {target->platform, target->features, .gpu = target->gpu};
    g_strlcpy(cpu.model, model, sizeof cpu.model);
    return cpu;
}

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

gboolean at_log_find_device(at_log *log, const char *name, at_gpu_api api, at_cpu *cpu,
                            int *threads, GError **error) {
    if (!log)
        return at_refuse(error, "a device is known only from a log; name one with --db");
    /* A name that has moved to new hardware means the newest. */
    sqlite3_stmt *rows =
        at_sql(log,
               "SELECT cpu, cpu_target, max(threads), max(device = ?1 COLLATE "
               "NOCASE OR cpu = ?1 COLLATE NOCASE) IS 1 " MEASURED
               "AND (device = ?1 COLLATE NOCASE OR instr(lower(cpu), lower(?1))) "
               "AND " OF_API("?2") "GROUP BY cpu, cpu_target ORDER BY 4 DESC, max(started_at) DESC",
               "ss", name, api ? at_gpu_api_names[api] : "");
    at_target target;
    gboolean is_found = *name && at_sql_row(log, rows) &&
                        at_target_parse(at_sql_text(rows, 1), &(at_cpu){0}, &target, NULL);
    gboolean is_unique = TRUE;
    if (is_found) {
        *cpu = device_of(&target, at_sql_text(rows, 0));
        *threads = CLAMP(sqlite3_column_int(rows, 2), 1, AT_MAX_THREADS);
        is_unique = sqlite3_column_int(rows, 3) || !at_sql_row(log, rows);
    }
    sqlite3_reset(rows);
    return (is_found && is_unique) ||
           refuse_name(log, name, is_found ? "more than one" : "no", error);
}

gboolean at_log_find_gpu(at_log *log, const char *target, at_cpu *device, GError **error) {
    sqlite3_stmt *rows = at_sql(
        log, "SELECT cpu, cpu_target, max(started_at) " MEASURED "AND " OF_API("?") "GROUP BY cpu",
        "s", at_gpu_api_names[at_gpu_api_of(target)]);
    g_autoptr(GString) names = g_string_new(NULL);
    int count = 0;
    while (at_sql_row(log, rows)) {
        at_target all;
        if (!at_target_parse(at_sql_text(rows, 1), &(at_cpu){0}, &all, NULL))
            continue;
        at_cpu found = device_of(&all, at_sql_text(rows, 0));
        if (!at_cpu_runs(&found, target))
            continue;
        *device = found;
        g_string_append_printf(names, "%s%s", count++ ? "; " : "", found.model);
    }
    return at_sql_check(log, error) &&
           (count <= 1 ||
            at_refuse(error, "%s has records of several GPUs; name one with --device: %s",
                      log->path, names->str));
}
