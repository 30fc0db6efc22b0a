/* A comprehension's element is read again for each turn of its loops, with their variables as
 * constants. Nothing is kept but values, and a bound on the text that is read ends any blow-up. */
#include "templates/list.h"

#include "templates/error.h"
#include "templates/knob.h"
#include "templates/token.h"

#include <stdckdint.h>

enum { MOST_NESTING = 16, MOST_WORK = 1 << 23 };

typedef struct {
    at_scope *scope;
    int nesting;
    gint64 work; /* characters read and values made */
    GError **error;
} reader;

static gboolean read_sum(reader *r, const char **cursor, GArray *values);

static gboolean spend(reader *r, gint64 work) {
    r->work += work;
    return r->work <= MOST_WORK ||
           at_refuse(r->error, "a list may take at most %d steps to work out", MOST_WORK);
}

static gboolean read_value(reader *r, const char **cursor, at_value *value) {
    const char *start = *cursor;
    return at_expr_read_constant(cursor, r->scope, value, r->error) && spend(r, *cursor - start);
}

static gboolean add(reader *r, GArray *values, at_value value) {
    g_array_append_val(values, value);
    return values->len <= AT_MAX_KNOB_VALUES
               ? spend(r, 1)
               : at_refuse(r->error, "a list may have at most %d values", AT_MAX_KNOB_VALUES);
}

static gboolean read_range(reader *r, const char **cursor, GArray *values) {
    gint64 given[3] = {0, 0, 1};
    int count = 0;
    do {
        at_value value;
        if (!read_value(r, cursor, &value))
            return FALSE;
        if (value.kind != AT_VALUE_INTEGER || (count == 2 && !value.integer))
            return at_refuse(r->error, "range takes whole numbers, and no step of 0");
        given[count++] = value.integer;
    } while (count < 3 && at_token_accept(cursor, ","));
    gint64 value = count > 1 ? given[0] : 0, end = given[count > 1], step = given[2];
    for (gboolean has_overflowed = FALSE; !has_overflowed && (step > 0 ? value < end : value > end);
         has_overflowed = ckd_add(&value, value, step))
        if (!add(r, values, at_integer(value)))
            return FALSE;
    return at_token_expect(cursor, ")", r->error);
}

/* The start of the first `word` that no further bracket encloses; else of the closing bracket. */
static const char *skip_to(reader *r, const char *cursor, const char *word) {
    const char *start = cursor;
    at_token token;
    for (int depth = 0; (token = at_token_next(&cursor)).kind != AT_TOKEN_END;) {
        depth += (strchr("([", *token.start) != NULL) - (strchr(")]", *token.start) != NULL);
        if (depth < 0 || (!depth && word && at_token_is(token, word)))
            break;
    }
    r->work += cursor - start;
    return token.start;
}

static gboolean read_clauses(reader *r, const char *element, const char *cursor, GArray *values);

/* From after its `for`. */
static gboolean read_loop(reader *r, const char *element, const char *cursor, GArray *values) {
    at_token variable = at_token_next(&cursor);
    if (variable.kind != AT_TOKEN_NAME)
        return at_token_unexpected(variable, "a name", r->error);
    g_autofree char *name = at_token_text(variable);
    g_autoptr(GArray) turns = g_array_new(FALSE, FALSE, sizeof(at_value));
    if (!at_token_expect(&cursor, "in", r->error) || !read_sum(r, &cursor, turns))
        return FALSE;
    at_scope *outer = r->scope;
    g_autoptr(at_scope) inner = r->scope = at_scope_copy(outer);
    gboolean is_read = spend(r, 50);
    for (guint i = 0; is_read && i < turns->len; i++) {
        at_scope_set(inner, name, g_array_index(turns, at_value, i));
        is_read = read_clauses(r, element, cursor, values);
    }
    r->scope = outer;
    return is_read;
}

static gboolean enter(reader *r) {
    return ++r->nesting <= MOST_NESTING ||
           at_refuse(r->error, "lists and their loops may nest at most %d deep", MOST_NESTING);
}

static gboolean read_clauses(reader *r, const char *element, const char *cursor, GArray *values) {
    at_value value;
    while (at_token_accept(&cursor, "if")) {
        if (!read_value(r, &cursor, &value))
            return FALSE;
        if (!at_value_is_true(value))
            return TRUE;
    }
    if (at_token_accept(&cursor, "for")) {
        gboolean is_read = enter(r) && read_loop(r, element, cursor, values);
        r->nesting--;
        return is_read;
    }
    if (!strchr(")]", *at_token_peek(cursor).start))
        return at_token_unexpected(at_token_peek(cursor), "for, if or the list's end", r->error);
    return read_value(r, &element, &value) && at_token_expect(&element, "for", r->error) &&
           add(r, values, value);
}

/* From after the opening bracket. */
static gboolean read_items(reader *r, const char **cursor, const char *closer, GArray *values) {
    const char *loop = skip_to(r, *cursor, "for");
    if (at_token_is(at_token_peek(loop), "for")) {
        const char *element = *cursor;
        *cursor = skip_to(r, loop, NULL);
        return read_clauses(r, element, loop, values) && at_token_expect(cursor, closer, r->error);
    }
    for (at_value value; !at_token_is(at_token_peek(*cursor), closer);) {
        if (!read_value(r, cursor, &value) || !add(r, values, value))
            return FALSE;
        if (!at_token_accept(cursor, ","))
            break;
    }
    return at_token_expect(cursor, closer, r->error);
}

static gboolean read_term(reader *r, const char **cursor, GArray *values) {
    at_token token = at_token_next(cursor);
    if (at_token_is(token, "[") || at_token_is(token, "("))
        return read_items(r, cursor, *token.start == '[' ? "]" : ")", values);
    if (at_token_is(token, "range"))
        return at_token_expect(cursor, "(", r->error) && read_range(r, cursor, values);
    if (!at_token_is(token, "list"))
        return at_token_unexpected(token, "a list in brackets, range or list", r->error);
    if (!at_token_expect(cursor, "(", r->error))
        return FALSE;
    if (at_token_is(at_token_peek(skip_to(r, *cursor, "for")), "for"))
        return read_items(r, cursor, ")", values);
    return read_sum(r, cursor, values) && at_token_expect(cursor, ")", r->error);
}

static gboolean read_sum(reader *r, const char **cursor, GArray *values) {
    gboolean is_read = enter(r);
    do
        is_read = is_read && read_term(r, cursor, values) && spend(r, 1);
    while (is_read && at_token_accept(cursor, "+"));
    r->nesting--;
    return is_read;
}

GArray *at_list_parse(const char *text, GError **error) {
    g_autoptr(at_scope) scope = at_scope_new();
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(at_value));
    g_autofree char *spelt = at_expr_respell(text);
    const char *cursor = spelt;
    scope->dialect = AT_PYTHON;
    return read_sum(&(reader){scope, .error = error}, &cursor, values) &&
                   at_token_expect_end(cursor, error)
               ? g_steal_pointer(&values)
               : NULL;
}
