/* Precedence climbing. A function that reads a part returns its node, or -1 with the error set. */
#include "templates/error.h"
#include "templates/expr_tree.h"
#include "templates/token.h"

#include <errno.h>
#include <math.h>

enum { MAX_NESTING = 64, MAX_SIZE = 2000, NEGATION = 3 };

typedef struct {
    const char *cursor;
    const at_scope *scope;
    at_expr *expr;
    int nesting;
    GError **error;
} parser;

typedef struct {
    const char *text;
    struct meaning {
        at_op op;
        int precedence;
    } in_c, in_python;
} infix;

#define FLOOR_DIVISION "÷"

static const infix infixes[] = {
    {"||", {AT_OP_OR, 1}, {AT_OP_OR, 1}},
    {"or", {AT_OP_OR, 1}, {AT_OP_EITHER, 1}},
    {"&&", {AT_OP_AND, 2}, {AT_OP_AND, 2}},
    {"and", {AT_OP_AND, 2}, {AT_OP_BOTH, 2}},
    {"|", {AT_OP_BIT_OR, 3}, {AT_OP_BIT_OR, 4}},
    {"^", {AT_OP_BIT_XOR, 4}, {AT_OP_BIT_XOR, 5}},
    {"&", {AT_OP_BIT_AND, 5}, {AT_OP_BIT_AND, 6}},
    {"==", {AT_OP_EQUAL, 6}, {AT_OP_EQUAL, 3}},
    {"!=", {AT_OP_UNEQUAL, 6}, {AT_OP_UNEQUAL, 3}},
    {"<", {AT_OP_LESS, 7}, {AT_OP_LESS, 3}},
    {"<=", {AT_OP_AT_MOST, 7}, {AT_OP_AT_MOST, 3}},
    {">", {AT_OP_GREATER, 7}, {AT_OP_GREATER, 3}},
    {">=", {AT_OP_AT_LEAST, 7}, {AT_OP_AT_LEAST, 3}},
    {"in", {AT_OP_CHOOSE, 7}, {AT_OP_CHOOSE, 3}},
    {"not", {AT_OP_CHOOSE, 7}, {AT_OP_CHOOSE, 3}},
    {"<<", {AT_OP_SHIFT_LEFT, 8}, {AT_OP_SHIFT_LEFT, 8}},
    {">>", {AT_OP_SHIFT_RIGHT, 8}, {AT_OP_SHIFT_RIGHT, 8}},
    {"+", {AT_OP_ADD, 9}, {AT_OP_ADD, 9}},
    {"-", {AT_OP_SUBTRACT, 9}, {AT_OP_SUBTRACT, 9}},
    {"*", {AT_OP_MULTIPLY, 10}, {AT_OP_MULTIPLY, 10}},
    {"/", {AT_OP_DIVIDE, 10}, {AT_OP_TRUE_DIVIDE, 10}},
    {"%", {AT_OP_REMAINDER, 10}, {AT_OP_MODULO, 10}},
    {FLOOR_DIVISION, {AT_OP_FLOOR_DIVIDE, 10}, {AT_OP_FLOOR_DIVIDE, 10}},
};

static const struct {
    const char *name;
    at_op op;
    gboolean variadic;
} functions[] = {
    {"min", AT_OP_MIN, TRUE},
    {"max", AT_OP_MAX, TRUE},
    {"gcd", AT_OP_GCD, TRUE},
    {"ceil_div", AT_OP_CEIL_DIV, FALSE},
    {"round_up", AT_OP_ROUND_UP, FALSE},
    {"pow", AT_OP_POWER, FALSE},
};

static int read_expression(parser *p);

static int add_node(parser *p, at_node node) {
    if (node.size > MAX_SIZE) {
        at_refuse(p->error, "an expression may have at most %d terms", MAX_SIZE);
        return -1;
    }
    g_array_append_val(p->expr->nodes, node);
    return (int)p->expr->nodes->len - 1;
}

