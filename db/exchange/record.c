#include "db/exchange/record.h"

#include "templates/error.h"
#include "templates/metric.h"

#include <math.h>

const at_field_info at_fields[AT_FIELDS] = {
    [AT_F_TASK] = {"task", AT_KIND_LINE, TRUE},
    [AT_F_WORKLOAD] = {"workload", AT_KIND_LINE, TRUE},
    [AT_F_TARGET] = {"target", AT_KIND_LINE, TRUE},
    [AT_F_THREADS] = {"threads", AT_KIND_WHOLE, TRUE},
    [AT_F_CACHE] = {"cache", AT_KIND_LINE, TRUE},
    [AT_F_CPU] = {"cpu", AT_KIND_TEXT, TRUE},
    [AT_F_COMPILER] = {"compiler", AT_KIND_LINE, TRUE},
    [AT_F_CFLAGS] = {"cflags", AT_KIND_TEXT, TRUE},
    [AT_F_METRIC] = {"metric", AT_KIND_LINE},
    [AT_F_STARTED_AT] = {"started_at", AT_KIND_TIME, TRUE},
    [AT_F_RUN] = {"run", AT_KIND_LINE, TRUE},
    [AT_F_VERSION] = {"version", AT_KIND_LINE},
    [AT_F_CC] = {"cc", AT_KIND_TEXT},
    [AT_F_TUNER] = {"tuner", AT_KIND_LINE},
    [AT_F_SEED] = {"seed", AT_KIND_WHOLE},
    [AT_F_TOLERANCE] = {"tolerance", AT_KIND_REAL, TRUE},
    [AT_F_TIMEOUT] = {"timeout_s", AT_KIND_REAL},
    [AT_F_DEVICE] = {"device", AT_KIND_TEXT},
    [AT_F_CPU_TARGET] = {"cpu_target", AT_KIND_LINE},
    [AT_F_COMMIT] = {"git_commit", AT_KIND_LINE},
    [AT_F_DIRTY] = {"git_dirty", AT_KIND_WHOLE},
    [AT_F_RUN_MS] = {"run_ms", AT_KIND_REAL},
    [AT_F_RUN_COST] = {"run_cost", AT_KIND_SIGNED},
    [AT_F_TEMPLATE] = {"template", AT_KIND_TEXT, TRUE},
    [AT_F_DIGEST] = {"template_digest", AT_KIND_LINE, TRUE},
    [AT_F_CONFIG] = {"config", AT_KIND_OBJECT, TRUE},
    [AT_F_JUDGED_AT] = {"judged_at", AT_KIND_TIME},
    [AT_F_STATUS] = {"status", AT_KIND_LINE, TRUE},
    [AT_F_TIME_MS] = {"time_ms", AT_KIND_REAL},
    [AT_F_CONFIRMED_MS] = {"confirmed_ms", AT_KIND_REAL},
    [AT_F_DEFAULT_MS] = {"default_ms", AT_KIND_REAL},
    [AT_F_COST] = {"cost", AT_KIND_SIGNED},
    [AT_F_CONFIRMED_COST] = {"confirmed_cost", AT_KIND_SIGNED},
    [AT_F_DEFAULT_COST] = {"default_cost", AT_KIND_SIGNED},
    [AT_F_BEATEN_BY] = {"beaten_by", AT_KIND_WHOLE},
    [AT_F_ERROR] = {"error", AT_KIND_REAL},
    [AT_F_WORKSPACE] = {"workspace_bytes", AT_KIND_WHOLE},
    [AT_F_PACKED] = {"packed_bytes", AT_KIND_WHOLE},
    [AT_F_MESSAGE] = {"message", AT_KIND_TEXT},
    [AT_F_TVM_TARGET] = {"tvm_target", AT_KIND_LINE},
};

void at_record_clear(at_record *record, at_field_id first) {
    for (guint field = first; field < AT_FIELDS; field++) {
        record->texts[field] = NULL;
        record->numbers[field] = NAN;
    }
}

