#include "templates/loops.h"

#include "templates/error.h"

enum { MOST_UNROLLED = 4, MOST_COPIES = 1024 };

typedef struct {
    const at_knob *knob;
    guint loops;
    const at_line *headers; /* one line for each loop, then the body */
    guint length;           /* of headers and body */
} nest;

/* Where the parentheses of a line's leading `for` end, or NULL. */
static const char *header_end(const at_line *line) {
    const char *cursor = line->text;
    if (!at_token_accept(&cursor, "for") || !at_token_accept(&cursor, "("))
        return NULL;
    for (int depth = 1; depth;) {
        at_token token = at_token_next(&cursor);
        if (token.kind == AT_TOKEN_END)
            return NULL;
        depth += at_token_is(token, "(") - at_token_is(token, ")");
    }
    return cursor;
}

/* That of a `for`, whose `=` then comes next. */
static at_token read_variable(const char **cursor) {
    at_token name = at_token_next(cursor);
    while (**cursor && !at_token_is(at_token_peek(*cursor), "="))
        name = at_token_next(cursor);
    return name;
}

static const at_line *find_loop(const nest *n, const char *variable) {
    for (guint i = 0; i < n->loops; i++) {
        const char *cursor = n->headers[i].text;
        if (header_end(&n->headers[i]) && at_token_is(read_variable(&cursor), variable))
            return &n->headers[i];
    }
    return NULL;
}

/* The body is one statement, or a block. */
static gboolean measure_nest(nest *n, guint available) {
    int depth = 0;
    for (guint i = n->loops - 1; i < available; i++) {
        const char *cursor = i < n->loops ? header_end(&n->headers[i]) : n->headers[i].text;
        for (at_token token; (token = at_token_next(&cursor)).kind != AT_TOKEN_END;) {
            depth += (strchr("({", *token.start) != NULL) - (strchr(")}", *token.start) != NULL);
            if (depth == 0 && strchr(";}", *token.start)) {
                n->length = i + 1;
                return TRUE;
            }
        }
    }
    return FALSE;
}

static gboolean read_nest(nest *n, guint available, GError **error) {
    n->loops = g_strv_length(n->knob->loops);
    for (guint i = 0; i < n->loops; i++)
        if (available < n->loops || !find_loop(n, n->knob->loops[i]))
            return at_refuse(error, "the next %u lines must each hold a 'for'; none sets %s",
                             n->loops, n->knob->loops[i]);
    return measure_nest(n, available) || at_refuse(error, "the body of these loops has no end");
}

static void write_nest(GArray *out, const nest *n, guint choice) {
    g_auto(GStrv) order = g_strsplit(at_knob_value(n->knob, choice).word, ",", -1);
    for (guint i = 0; i < n->loops; i++) {
        const at_line *place = &n->headers[i], *loop = find_loop(n, order[i]);
        const char *header = at_token_peek(loop->text).start;
        at_lines_add(out, place,
                     g_strdup_printf(
                         "%.*s%.*s%s", (int)(at_token_peek(place->text).start - place->text),
                         place->text, (int)(header_end(loop) - header), header, header_end(place)));
    }
    for (guint i = n->loops; i < n->length; i++)
        at_lines_add(out, &n->headers[i], g_strdup(n->headers[i].text));
}

static void write_every_order(GArray *out, const nest *n) {
    for (guint choice = 0; choice < n->knob->values->len; choice++) {
        at_lines_add(
            out, n->headers,
            g_strdup_printf("%sif (%s == %u) {\n", choice ? "} else " : "", n->knob->name, choice));
        write_nest(out, n, choice);
    }
    at_lines_add(out, n->headers, g_strdup("}\n"));
}

/* A loop that counts from 0 up to a constant. */
typedef struct {
    const char *variable; /* interned */
    gint64 count;
} counter;

static gboolean read_counter(const at_line *line, const at_space *space, const at_frame *frame,
                             counter *c, GError **error) {
    const char *cursor = line->text;
    g_autofree char *name = at_token_text(read_variable(&cursor));
    c->variable = g_intern_string(name);
    gboolean is_usual = at_token_accept(&cursor, "=") && at_token_accept(&cursor, "0") &&
                        at_token_accept(&cursor, ";") && at_token_accept(&cursor, name) &&
                        at_token_accept(&cursor, "<") && strchr(cursor, ';');
    const char *step = is_usual ? strchr(cursor, ';') + 1 : "";
    if (!at_token_accept(&step, name) || !g_str_has_prefix(step, "++)"))
        return at_refuse(error, "only a loop like 'for (int i = 0; i < N; i++)' can be unrolled");
    g_autofree char *text = g_strndup(cursor, strcspn(cursor, ";"));
    g_autoptr(at_expr) bound = at_expr_parse(text, space->scope, error);
    at_value value = at_real(0);
    if (bound && !(at_expr_knobs(bound) & space->runtime_knobs))
        at_expr_eval(bound, frame->slots, &value);
    c->count = value.kind == AT_VALUE_INTEGER ? CLAMP(value.integer, 0, MOST_COPIES + 1) : 0;
    return bound &&
           (value.kind == AT_VALUE_INTEGER ||
            at_refuse(error, "the count of %s must be whole, and need no run-time knob", name));
}

