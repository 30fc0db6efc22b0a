/* What a knob or an expression can be. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef enum { AT_VALUE_INTEGER, AT_VALUE_REAL, AT_VALUE_WORD } at_value_kind;

typedef struct {
    at_value_kind kind;
    union {
        gint64 integer;
        double real;
        const char *word; /* interned: equal words are equal pointers */
    };
} at_value;

static inline at_value at_integer(gint64 integer) {
    return (at_value){.kind = AT_VALUE_INTEGER, .integer = integer};
}

static inline at_value at_real(double real) {
    return (at_value){.kind = AT_VALUE_REAL, .real = real};
}

static inline at_value at_word(const char *word) {
    return (at_value){.kind = AT_VALUE_WORD, .word = g_intern_string(word)};
}

/* For integers and reals alone. */
static inline double at_value_number(at_value value) {
    return value.kind == AT_VALUE_INTEGER ? (double)value.integer : value.real;
}

static inline gboolean at_value_is_true(at_value value) {
    return value.kind == AT_VALUE_WORD ? *value.word != '\0' : at_value_number(value) != 0;
}

gboolean at_value_equal(at_value a, at_value b);

/* Of two numbers, or of two words. */
static inline int at_value_compare(at_value a, at_value b) {
    if (a.kind == AT_VALUE_WORD)
        return strcmp(a.word, b.word);
    if (a.kind == AT_VALUE_INTEGER && b.kind == AT_VALUE_INTEGER)
        return (a.integer > b.integer) - (a.integer < b.integer);
    return (at_value_number(a) > at_value_number(b)) - (at_value_number(a) < at_value_number(b));
}

/* Appends the value as C spells it. */
void at_value_write(at_value value, GString *out);
char *at_value_text(at_value value);

/* null for NAN. */
json_t *at_json_number(double number);
/* Whatever bytes `text` holds. */
json_t *at_json_text(const char *text);

/* The text of a member of `object`; empty if there is none. */
const char *at_json_text_at(const json_t *object, const char *name);

json_t *at_value_to_json(at_value value);
gboolean at_value_from_json(const json_t *json, at_value *value);
