#include "templates/shape.h"

#include "templates/error.h"

enum { UNSET = -1 };

gboolean at_parse_integer(const char *what, const char *text, gint64 least, gint64 most,
                          gint64 *value, GError **error) {
    g_autofree char *digits = g_strstrip(g_strdup(text));
    return g_ascii_string_to_signed(digits, 10, least, most, value, NULL) ||
           at_refuse(error,
                     "%s must be a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
                     ", not '%.40s'",
                     what, least, most, digits);
}

static const at_shape_key *find_key(const at_task *task, const char *name, GError **error) {
    for (const at_shape_key *key = task->keys; key->name; key++)
        if (g_ascii_strcasecmp(key->name, name) == 0)
            return key;
    g_autofree char *known = at_task_keys_text(task);
    at_refuse(error, "unknown shape key '%.40s'; %s has: %s", name, task->name, known);
    return NULL;
}

static gboolean read_pair(const at_task *task, const char *pair, gint64 *shape, GError **error) {
    g_auto(GStrv) sides = g_strsplit(pair, "=", 2);
    if (!sides[1])
        return at_refuse(error, "'%.40s' is not KEY=VALUE; a shape looks like %s", pair,
                         task->default_shape);
    const at_shape_key *key = find_key(task, sides[0], error);
    if (!key)
        return FALSE;
    g_auto(GStrv) values = g_strsplit(sides[1], ":", -1);
    int given = (int)g_strv_length(values);
    if (!given || key->count % given)
        return at_refuse(error, "%s takes %s, not '%.40s'", key->name,
                         key->count == 1   ? "one number"
                         : key->count == 2 ? "one number, or rows:columns"
                                           : "one number, rows:columns, or top:left:bottom:right",
                         sides[1]);
    for (int i = 0; i < key->count; i++) {
        gint64 *field = &shape[key->first + i];
        if (*field != UNSET)
            return at_refuse(error, "the shape sets %s twice; leave one out", key->name);
        if (!at_parse_integer(key->name, values[i % given], key->least, G_MAXINT32, field, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean fill_in(const at_task *task, gint64 *shape, GError **error) {
    for (const at_shape_key *key = task->keys; key->name; key++)
        for (gint64 *field = shape + key->first; field < shape + key->first + key->count; field++) {
            gboolean half_given = field != shape + key->first || field[key->count - 1] != UNSET;
            if (*field == UNSET && key->fallback == AT_REQUIRED && !half_given)
                return at_refuse(error, "the shape lacks %s; a whole one looks like %s", key->name,
                                 task->default_shape);
            if (*field == UNSET)
                *field = key->fallback;
            if (*field == UNSET)
                break; /* the key for this field alone will report it */
        }
    return TRUE;
}

gboolean at_shape_parse(const at_task *task, const char *text, gint64 shape[AT_MAX_SHAPE_FIELDS],
                        GError **error) {
    for (int field = 0; field < AT_MAX_SHAPE_FIELDS; field++)
        shape[field] = UNSET;
    g_auto(GStrv) pairs = at_split_settings(text);
    for (char **pair = pairs; *pair; pair++)
        if (!read_pair(task, *pair, shape, error))
            return FALSE;
    return fill_in(task, shape, error);
}

char **at_split_settings(const char *text) {
    static const char separators[] = ",; \t\n";
    GStrvBuilder *settings = g_strv_builder_new();
    g_autoptr(GString) setting = g_string_new(NULL);
    while (*(text += strspn(text, separators))) {
        gboolean goes_on = TRUE;
        for (g_string_truncate(setting, 0); goes_on;) {
            gsize length = strcspn(text, separators);
            g_string_append_len(setting, text, (gssize)length);
            text += length + strspn(text + length, " \t");
            goes_on = length && *text &&
                      (strchr("=:", *text) || strchr("=:", setting->str[setting->len - 1]));
        }
        g_strv_builder_add(settings, setting->str);
    }
    char **list = g_strv_builder_end(settings);
    g_strv_builder_unref(settings);
    return list;
}

static gboolean is_uniform(const gint64 *fields, int count) {
    return count == 1 || (fields[0] == fields[1] && is_uniform(fields + 1, count - 1));
}

void at_shape_write(const at_task *task, const gint64 shape[AT_MAX_SHAPE_FIELDS], GString *out) {
    const char *separator = "";
    int written = 0;
    for (const at_shape_key *key = task->keys; key->name; key++) {
        const gint64 *fields = shape + key->first;
        gboolean uniform = is_uniform(fields, key->count);
        gboolean is_shorthand = key[1].name && key[1].first == key->first;
        if (key->first < written || (uniform ? *fields == key->fallback : is_shorthand))
            continue;
        g_string_append_printf(out, "%s%s", separator, key->name);
        for (int i = 0; i < (uniform ? 1 : key->count); i++)
            g_string_append_printf(out, "%c%" G_GINT64_FORMAT, i ? ':' : '=', fields[i]);
        separator = ",";
        written = key->first + key->count;
    }
}
