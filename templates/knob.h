/* A knob: a name and the values that it can take. */
#pragma once

#include "templates/expr.h"

enum { AT_MAX_KNOB_VALUES = 1 << 20 };

typedef struct {
    char *name;
    GArray *values;     /* at_value: all numbers, ascending; or as declared, but a word first */
    char **loops;       /* of a loop order, whose values are these names joined by commas */
    gboolean runtime;   /* trials set it without compiling again */
    at_expr *preferred; /* its default, or NULL */
    int slot;           /* set by the space that takes the knob */
} at_knob;

/* Parses `NAME VALUES [runtime] [default EXPR]`; docs/templates.md has the grammar. Words among
 * the values become constants of `scope`. */
at_knob *at_knob_parse(const char *text, at_scope *scope, GError **error);

/* With a copy of `values`: at least one, and all numbers or all words. */
at_knob *at_knob_new(const char *name, GArray *values);

/* With a default. Among words, a number is one more choice, with no place in an order. */
at_knob *at_knob_preferring(const char *name, GArray *values, at_value preferred);
void at_knob_free(at_knob *knob);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_knob, at_knob_free)

static inline at_value at_knob_value(const at_knob *knob, guint choice) {
    return g_array_index(knob->values, at_value, choice);
}

static inline gboolean at_knob_is_numeric(const at_knob *knob) {
    return at_knob_value(knob, 0).kind != AT_VALUE_WORD;
}

/* The choice with this value, else the nearest number, else the first. */
guint at_knob_nearest(const at_knob *knob, at_value value);
