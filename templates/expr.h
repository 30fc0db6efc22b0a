/* The expression language of constraints, derived quantities and #if: C's operators on 64-bit
 * integers, reals and words, and a few functions. A scope may ask for Python's ways instead. */
#pragma once

#include "templates/scope.h"

typedef struct at_expr at_expr;

/* Reads one expression off the front of `*cursor`. Its names must be in `scope`. */
at_expr *at_expr_read(const char **cursor, const at_scope *scope, GError **error);

/* To the tokeniser, // starts a comment. Outside C, a text goes through this before it is read. */
char *at_expr_respell(const char *text);

/* Reads a text that holds nothing else. */
at_expr *at_expr_parse(const char *text, const at_scope *scope, GError **error);

at_expr *at_expr_constant(at_value value);

void at_expr_free(at_expr *expr);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_expr, at_expr_free)

at_knob_set at_expr_knobs(const at_expr *expr);

/* FALSE where there is no value: overflow, division by zero, arithmetic on a word. */
gboolean at_expr_eval(const at_expr *expr, const at_value *slots, at_value *result);

/* Reads an expression that depends on no knob, and evaluates it. */
gboolean at_expr_read_constant(const char **cursor, const at_scope *scope, at_value *result,
                               GError **error);