static int size_of(const parser *p, int node) {
    return g_array_index(p->expr->nodes, at_node, node).size;
}

static int add_constant(parser *p, at_value value) {
    return add_node(p, (at_node){.op = AT_OP_CONSTANT, .size = 1, .constant = value});
}

static gboolean is_constant(const parser *p, int node) {
    return g_array_index(p->expr->nodes, at_node, node).op == AT_OP_CONSTANT;
}

static int add_binary(parser *p, at_op op, int left, int right) {
    if (left < 0 || right < 0)
        return -1;
    int size = 1 + size_of(p, left) + size_of(p, right);
    int node = add_node(p, (at_node){.op = op, .operands = {left, right}, .size = size});
    at_value value;
    if (node >= 0 && is_constant(p, left) && is_constant(p, right) &&
        at_node_eval(p->expr->nodes, node, NULL, &value))
        g_array_index(p->expr->nodes, at_node, node) =
            (at_node){.op = AT_OP_CONSTANT, .size = size, .constant = value};
    return node;
}

static int read_number(parser *p, at_token token) {
    g_autofree char *text = at_token_text(token);
    char *end = NULL;
    errno = 0;
    gint64 integer = g_ascii_strtoll(text, &end, 0);
    if (!errno && strspn(end, "uUlL") == strlen(end))
        return add_constant(p, at_integer(integer));
    double real = g_ascii_strtod(text, &end);
    if (strpbrk(text, ".eE") && isfinite(real) && (!*end || g_ascii_strcasecmp(end, "f") == 0))
        return add_constant(p, at_real(real));
    at_token_unexpected(token, "a number of at most 64 bits", p->error);
    return -1;
}

static int negated(parser *p, at_op op, int node) {
    return node < 0 ? -1 : add_binary(p, op, add_constant(p, at_integer(0)), node);
}

static int read_call(parser *p, const char *name) {
    if (strcmp(name, "abs") == 0) {
        int node = read_expression(p);
        return node >= 0 && at_token_expect(&p->cursor, ")", p->error)
                   ? add_binary(p, AT_OP_MAX, node, negated(p, AT_OP_SUBTRACT, node))
                   : -1;
    }
    for (guint i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (strcmp(name, functions[i].name) != 0)
            continue;
        int node = read_expression(p);
        if (node < 0 || !at_token_expect(&p->cursor, ",", p->error))
            return -1;
        do
            node = add_binary(p, functions[i].op, node, read_expression(p));
        while (node >= 0 && functions[i].variadic && at_token_accept(&p->cursor, ","));
        return node >= 0 && at_token_expect(&p->cursor, ")", p->error) ? node : -1;
    }
    at_refuse(p->error,
              "unknown function %s; there are abs, min, max, gcd, ceil_div, round_up and pow",
              name);
    return -1;
}

static int read_name(parser *p, at_token token) {
    g_autofree char *name = at_token_text(token);
    if (at_token_accept(&p->cursor, "("))
        return read_call(p, name);
    int slot = at_scope_find(p->scope, name);
    gboolean is_true = g_ascii_strcasecmp(name, "true") == 0;
    if (slot < 0 && p->scope->dialect != AT_C &&
        (is_true || g_ascii_strcasecmp(name, "false") == 0))
        return add_constant(p, at_integer(is_true));
    if (slot < 0) {
        at_refuse(p->error, "unknown name %s; declare it before its first use", name);
        return -1;
    }
    if (!p->scope->depends_on[slot])
        return add_constant(p, p->scope->values[slot]);
    p->expr->knobs |= p->scope->depends_on[slot];
    return add_node(p, (at_node){.op = AT_OP_SLOT, .operands = {slot}, .size = 1});
}

