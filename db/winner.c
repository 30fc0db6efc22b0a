#include "db/winner.h"

/* Appends the first `most` rows that qualify. */
static void read_rows(at_log *log, sqlite3_stmt *rows, at_row_test test, gpointer data, guint most,
                      GPtrArray *kept) {
    for (at_row *row; kept->len < most && (row = at_row_next(log, rows));)
        if (row->status == AT_OK && isfinite(row->cost) && (!test || test(row, data)))
            g_ptr_array_add(kept, row);
        else
            at_row_free(row);
    sqlite3_reset(rows);
}

static gboolean has_beaten(gconstpointer winner, gconstpointer row) {
    return ((const at_row *)winner)->fingerprint == ((const at_row *)row)->beaten_by;
}

/* Joined logs can hold winners that have all beaten each other; then time alone decides. */
static guint first_unbeaten(GPtrArray *winners) {
    for (guint i = 0; i < winners->len; i++)
        if (!g_ptr_array_find_with_equal_func(winners, g_ptr_array_index(winners, i), has_beaten,
                                              NULL))
            return i;
    return 0;
}

/* `run` is 0 for any of the problem's. */
static gboolean started_after(at_log *log, gint64 problem, gint64 run, const char *time) {
    return at_sql_finish(log, at_sql(log,
                                     "SELECT count(*) FROM runs WHERE problem = ? AND ? IN (0, id) "
                                     "AND started_at > ?",
                                     "iis", problem, run, time)) > 0;
}

at_row *at_log_winner(at_log *log, gint64 problem, double tolerance, at_row_test test,
                      gpointer data) {
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)at_row_free);
    read_rows(log,
              at_sql(log,
                     AT_ROW_SELECT
                     "INDEXED BY winners WHERE problem = ? AND confirmed_cost IS NOT NULL "
                     "AND error <= ? ORDER BY confirmed_cost, fingerprint",
                     "id", problem, tolerance),
              test, data, G_MAXUINT, rows);
    guint winners = rows->len, best = first_unbeaten(rows);
    const char *last_final = "";
    for (guint i = 0; i < winners; i++) {
        const at_row *row = g_ptr_array_index(rows, i);
        last_final = strcmp(row->judged_at, last_final) > 0 ? row->judged_at : last_final;
    }
    if (started_after(log, problem, 0, last_final))
        read_rows(log,
                  at_sql(log,
                         AT_ROW_SELECT
                         "WHERE problem = ? AND cost NOTNULL AND error <= ? ORDER BY cost",
                         "id", problem, tolerance),
                  test, data, winners + 1, rows);
    if (rows->len > winners &&
        started_after(log, problem, ((at_row *)g_ptr_array_index(rows, winners))->run, last_final))
        best = winners;
    return rows->len ? g_ptr_array_steal_index(rows, best) : NULL;
}
