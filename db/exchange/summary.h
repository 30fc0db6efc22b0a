/* What the chosen trials of a log come to, for each key. */
#pragma once

#include "db/row.h"

typedef struct {
    gint64 trial; /* its place among the key's, from 1 */
    gint64 id;
    double cost;
} at_point;

typedef struct {
    gint64 problem; /* 0 for a workload that has only a baseline */
    char *task, *workload, *target, *cache, *cpu, *compiler, *cflags, *metric;
    int threads;
    gint64 trials, failed;
    at_row *best; /* the key's winner if that is chosen, else the fastest; or NULL */
    double baseline_ms, worst_cost;
    struct {
        gint64 count, first_id;
    } failures[AT_STATUSES + 1];
    /* at_point: each new best, and an even sample of a few hundred that worked. */
    GArray *progress, *sample;
    gint64 sample_stride;
} at_summary;

/* An array of at_summary that owns them, in the order in which they were first tuned. */
GPtrArray *at_log_summarise(at_log *log, GError **error);

/* Whether the costs of those that worked all have one sign, and none is 0. */
gboolean at_summary_has_ratios(const at_summary *summary);

/* The row with this id, or NULL. */
at_row *at_log_row(at_log *log, gint64 id);