static int read_primary(parser *p) {
    at_token token = at_token_next(&p->cursor);
    if (token.kind == AT_TOKEN_NUMBER)
        return read_number(p, token);
    if (token.kind == AT_TOKEN_NAME)
        return read_name(p, token);
    if (token.kind == AT_TOKEN_STRING && token.length > 1 &&
        token.start[token.length - 1] == *token.start &&
        (*token.start == '"' || p->scope->dialect != AT_C)) {
        g_autofree char *word = g_strndup(token.start + 1, token.length - 2);
        return add_constant(p, at_word(word));
    }
    if (!at_token_is(token, "(")) {
        at_token_unexpected(token, "a value", p->error);
        return -1;
    }
    int node = read_expression(p);
    return node >= 0 && at_token_expect(&p->cursor, ")", p->error) ? node : -1;
}

static int read_nested(parser *p, int (*read)(parser *)) {
    if (p->nesting == MAX_NESTING) {
        at_refuse(p->error, "an expression may nest at most %d deep", MAX_NESTING);
        return -1;
    }
    p->nesting++;
    int node = read(p);
    p->nesting--;
    return node;
}

static int read_binary(parser *p, int least_precedence);

static int read_negation(parser *p) {
    return negated(p, AT_OP_EQUAL, read_binary(p, NEGATION));
}

/* -x is 0 - x, and !x is 0 == x. `not` takes a whole comparison, and ** binds tightest of all. */
static int read_unary(parser *p) {
    if (at_token_accept(&p->cursor, "not"))
        return read_nested(p, read_negation);
    if (at_token_accept(&p->cursor, "+"))
        return read_nested(p, read_unary);
    gboolean is_minus = at_token_accept(&p->cursor, "-");
    if (is_minus || at_token_accept(&p->cursor, "!"))
        return negated(p, is_minus ? AT_OP_SUBTRACT : AT_OP_EQUAL, read_nested(p, read_unary));
    int node = read_primary(p);
    return node >= 0 && at_token_accept(&p->cursor, "**")
               ? add_binary(p, AT_OP_POWER, node, read_nested(p, read_unary))
               : node;
}

static const struct meaning *peek_infix(const parser *p, int least_precedence) {
    at_token token = at_token_peek(p->cursor);
    for (const infix *i = infixes; i < infixes + G_N_ELEMENTS(infixes); i++)
        if (at_token_is(token, i->text)) {
            const struct meaning *m = p->scope->dialect == AT_PYTHON ? &i->in_python : &i->in_c;
            return m->precedence >= least_precedence ? m : NULL;
        }
    return NULL;
}

/* `in [a, b]` or `not in (a, b)`, after `sought`. */
static int read_membership(parser *p, int sought) {
    gboolean is_negated = at_token_accept(&p->cursor, "not");
    if (!at_token_expect(&p->cursor, "in", p->error))
        return -1;
    const char *closer = at_token_accept(&p->cursor, "(") ? ")" : "]";
    if (*closer == ']' && !at_token_expect(&p->cursor, "[", p->error))
        return -1;
    int node = add_constant(p, at_integer(0));
    while (node >= 0 && !at_token_is(at_token_peek(p->cursor), closer)) {
        node =
            add_binary(p, AT_OP_OR, node, add_binary(p, AT_OP_EQUAL, sought, read_expression(p)));
        if (!at_token_accept(&p->cursor, ","))
            break;
    }
    if (node < 0 || !at_token_expect(&p->cursor, closer, p->error))
        return -1;
    return is_negated ? negated(p, AT_OP_EQUAL, node) : node;
}

static int read_binary(parser *p, int least_precedence) {
    at_op first_chained = p->scope->dialect == AT_PYTHON ? AT_OP_EQUAL : AT_OP_LESS;
    int left = read_unary(p);
    int compared = -1; /* a < b < c means a < b && b < c */
    for (const struct meaning *next; left >= 0 && (next = peek_infix(p, least_precedence));) {
        gboolean chains = next->op >= first_chained && next->op <= AT_OP_AT_LEAST;
        if (next->op == AT_OP_CHOOSE) {
            left = read_membership(p, left);
            continue;
        }
        at_token_next(&p->cursor);
        int right = read_binary(p, next->precedence + 1);
        if (chains && compared >= 0)
            left = add_binary(p, AT_OP_AND, left, add_binary(p, next->op, compared, right));
        else
            left = add_binary(p, next->op, left, right);
        compared = chains ? right : -1;
    }
    return left;
}