/* With each variable's value in its place. */
static char *copy_line(const char *text, const counter *counters, guint loops, gint64 copy) {
    GString *out = g_string_new(NULL);
    gboolean is_member = FALSE;
    for (at_token token; (token = at_token_read(&text)).kind != AT_TOKEN_END;) {
        gint64 rest = copy, value = -1;
        for (guint i = loops; i-- > 0 && counters[i].count; rest /= counters[i].count)
            if (!is_member && at_token_is(token, counters[i].variable))
                value = rest % counters[i].count;
        if (value >= 0)
            g_string_append_printf(out, "%d", (int)value);
        else
            g_string_append_len(out, token.start, token.length);
        is_member = at_token_is(token, ".") || at_token_is(token, "->");
    }
    return g_string_free(out, FALSE);
}

/* Writes the body out for each round of the loops below the pragma. Returns like `reorder`. */
static guint unroll(GArray *out, const at_line *pragma, guint following, const at_space *space,
                    const at_frame *frame, GError **error) {
    nest n = {.headers = pragma + 1};
    counter counters[MOST_UNROLLED] = {0};
    gint64 copies = 1;
    for (; n.loops < MIN(following, MOST_UNROLLED) && header_end(&n.headers[n.loops]); n.loops++) {
        if (!read_counter(&n.headers[n.loops], space, frame, &counters[n.loops], error))
            return 0;
        copies *= counters[n.loops].count;
    }
    if (!n.loops || *at_token_peek(header_end(&n.headers[n.loops - 1])).start ||
        !measure_nest(&n, following))
        return at_refuse(error,
                         "a 'for' must follow, and its body must start on a line of its own");
    if (copies > MOST_COPIES)
        return at_refuse(error, "loops may be unrolled to at most %d copies", MOST_COPIES);
    gsize outer = strspn(n.headers->text, " "), inner = strspn(n.headers[n.loops].text, " ");
    for (gint64 copy = 0; copy < copies; copy++)
        for (const at_line *line = n.headers + n.loops; line < n.headers + n.length; line++)
            at_lines_add(
                out, line,
                copy_line(line->text + MIN(inner - MIN(outer, inner), strspn(line->text, " ")),
                          counters, n.loops, copy));
    return 1 + n.length;
}

/* Returns how many lines it used, or 0. */
static guint reorder(GArray *out, const at_line *pragma, guint following, const at_config *config,
                     gboolean variable, GError **error) {
    const char *cursor = at_line_pragma(pragma);
    at_token_next(&cursor);
    at_token name = at_token_next(&cursor);
    for (guint i = 0; i < config->space->knobs->len; i++) {
        nest n = {.knob = at_space_knob(config->space, i), .headers = pragma + 1};
        if (!n.knob->loops || !at_token_is(name, n.knob->name))
            continue;
        if (!read_nest(&n, following, error))
            return 0;
        if (variable && n.knob->runtime)
            write_every_order(out, &n);
        else
            write_nest(out, &n, config->choices[i]);
        return 1 + n.length;
    }
    at_token_unexpected(name, "a knob declared with order(...)", error);
    return 0;
}

static GArray *expand(const GArray *lines, const char *keyword, const at_config *config,
                      const at_frame *frame, gboolean variable, GError **error) {
    g_autoptr(GArray) out = at_lines_new();
    for (guint i = 0, used; i < lines->len; i += used) {
        const at_line *line = &g_array_index(lines, at_line, i);
        const char *pragma = at_line_pragma(line);
        guint following = lines->len - i - 1;
        used = !pragma || !at_token_accept(&pragma, keyword) ? 1
               : frame ? unroll(out, line, following, config->space, frame, error)
                       : reorder(out, line, following, config, variable, error);
        if (!used) {
            at_line_blame(line, error);
            return NULL;
        }
        if (used == 1)
            at_lines_add(out, line, g_strdup(line->text));
    }
    return g_steal_pointer(&out);
}

GArray *at_expand_loops(const GArray *lines, const at_config *config, const at_frame *frame,
                        gboolean variable, GError **error) {
    g_autoptr(GArray) unrolled = expand(lines, "unroll", config, frame, variable, error);
    return unrolled ? expand(unrolled, "loops", config, NULL, variable, error) : NULL;
}
