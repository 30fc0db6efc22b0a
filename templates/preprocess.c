#include "templates/preprocess.h"

#include "templates/error.h"

enum { MAX_DEPTH = 64 };

typedef enum { NO, YES, UNDECIDED } truth;

typedef struct {
    const at_line *opener;
    gboolean active;    /* the current branch is kept */
    gboolean done;      /* no later branch can be taken */
    gboolean passed_on; /* the compiler gets this conditional */
} conditional;

typedef struct {
    const at_template *template;
    const at_space *space;
    const at_frame *frame;
    at_line_sink sink;
    gpointer data;
    GHashTable *included;
    conditional open[MAX_DEPTH];
    int depth;
} preprocessor;

static gboolean is_active(const preprocessor *p) {
    return p->depth == 0 || p->open[p->depth - 1].active;
}

static gboolean decide(const preprocessor *p, const at_line *line, truth *result, GError **error) {
    *result = at_token_is(line->directive, "else") ? YES : UNDECIDED;
    if (!at_token_is(line->directive, "if") && !at_token_is(line->directive, "elif"))
        return TRUE;
    g_autoptr(at_expr) expr = at_expr_parse(at_line_arguments(line), p->space->scope, NULL);
    if (!expr)
        return TRUE;
    if (at_expr_knobs(expr) & p->space->runtime_knobs)
        return at_refuse(error, "a run-time knob cannot stand in #if; use a plain if");
    at_value value;
    if ((p->frame || !at_expr_knobs(expr)) &&
        at_expr_eval(expr, p->frame ? p->frame->slots : p->space->scope->values, &value))
        *result = at_value_is_true(value) ? YES : NO;
    return TRUE;
}

static gboolean pass_on_as(const preprocessor *p, const at_line *line, char *text, GError **error) {
    g_autoptr(GArray) rewritten = at_lines_new();
    at_lines_add(rewritten, line, text);
    return p->sink(&g_array_index(rewritten, at_line, 0), p->data, error);
}

static gboolean enter_branch(preprocessor *p, const at_line *line, GError **error) {
    conditional *c = &p->open[p->depth - 1];
    truth holds = NO;
    if (!c->done && !decide(p, line, &holds, error))
        return FALSE;
    c->active = holds != NO;
    c->done = c->done || holds == YES;
    if (holds == YES && c->passed_on)
        return pass_on_as(p, line, g_strdup("#else\n"), error);
    if (holds != UNDECIDED)
        return TRUE;
    gboolean becomes_first = !c->passed_on && line != c->opener;
    c->passed_on = TRUE;
    return becomes_first
               ? pass_on_as(p, line, g_strconcat("#if", at_line_arguments(line), NULL), error)
               : p->sink(line, p->data, error);
}

static gboolean may_declare(const preprocessor *p, const at_line *line, GError **error) {
    gboolean declares = at_line_pragma(line) && !at_line_shapes_loops(line);
    for (int i = 0; declares && i < p->depth; i++)
        if (p->open[i].passed_on)
            return at_refuse(error,
                             "the #if on line %d must depend on the workload and target alone to "
                             "hold a declaration",
                             p->open[i].opener->number);
    return TRUE;
}

static gboolean process_line(preprocessor *p, const at_line *line, GError **error) {
    static const char *const continuers[] = {"elif", "else", "endif", NULL};
    if (at_line_opens_conditional(line)) {
        if (p->depth == MAX_DEPTH)
            return at_refuse(error, "#if may nest at most %d deep", MAX_DEPTH);
        conditional opened = {.opener = line, .done = !is_active(p)};
        p->open[p->depth++] = opened;
        return enter_branch(p, line, error);
    }
    if (at_token_is_any(line->directive, continuers)) {
        if (!p->depth)
            return at_refuse(error, "there is no #if for this line");
        if (!at_token_is(line->directive, "endif"))
            return enter_branch(p, line, error);
        return !p->open[--p->depth].passed_on || p->sink(line, p->data, error);
    }
    gboolean once = at_token_is(line->directive, "pragma") &&
                    at_token_is(at_token_peek(at_line_arguments(line)), "once");
    return !is_active(p) || once || (may_declare(p, line, error) && p->sink(line, p->data, error));
}

static gboolean process(preprocessor *p, const at_source *source, GError **error) {
    if (!g_hash_table_add(p->included, (gpointer)source))
        return TRUE;
    int depth = p->depth;
    for (guint i = 0; i < source->lines->len && !p->space->ruled_out_by; i++) {
        const at_line *line = &g_array_index(source->lines, at_line, i);
        const at_source *header = g_hash_table_lookup(p->template->includes, line);
        if (header && is_active(p) && !process(p, header, error))
            return FALSE;
        if (!header && !process_line(p, line, error))
            return at_line_blame(line, error);
    }
    if (p->depth <= depth || p->space->ruled_out_by)
        return TRUE;
    at_refuse(error, "this #if has no #endif");
    return at_line_blame(p->open[p->depth - 1].opener, error);
}

gboolean at_preprocess(const at_template *template, const at_space *space, const at_frame *frame,
                       at_line_sink sink, gpointer data, GError **error) {
    g_autoptr(GHashTable) included = g_hash_table_new(NULL, NULL);
    preprocessor p = {template, space, frame, sink, data, .included = included};
    return process(&p, template->main, error);
}
