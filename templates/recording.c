#include "templates/recording.h"

#include "templates/error.h"
#include "templates/metric.h"

#include <math.h>

enum { DIGEST_DIGITS = 16 };

void at_table_init(at_table *table) {
    *table = (at_table){g_ptr_array_new_with_free_func(g_free),
                        g_array_new(FALSE, FALSE, sizeof(at_value)),
                        g_array_new(FALSE, FALSE, sizeof(at_reading))};
}

void at_table_clear(at_table *table) {
    g_ptr_array_unref(table->names);
    g_array_unref(table->values);
    g_array_unref(table->readings);
}

gboolean at_table_read_number(const char *text, at_value *value) {
    g_autofree char *plain =
        g_str_is_ascii(text) ? NULL : g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    const char *digits = plain ? plain : text;
    char *end = NULL;
    double real = g_ascii_strtod(digits, &end);
    if (end == digits || *end || !isfinite(real))
        return FALSE;
    *value = real == floor(real) && fabs(real) < 0x1p53 ? at_integer((gint64)real) : at_real(real);
    return TRUE;
}

static at_value as_word(at_value value) {
    g_autoptr(GString) text = g_string_new(NULL);
    at_value_write(value, text);
    return at_word(text->str);
}

/* In a column with any word, numbers are words too. */
static GArray *read_column(const at_table *table, guint column) {
    GArray *values = g_array_new(FALSE, FALSE, sizeof(at_value));
    gboolean has_word = FALSE;
    for (guint i = column; i < table->values->len; i += table->names->len) {
        g_array_append_val(values, g_array_index(table->values, at_value, i));
        has_word |= g_array_index(table->values, at_value, i).kind == AT_VALUE_WORD;
    }
    for (guint i = 0; has_word && i < values->len; i++)
        g_array_index(values, at_value, i) = as_word(g_array_index(values, at_value, i));
    return values;
}

static int compare_values(gconstpointer a, gconstpointer b) {
    return at_value_compare(*(const at_value *)a, *(const at_value *)b);
}

static gboolean add_knob(at_space *space, const at_table *table, guint column, at_listing *rows,
                         GError **error) {
    g_autoptr(GArray) values = read_column(table, column);
    at_knob *knob = at_knob_new(g_ptr_array_index(table->names, column), values);
    g_array_sort(knob->values,
                 compare_values); /* words too, so that the order of rows has no say */
    for (guint row = 0; row < rows->count; row++)
        g_array_binary_search(knob->values, &g_array_index(values, at_value, row), compare_values,
                              &rows->choices[(gsize)row * rows->width + column]);
    return at_space_take_knob(space, knob, error);
}

static int compare_rows(gconstpointer a, gconstpointer b, gpointer listing) {
    const guint32 *x = at_listing_row(listing, *(const guint *)a),
                  *y = at_listing_row(listing, *(const guint *)b);
    for (guint i = 0; i < ((const at_listing *)listing)->width; i++)
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
    return 0;
}

static void list_rows(at_recording *recording, at_listing *rows, const at_reading *readings) {
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint row = 0; row < rows->count; row++)
        g_array_append_val(order, row);
    g_array_sort_with_data(order, compare_rows, rows);
    const guint *sorted = &g_array_index(order, guint, 0);
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint first = 0, end = 0; first < rows->count; first = end) {
        at_reading mean = {AT_OK, 0};
        for (; end < rows->count && !compare_rows(&sorted[first], &sorted[end], rows); end++)
            mean = (at_reading){MAX(mean.status, readings[sorted[end]].status),
                                mean.ms + readings[sorted[end]].ms};
        mean.ms /= end - first;
        recording->optimum = fmin(recording->optimum, mean.ms);
        g_array_append_val(recording->readings, mean);
        g_array_append_vals(choices, at_listing_row(rows, sorted[first]), rows->width);
    }
    recording->space->listing = (at_listing){rows->width, recording->readings->len,
                                             (guint32 *)(void *)g_array_free(choices, FALSE)};
}

static void make_key(at_recording *recording, const char *device) {
    at_space *space = recording->space;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < space->knobs->len; i++)
        g_string_append_printf(names, "%s%s", i ? "," : "", at_space_knob(space, i)->name);
    for (guint row = 0; row < space->listing.count; row++) {
        g_checksum_update(digest, (const guchar *)at_listing_row(&space->listing, row),
                          (gssize)(space->listing.width * sizeof(guint32)));
        g_checksum_update(digest,
                          (const guchar *)&g_array_index(recording->readings, at_reading, row).ms,
                          sizeof(double));
    }
    space->digest =
        g_string_chunk_insert_len(recording->texts, g_checksum_get_string(digest), DIGEST_DIGITS);
    recording->key = (at_key){AT_REPLAY_TASK,
                              g_string_chunk_insert(recording->texts, names->str),
                              "",
                              0,
                              "",
                              g_string_chunk_insert(recording->texts, device),
                              "",
                              "",
                              AT_TIME,
                              .spaces = recording->spaces};
}

at_recording *at_recording_new(const at_table *table, const char *device, GError **error) {
    if (!table->readings->len || !table->names->len) {
        at_refuse(error, "it has no %s", table->readings->len ? "knobs" : "configurations");
        return NULL;
    }
    g_autoptr(at_recording) recording = g_new(at_recording, 1);
    *recording = (at_recording){
        at_space_new("recording", NULL), g_array_new(FALSE, FALSE, sizeof(at_reading)), NAN,
        .spaces = g_ptr_array_new_with_free_func((GDestroyNotify)at_space_free),
        g_string_chunk_new(256)};
    g_ptr_array_add(recording->spaces, recording->space);
    g_autofree guint32 *choices = g_new(guint32, table->values->len);
    at_listing rows = {table->names->len, table->readings->len, choices};
    for (guint column = 0; column < rows.width; column++)
        if (!add_knob(recording->space, table, column, &rows, error))
            return NULL;
    list_rows(recording, &rows, &g_array_index(table->readings, at_reading, 0));
    make_key(recording, device);
    return g_steal_pointer(&recording);
}

void at_recording_free(at_recording *recording) {
    g_ptr_array_unref(recording->spaces);
    g_array_unref(recording->readings);
    g_string_chunk_free(recording->texts);
    g_free(recording);
}

at_reading at_recording_find(const at_recording *recording, const at_config *config) {
    at_frame frame;
    at_config_evaluate(config, &frame);
    return g_array_index(recording->readings, at_reading,
                         frame.rows[config->space->knobs->len].first);
}
