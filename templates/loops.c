#include "templates/loops.h"

#include "templates/error.h"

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

static const at_line *find_loop(const nest *n, const char *variable) {
    for (guint i = 0; i < n->loops; i++) {
        const char *cursor = n->headers[i].text;
        at_token name = at_token_next(&cursor);
        while (*cursor && !at_token_is(at_token_peek(cursor), "="))
            name = at_token_next(&cursor);
        if (header_end(&n->headers[i]) && at_token_is(name, variable))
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

/* Returns how many lines it used, or 0. */
static guint expand(GArray *out, const at_line *pragma, guint following, const at_config *config,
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

GArray *at_expand_loops(const GArray *lines, const at_config *config, gboolean variable,
                        GError **error) {
    g_autoptr(GArray) out = at_lines_new();
    for (guint i = 0, used; i < lines->len; i += used) {
        const at_line *line = &g_array_index(lines, at_line, i);
        used = at_line_pragma(line) ? expand(out, line, lines->len - i - 1, config, variable, error)
                                    : 1;
        if (!used) {
            at_line_blame(line, error);
            return NULL;
        }
        if (used == 1)
            at_lines_add(out, line, g_strdup(line->text));
    }
    return g_steal_pointer(&out);
}
