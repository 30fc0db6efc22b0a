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

/* Cuts `pair` up in place: a large log has thousands of shapes to read. */
static gboolean read_pair(const at_task *task, char *pair, gint64 *shape, GError **error) {
    char *values = strchr(pair, '=');
    if (!values)
        return at_refuse(error, "'%.40s' is not KEY=VALUE; a shape looks like %s", pair,
                         task->default_shape);
    *values++ = '\0';
    const at_shape_key *key = find_key(task, pair, error);
    if (!key)
        return FALSE;
    int given = 1;
    for (const char *c = values; *c; c++)
        given += *c == ':';
    if (!*values || key->count % given)
        return at_refuse(error, "%s takes %s, not '%.40s'", key->name,
                         key->count == 1   ? "one number"
                         : key->count == 2 ? "one number, or rows:columns"
                                           : "one number, rows:columns, or top:left:bottom:right",
                         values);
    for (gint64 *first = shape + key->first, *field = first; field < first + key->count; field++) {
        if (*field != UNSET)
            return at_refuse(error, "the shape sets %s twice; leave one out", key->name);
        if (field >= first + given)
            *field = field[-given];
        else if (!at_parse_integer(key->name, strsep(&values, ":"), key->least, G_MAXINT32, field,
                                   error))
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

static const char separators[] = ",; \t\n";

/* Takes the next setting off the front of `*text`. FALSE if there is none. */
static gboolean next_setting(const char **text, GString *setting) {
    const char *p = *text + strspn(*text, separators);
    g_string_truncate(setting, 0);
    for (gboolean goes_on = *p != '\0'; goes_on;) {
        gsize length = strcspn(p, separators);
        g_string_append_len(setting, p, (gssize)length);
        p += length + strspn(p + length, " \t");
        goes_on =
            length && *p && (strchr("=:", *p) || strchr("=:", setting->str[setting->len - 1]));
    }
    *text = p;
    return setting->len > 0;
}

gboolean at_shape_parse(const at_task *task, const char *text, gint64 shape[AT_MAX_SHAPE_FIELDS],
                        GError **error) {
    for (int field = 0; field < AT_MAX_SHAPE_FIELDS; field++)
        shape[field] = UNSET;
    g_autoptr(GString) pair = g_string_new(NULL);
    while (next_setting(&text, pair))
        if (!read_pair(task, pair->str, shape, error))
            return FALSE;
    return fill_in(task, shape, error);
}

char **at_split_settings(const char *text) {
    g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
    g_autoptr(GString) setting = g_string_new(NULL);
    while (next_setting(&text, setting))
        g_strv_builder_add(settings, setting->str);
    return g_strv_builder_end(settings);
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
        if (key->first < written ||
            (uniform ? *fields == key->fallback && !task->owner : is_shorthand))
            continue;
        g_string_append_printf(out, "%s%s", separator, key->name);
        for (int i = 0; i < (uniform ? 1 : key->count); i++)
            g_string_append_printf(out, "%c%" G_GINT64_FORMAT, i ? ':' : '=', fields[i]);
        separator = ",";
        written = key->first + key->count;
    }
}