static int add_choice(parser *p, int condition, int yes, int no) {
    if (no < 0)
        return -1;
    int size = 1 + size_of(p, condition) + size_of(p, yes) + size_of(p, no);
    return add_node(p,
                    (at_node){.op = AT_OP_CHOOSE, .operands = {condition, yes, no}, .size = size});
}

/* An `if` without an `else` is a comprehension's, and is left for it. */
static int read_python_conditional(parser *p, int yes) {
    const char *start = p->cursor;
    if (!at_token_accept(&p->cursor, "if"))
        return yes;
    int condition = read_binary(p, 0);
    if (condition >= 0 && at_token_accept(&p->cursor, "else"))
        return add_choice(p, condition, yes, read_expression(p));
    p->cursor = start;
    return condition < 0 ? -1 : yes;
}

static int read_conditional(parser *p) {
    int first = read_binary(p, 0);
    if (first < 0 || !at_token_accept(&p->cursor, "?"))
        return first < 0 ? -1 : read_python_conditional(p, first);
    int yes = read_expression(p);
    return add_choice(p, first, yes,
                      yes >= 0 && at_token_expect(&p->cursor, ":", p->error) ? read_expression(p)
                                                                             : -1);
}

static int read_expression(parser *p) {
    return read_nested(p, read_conditional);
}

at_expr *at_expr_read(const char **cursor, const at_scope *scope, GError **error) {
    g_autoptr(at_expr) expr = g_new0(at_expr, 1);
    expr->nodes = g_array_sized_new(FALSE, FALSE, sizeof(at_node), 16);
    parser p = {*cursor, scope, expr, 0, error};
    expr->root = read_expression(&p);
    *cursor = p.cursor;
    return expr->root < 0 ? NULL : g_steal_pointer(&expr);
}

char *at_expr_respell(const char *text) {
    GString *spelt = g_string_new(NULL);
    while (*text) {
        if (text[0] == '/' && (text[1] == '/' || text[1] == '*')) {
            g_string_append(spelt, text[1] == '/' ? FLOOR_DIVISION : "/ *");
            text += 2;
        } else {
            at_token token = at_token_read(&text);
            g_string_append_len(spelt, token.start, token.length);
        }
    }
    return g_string_free(spelt, FALSE);
}

at_expr *at_expr_constant(at_value value) {
    at_expr *expr = g_new(at_expr, 1);
    *expr = (at_expr){g_array_new(FALSE, FALSE, sizeof(at_node))};
    add_constant(&(parser){.expr = expr}, value);
    return expr;
}

at_expr *at_expr_parse(const char *text, const at_scope *scope, GError **error) {
    g_autofree char *spelt = scope->dialect == AT_C ? NULL : at_expr_respell(text);
    text = spelt ? spelt : text;
    g_autoptr(at_expr) expr = at_expr_read(&text, scope, error);
    return expr && at_token_expect_end(text, error) ? g_steal_pointer(&expr) : NULL;
}

gboolean at_expr_read_constant(const char **cursor, const at_scope *scope, at_value *result,
                               GError **error) {
    const char *start = *cursor;
    g_autoptr(at_expr) expr = at_expr_read(cursor, scope, error);
    if (!expr)
        return FALSE;
    if (!expr->knobs && at_expr_eval(expr, scope->values, result))
        return TRUE;
    g_autofree char *text = at_tokens_text(start, *cursor);
    return at_refuse(error, "'%s' %s", text,
                     expr->knobs ? "depends on a knob; say that in a constraint instead"
                                 : "has no value: it overflows, divides by zero or uses a word");
}

void at_expr_free(at_expr *expr) {
    g_array_unref(expr->nodes);
    g_free(expr);
}

at_knob_set at_expr_knobs(const at_expr *expr) {
    return expr->knobs;
}
