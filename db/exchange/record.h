/* A trial with all that another log needs to know of it; or a baseline, which has only a task, a
 * workload, a TVM target and a time. Every format is read into this, and written from it. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

/* In the order in which they are written: the key, the run, then the trial. */
typedef enum {
    AT_F_TASK,
    AT_F_WORKLOAD,
    AT_F_TARGET,
    AT_F_THREADS,
    AT_F_CACHE,
    AT_F_CPU,
    AT_F_COMPILER,
    AT_F_CFLAGS,
    AT_F_METRIC,
    AT_F_STARTED_AT,
    AT_F_RUN,
    AT_F_VERSION,
    AT_F_CC,
    AT_F_TUNER,
    AT_F_SEED,
    AT_F_TOLERANCE,
    AT_F_TIMEOUT,
    AT_F_DEVICE,
    AT_F_CPU_TARGET,
    AT_F_COMMIT,
    AT_F_DIRTY,
    AT_F_RUN_MS,
    AT_F_RUN_COST,
    AT_F_TEMPLATE,
    AT_F_DIGEST,
    AT_F_CONFIG,
    AT_F_JUDGED_AT,
    AT_F_STATUS,
    AT_F_TIME_MS,
    AT_F_CONFIRMED_MS,
    AT_F_DEFAULT_MS,
    AT_F_COST, /* these stand for the three above where the metric is not the time */
    AT_F_CONFIRMED_COST,
    AT_F_DEFAULT_COST,
    AT_F_BEATEN_BY,
    AT_F_ERROR,
    AT_F_WORKSPACE,
    AT_F_PACKED,
    AT_F_MESSAGE,
    AT_F_TVM_TARGET,
    AT_FIELDS
} at_field_id;

/* Those up to AT_KIND_OBJECT are kept as text. A line is text without control characters. */
typedef enum {
    AT_KIND_TEXT,
    AT_KIND_LINE,
    AT_KIND_TIME,
    AT_KIND_OBJECT,
    AT_KIND_WHOLE,
    AT_KIND_REAL,
    AT_KIND_SIGNED
} at_field_kind;

typedef struct {
    const char *name; /* also that of its column in the view `trials` */
    at_field_kind kind;
    gboolean is_required; /* of a trial */
} at_field_info;

extern const at_field_info at_fields[AT_FIELDS];

/* It owns nothing. A field that is not there has NULL and NAN. */
typedef struct {
    const char *texts[AT_FIELDS];
    double numbers[AT_FIELDS];
} at_record;

/* Takes away the fields from `first` on. */
void at_record_clear(at_record *record, at_field_id first);

/* The copy's texts go into `texts`. */
void at_record_copy(at_record *copy, const at_record *record, GStringChunk *texts);

gboolean at_record_has(const at_record *record, at_field_id field);

/* AT_TIME unless it names another. */
const char *at_record_metric(const at_record *record);

/* What it has for `field`, which is one of times, or for its twin; with less being better. */
double at_record_cost(const at_record *record, at_field_id field);

/* Points the field at a column of the statement's current row. */
void at_record_take(at_record *record, at_field_id field, sqlite3_stmt *row, int column);

/* Appends a field that holds a number. */
void at_record_write_number(const at_record *record, at_field_id field, GString *out);

/* Refuses a record that lacks one of these fields, or has nonsense in it. */
gboolean at_record_check(const at_record *record, at_field_id first, at_field_id end,
                         GError **error);
