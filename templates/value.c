#include "templates/value.h"

#include <math.h>

gboolean at_value_equal(at_value a, at_value b) {
    if (a.kind == AT_VALUE_WORD || b.kind == AT_VALUE_WORD)
        return a.kind == b.kind && a.word == b.word;
    if (a.kind == AT_VALUE_INTEGER && b.kind == AT_VALUE_INTEGER)
        return a.integer == b.integer;
    return at_value_number(a) == at_value_number(b);
}

static void write_real(double real, GString *out) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", real), NULL) != real)
        g_ascii_dtostr(text, sizeof text, real);
    g_string_append_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

void at_value_write(at_value value, GString *out) {
    if (value.kind == AT_VALUE_INTEGER)
        g_string_append_printf(out, "%" G_GINT64_FORMAT, value.integer);
    else if (value.kind == AT_VALUE_REAL)
        write_real(value.real, out);
    else
        g_string_append(out, value.word);
}

char *at_value_text(at_value value) {
    GString *text = g_string_new(NULL);
    at_value_write(value, text);
    return g_string_free(text, FALSE);
}

json_t *at_json_number(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *at_json_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

const char *at_json_text_at(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

json_t *at_value_to_json(at_value value) {
    if (value.kind == AT_VALUE_WORD)
        return at_json_text(value.word);
    return value.kind == AT_VALUE_REAL ? json_real(value.real) : json_integer(value.integer);
}

gboolean at_value_from_json(const json_t *json, at_value *value) {
    if (json_is_integer(json))
        *value = at_integer(json_integer_value(json));
    else if (json_is_real(json))
        *value = at_real(json_real_value(json));
    else if (json_is_string(json))
        *value = at_word(json_string_value(json));
    else
        return FALSE;
    return TRUE;
}
