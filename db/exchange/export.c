#include "db/exchange/export.h"

#include "db/exchange/jsonl.h"
#include "db/exchange/selection.h"
#include "templates/error.h"
#include "templates/metric.h"
#include "templates/trial.h"

#include <csv.h>
#include <errno.h>

struct at_format {
    const char *name, *extension;
    void (*start)(GString *out); /* may be NULL */
    void (*write)(const at_record *record, GString *out);
    const char *between, *end;
};

static void start_csv(GString *out) {
    for (guint field = 0; field < AT_F_TVM_TARGET; field++)
        g_string_append_printf(out, "%s%s", at_fields[field].name,
                               field + 1 < AT_F_TVM_TARGET ? "," : "\r\n");
}

/* A spreadsheet takes a cell for a formula by its first character, unless that is an apostrophe. */
static void write_csv_text(const char *text, GString *out) {
    char first = text[strspn(text, " \t\r\n")];
    g_autofree char *inert = g_strconcat(first && strchr("=+-@", first) ? "'" : "", text, NULL);
    gsize start = out->len, length = strlen(inert), size = csv_write(NULL, 0, inert, length);
    csv_write(g_string_set_size(out, start + size)->str + start, size, inert, length);
}

static void write_csv(const at_record *record, GString *out) {
    for (guint field = 0; field < AT_F_TVM_TARGET; field++) {
        if (record->texts[field])
            write_csv_text(record->texts[field], out);
        else if (at_record_has(record, field))
            at_record_write_number(record, field, out);
        g_string_append(out, field + 1 < AT_F_TVM_TARGET ? "," : "\r\n");
    }
}

static void start_t4(GString *out) {
    g_string_append(out, "{\"schema_version\":\"1.0.0\",\"metadata\":{\"timeunit\":"
                         "\"milliseconds\"},\"results\":[\n");
}

static const char *t4_invalidity(at_status status) {
    switch (status) {
    case AT_OK: return "correct";
    case AT_BUILD_ERROR: return "compile";
    case AT_TIMEOUT: return "timeout";
    case AT_WRONG_RESULT: return "correctness";
    default: return "runtime";
    }
}

static void write_t4(const at_record *record, GString *out) {
    static const at_field_id labels[] = {AT_F_TASK, AT_F_WORKLOAD, AT_F_TARGET, AT_F_CPU,
                                         AT_F_TEMPLATE};
    at_status status = at_status_from_name(record->texts[AT_F_STATUS]);
    gboolean is_time = at_metric_is_time(at_record_metric(record));
    const char *objective = is_time ? "time" : "cost";
    g_autoptr(GString) value = g_string_new(NULL);
    if (status == AT_OK)
        at_record_write_number(record, is_time ? AT_F_TIME_MS : AT_F_COST, value);
    at_json_write_text(record->texts[AT_F_STARTED_AT], g_string_append(out, "{\"timestamp\":"));
    for (guint i = 0; i < G_N_ELEMENTS(labels); i++) {
        g_string_append_printf(out, ",\"%s\":", at_fields[labels[i]].name);
        at_json_write_text(record->texts[labels[i]], out);
    }
    g_string_append_printf(out,
                           ",\"configuration\":%s,\"times\":{\"runtimes\":[%s]},\"invalidity\":\"%"
                           "s\",\"correctness\":%d,"
                           "\"objectives\":[\"%s\"],\"measurements\":[",
                           record->texts[AT_F_CONFIG], is_time ? value->str : "",
                           t4_invalidity(status), status == AT_OK, objective);
    if (status == AT_OK) {
        g_string_append_printf(out, "{\"name\":\"%s\",\"value\":%s,\"unit\":", objective,
                               value->str);
        at_json_write_text(at_metric_unit(at_record_metric(record)), out);
    }
    g_string_append(out, status == AT_OK ? "}]}" : "]}");
}

/* Only the first holds baselines too, and can be imported. */
static const at_format formats[] = {
    {"jsonl", ".jsonl", NULL, at_jsonl_write, "", ""},
    {"csv", ".csv", start_csv, write_csv, "", ""},
    {"t4", ".json", start_t4, write_t4, ",\n", "\n]}\n"},
};

const at_format *at_format_find(const char *name, const char *path, GError **error) {
    const char *extension = path && strrchr(path, '.') ? strrchr(path, '.') : "";
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
        if (name ? g_ascii_strcasecmp(name, formats[i].name) == 0
                 : g_ascii_strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    if (name)
        at_refuse(error, "unknown format '%.40s'; there are jsonl, csv and t4", name);
    return name ? NULL : formats;
}

typedef struct {
    const at_format *format;
    FILE *file;
    GString *text;
    gint64 count;
} exporter;

static void write_record(const at_record *record, gpointer data) {
    exporter *e = data;
    e->format->write(record, g_string_append(e->text, e->count++ ? e->format->between : ""));
}

static gboolean flush(gpointer data, GError **error) {
    exporter *e = data;
    gboolean is_written = fwrite(e->text->str, 1, e->text->len, e->file) == e->text->len;
    g_string_truncate(e->text, 0);
    return is_written || at_fail(error, "cannot write the records: %s", g_strerror(errno));
}

gboolean at_export(at_log *log, const at_format *format, FILE *file, gint64 *count,
                   GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    exporter e = {format, file, text};
    if (format->start)
        format->start(text);
    if (!at_log_visit(log, &(at_record_visitor){write_record, flush, &e, format == formats}, error))
        return FALSE;
    *count = e.count;
    g_string_append(text, format->end);
    return flush(&e, error);
}
