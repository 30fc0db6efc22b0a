/* Choosing among a log's trials, and going through them. */
#pragma once

#include "db/exchange/record.h"
#include "db/log.h"
#include "templates/value.h"

/* What is left out chooses all. */
typedef struct {
    const char *task;
    const GPtrArray *workloads; /* at_workload */
    const char *filter;         /* a PCRE2 pattern, sought in the words of a trial */
    const char *where;          /* SQL, on the view `trials` */
    gboolean only_best;         /* those that pruning keeps */
} at_selection;

/* Once for an open log: makes the views `chosen` and `chosen_baselines`, and the operator REGEXP.
 */
gboolean at_log_select(at_log *log, const at_selection *selection, GError **error);

typedef struct {
    void (*visit)(const at_record *record, gpointer data);
    /* Optional. Called now and then, and at the end, while the log is not locked. */
    gboolean (*pause)(gpointer data, GError **error);
    gpointer data;
    gboolean with_baselines;
} at_record_visitor;

/* The chosen trials in their order, then the baselines. */
gboolean at_log_visit(at_log *log, const at_record_visitor *visitor, GError **error);

/* An array with an object for each of the first `most` rows of a query, which may only read. */
json_t *at_log_query(at_log *log, const char *sql, gint64 most, GError **error);

/* Deletes the chosen trials but for the best, and gives their room back. */
gboolean at_log_prune(at_log *log, gint64 *deleted, gint64 *kept, GError **error);

gboolean at_log_has_task(at_log *log, const char *task);