void at_record_copy(at_record *copy, const at_record *record, GStringChunk *texts) {
    *copy = *record;
    for (guint field = 0; field < AT_FIELDS; field++)
        if (record->texts[field])
            copy->texts[field] = g_string_chunk_insert(texts, record->texts[field]);
}

gboolean at_record_has(const at_record *record, at_field_id field) {
    return record->texts[field] || !isnan(record->numbers[field]);
}

const char *at_record_metric(const at_record *record) {
    return record->texts[AT_F_METRIC] ? record->texts[AT_F_METRIC] : AT_TIME;
}

double at_record_cost(const at_record *record, at_field_id field) {
    const char *metric = at_record_metric(record);
    at_field_id twin = field == AT_F_RUN_MS ? AT_F_RUN_COST : field - AT_F_TIME_MS + AT_F_COST;
    return at_metric_turn(metric, record->numbers[at_metric_is_time(metric) ? field : twin]);
}

/* A wrong result can be infinitely far off, which JSON cannot say; it counts as unknown. */
void at_record_take(at_record *record, at_field_id field, sqlite3_stmt *row, int column) {
    int type = sqlite3_column_type(row, column);
    double number =
        type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_column_double(row, column) : NAN;
    record->numbers[field] = isfinite(number) ? number : NAN;
    record->texts[field] =
        type == SQLITE_TEXT ? (const char *)sqlite3_column_text(row, column) : NULL;
}

/* With 15 digits, what is read back is written the same again. */
void at_record_write_number(const at_record *record, at_field_id field, GString *out) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(out, g_ascii_formatd(text, sizeof text,
                                         at_fields[field].kind == AT_KIND_WHOLE ? "%.17g" : "%.15g",
                                         record->numbers[field]));
}

static gboolean is_line(const char *text) {
    while (*text && !g_ascii_iscntrl(*text))
        text++;
    return !*text;
}

/* Times are compared as text, so they must have one form. */
static gboolean is_time(const char *text) {
    const char *form = "0000-00-00T00:00:00.000Z";
    for (; *form && (*form == '0' ? g_ascii_isdigit(*text) : *text == *form); form++)
        text++;
    return !*form && !*text;
}

/* What the field should be instead, or NULL. */
static const char *find_fault(at_field_kind kind, const char *text, double number) {
    if (kind == AT_KIND_WHOLE)
        return number >= 0 && number <= 0x1p53 && number == floor(number)
                   ? NULL
                   : "a whole number from 0 up";
    if (kind == AT_KIND_REAL)
        return number >= 0 ? NULL : "a number from 0 up";
    if (kind == AT_KIND_SIGNED)
        return isnan(number) ? "a number" : NULL;
    if (!text || !g_utf8_validate(text, -1, NULL))
        return kind == AT_KIND_OBJECT ? "an object, in UTF-8" : "text, in UTF-8";
    if (kind == AT_KIND_TIME)
        return is_time(text) ? NULL : "a time like 2030-01-31T23:59:59.000Z";
    if (kind == AT_KIND_OBJECT)
        return *text == '{' && is_line(text) ? NULL : "an object";
    return kind == AT_KIND_TEXT || is_line(text) ? NULL : "one line";
}

gboolean at_record_check(const at_record *record, at_field_id first, at_field_id end,
                         GError **error) {
    for (guint field = first; field < end; field++) {
        const at_field_info *info = &at_fields[field];
        if (!at_record_has(record, field) && info->is_required)
            return at_refuse(error, "it has no \"%s\"", info->name);
        const char *fault =
            at_record_has(record, field)
                ? find_fault(info->kind, record->texts[field], record->numbers[field])
                : NULL;
        if (fault)
            return at_refuse(error, "\"%s\" must be %s", info->name, fault);
    }
    return TRUE;
}
