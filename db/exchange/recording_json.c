/* T4 results, and Kernel Tuner's cache files. */
#include "db/exchange/recording_file.h"
#include "templates/error.h"

#include <math.h>

/* Python writes these bare, which JSON does not allow. */
static char *quote_non_numbers(const char *text) {
    g_autoptr(GRegex) bare = g_regex_new("\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*FAIL)|NaN|-?Infinity",
                                         G_REGEX_RAW, 0, NULL);
    return g_regex_replace(bare, text, -1, 0, "\"\\0\"", 0, NULL);
}

/* A cache stays open, after an entry's comma, until its run has ended. */
static json_t *parse(const char *text, GError **error) {
    json_error_t problem;
    json_t *json = json_loads(text, 0, &problem);
    if (json)
        return json;
    g_autofree char *quoted = g_strchomp(quote_non_numbers(text));
    gsize length = strlen(quoted) - g_str_has_suffix(quoted, ",");
    g_autofree char *closed = g_strdup_printf("%.*s}}", (int)length, quoted);
    json = json_loads(closed, JSON_DISABLE_EOF_CHECK, NULL);
    if (!json)
        at_refuse(error, "line %d: %s", problem.line, problem.text);
    return json;
}

static gboolean add_row(at_table *table, const json_t *knobs, at_reading reading, GError **error) {
    guint number = table->readings->len + 1;
    for (guint i = 0; i < table->names->len; i++) {
        const char *name = g_ptr_array_index(table->names, i);
        const json_t *json = json_object_get(knobs, name);
        at_value value;
        if (!json)
            return at_refuse(error, "result %u has no value for %s", number, name);
        if (!at_value_from_json(json, &value)) {
            g_autofree char *text = json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT);
            value = at_word(text);
        }
        if (value.kind == AT_VALUE_WORD)
            at_table_read_number(value.word, &value);
        g_array_append_val(table->values, value);
    }
    if (reading.status == AT_OK && !(reading.ms > 0))
        return at_refuse(error, "result %u has no time above 0, and no failure", number);
    g_array_append_val(table->readings, reading);
    return TRUE;
}

/* By the words that either format has for a failure. */
static at_reading failure(const char *reason) {
    g_autofree char *lower = g_ascii_strdown(reason ? reason : "", -1);
    return (at_reading){strstr(lower, "compil")        ? AT_BUILD_ERROR
                        : strstr(lower, "timeout")     ? AT_TIMEOUT
                        : strstr(lower, "correctness") ? AT_WRONG_RESULT
                                                       : AT_CRASH,
                        NAN};
}

static at_reading reading_of(const json_t *time, double ms_per_unit) {
    at_value value = at_real(json_number_value(time));
    if (json_is_string(time) && !at_table_read_number(json_string_value(time), &value))
        return failure(json_string_value(time));
    return (at_reading){AT_OK, at_value_number(value) * ms_per_unit};
}

/* Milliseconds, however they are spelt, unless the unit is one of these. */
static double ms_per(const char *unit) {
    static const struct {
        const char *symbol, *stem;
        double ms;
    } units[] = {{"s", "sec", 1e3}, {"us", "micro", 1e-3}, {"ns", "nano", 1e-6}};
    for (guint i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i].symbol) == 0 ||
            g_ascii_strncasecmp(unit, units[i].stem, strlen(units[i].stem)) == 0)
            return units[i].ms;
    return 1;
}

static at_reading read_t4_result(const json_t *result, const char *file_unit) {
    const char *invalidity = at_json_text_at(result, "invalidity");
    if (*invalidity && strcmp(invalidity, "correct") != 0)
        return failure(invalidity);
    const json_t *measurements = json_object_get(result, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const json_t *m = json_array_get(measurements, i);
        if (g_ascii_strcasecmp(at_json_text_at(m, "name"), "time") == 0)
            return reading_of(
                json_object_get(m, "value"),
                ms_per(*at_json_text_at(m, "unit") ? at_json_text_at(m, "unit") : file_unit));
    }
    const json_t *runs = json_object_get(json_object_get(result, "times"), "runtimes");
    double sum = 0;
    for (size_t i = 0; i < json_array_size(runs); i++)
        sum += json_number_value(json_array_get(runs, i));
    return (at_reading){AT_OK, sum / (double)MAX(json_array_size(runs), 1) * ms_per(file_unit)};
}

/* A result that broke a constraint was never part of the space. */
static gboolean read_t4(at_table *table, const json_t *json, GError **error) {
    const json_t *results = json_object_get(json, "results");
    const char *unit = at_json_text_at(json_object_get(json, "metadata"), "timeunit"), *name = NULL;
    json_t *first = json_object_get(json_array_get(results, 0), "configuration"), *value = NULL;
    json_object_foreach(first, name, value) g_ptr_array_add(table->names, g_strdup(name));
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        if (strcmp(at_json_text_at(result, "invalidity"), "constraints") != 0 &&
            !add_row(table, json_object_get(result, "configuration"), read_t4_result(result, unit),
                     error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_cache(at_table *table, const json_t *json, GError **error) {
    const json_t *names = json_object_get(json, "tune_params_keys");
    for (size_t i = 0; json_is_string(json_array_get(names, i)); i++)
        g_ptr_array_add(table->names, g_strdup(json_string_value(json_array_get(names, i))));
    json_t *cache = json_object_get(json, "cache"), *entry = NULL;
    const char *key = NULL;
    json_object_foreach(cache, key, entry) {
        at_reading reading = json_object_get(entry, "__error__")
                                 ? failure(at_json_text_at(entry, "__error__"))
                                 : reading_of(json_object_get(entry, "time"), 1);
        if (!add_row(table, entry, reading, error))
            return FALSE;
    }
    return TRUE;
}

gboolean at_table_read_json(at_table *table, const char *text, GError **error) {
    g_autoptr(json_t) json = parse(text, error);
    if (!json)
        return FALSE;
    if (json_is_array(json_object_get(json, "results")))
        return read_t4(table, json, error);
    if (json_is_object(json_object_get(json, "cache")))
        return read_cache(table, json, error);
    return at_refuse(error,
                     "it is no recording: T4 has \"results\", and Kernel Tuner's has \"cache\"");
}
