#include "db/exchange/workload_file.h"

#include "db/exchange/autotvm.h"
#include "db/exchange/import.h"
#include "db/exchange/lines.h"
#include "db/sql.h"
#include "templates/error.h"
#include "templates/source.h"
#include "templates/workload_list.h"

/* Whatever the file is, it becomes the text of a list. */
typedef struct {
    const char *path;
    at_tally *tally;
    GString *text;
    GHashTable *seen;
    gint64 lines;
    gboolean is_tvm;
} list;

/* A log has a line for each trial, which says nothing of how often a workload occurs. */
static void add_once(list *l, const char *task, const char *workload) {
    char *line = g_strdup_printf("%s %s\n", task, workload);
    if (g_hash_table_add(l->seen, line))
        g_string_append(l->text, line);
}

static gboolean add_line(const char *line, gint64 number, gpointer data, GError **error) {
    list *l = data;
    l->is_tvm =
        l->is_tvm || (!l->lines && strpbrk(line, "{}") && strchr(line, '"') && !strchr(line, '#'));
    if (!l->is_tvm) {
        for (; l->lines < number - 1 && l->text->len <= AT_MAX_TEXT_BYTES; l->lines++)
            g_string_append_c(l->text, '\n');
        g_string_append(l->text, line);
        g_string_append_c(l->text, '\n');
        l->lines++;
        return l->text->len <= AT_MAX_TEXT_BYTES ||
               at_refuse(error, "%s is larger than the limit of %d MiB", l->path,
                         AT_MAX_TEXT_BYTES >> 20);
    }
    g_auto(at_tvm_result) result = {0};
    g_autoptr(GError) reason = NULL;
    if (at_tvm_result_read(line, &result, &reason))
        add_once(l, result.workload->task->name, result.workload->text);
    else
        at_tally_skip(l->tally, l->path, number, reason);
    return TRUE;
}

static gboolean add_log(list *l, const GPtrArray *own, GError **error) {
    g_autoptr(at_log) log = at_log_open(l->path, FALSE, error);
    if (!log)
        return FALSE;
    sqlite3_stmt *rows = at_sql(
        log, "SELECT task, workload FROM problems UNION SELECT task, workload FROM baselines", "");
    while (at_sql_row(log, rows))
        if (at_task_find(at_sql_text(rows, 0), own, NULL))
            add_once(l, at_sql_text(rows, 0), at_sql_text(rows, 1));
    return at_sql_check(log, error);
}

GPtrArray *at_workloads_read(const char *path, const at_workload_spec *defaults, at_tally *tally,
                             GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    list l = {path, tally, text, seen};
    return (at_is_log_file(path) ? add_log(&l, defaults->templates, error)
                                 : at_lines_read_file(path, add_line, &l, error))
               ? at_workloads_parse(path, text->str, defaults, error)
               : NULL;
}
