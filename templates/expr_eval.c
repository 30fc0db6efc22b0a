#include "templates/expr_tree.h"

#include <math.h>
#include <stdckdint.h>

static gint64 greatest_common_divisor(gint64 a, gint64 b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

static gboolean divide_integers(at_op op, gint64 a, gint64 b, gint64 *result) {
    if (b == 0 || (a == G_MININT64 && b == -1))
        return FALSE;
    gint64 ceiling = a / b + (a % b != 0 && (a < 0) == (b < 0));
    if (op == AT_OP_ROUND_UP)
        return !ckd_mul(result, ceiling, b);
    gboolean is_floored =
        (op == AT_OP_FLOOR_DIVIDE || op == AT_OP_MODULO) && a % b && (a < 0) != (b < 0);
    *result = op == AT_OP_CEIL_DIV                             ? ceiling
              : op == AT_OP_DIVIDE || op == AT_OP_FLOOR_DIVIDE ? a / b - is_floored
                                                               : a % b + is_floored * b;
    return TRUE;
}

static gboolean raise_integer(gint64 base, gint64 exponent, gint64 *result) {
    *result = 1;
    exponent = exponent < 64 ? exponent : 64 + exponent % 2; /* only 0, 1 and -1 get that far */
    for (gint64 i = 0; i < exponent; i++)
        if (ckd_mul(result, *result, base))
            return FALSE;
    return TRUE;
}

static gboolean apply_to_integers(at_op op, gint64 a, gint64 b, gint64 *result) {
    switch (op) {
    case AT_OP_ADD: return !ckd_add(result, a, b);
    case AT_OP_SUBTRACT: return !ckd_sub(result, a, b);
    case AT_OP_MULTIPLY: return !ckd_mul(result, a, b);
    case AT_OP_POWER: return raise_integer(a, b, result);
    case AT_OP_SHIFT_LEFT: return b >= 0 && b < 63 && !ckd_mul(result, a, (gint64)1 << b);
    case AT_OP_SHIFT_RIGHT: *result = a >> CLAMP(b, 0, 63); return b >= 0;
    case AT_OP_GCD: *result = greatest_common_divisor(MAX(a, 0), MAX(b, 0)); return MIN(a, b) >= 0;
    case AT_OP_BIT_OR: *result = a | b; return TRUE;
    case AT_OP_BIT_XOR: *result = a ^ b; return TRUE;
    case AT_OP_BIT_AND: *result = a & b; return TRUE;
    case AT_OP_MIN: *result = MIN(a, b); return TRUE;
    case AT_OP_MAX: *result = MAX(a, b); return TRUE;
    default: return divide_integers(op, a, b, result);
    }
}

static double modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double apply_to_reals(at_op op, double a, double b) {
    switch (op) {
    case AT_OP_ADD: return a + b;
    case AT_OP_SUBTRACT: return a - b;
    case AT_OP_MULTIPLY: return a * b;
    case AT_OP_DIVIDE:
    case AT_OP_TRUE_DIVIDE: return a / b;
    case AT_OP_FLOOR_DIVIDE: return round((a - modulo(a, b)) / b);
    case AT_OP_MODULO: return modulo(a, b);
    case AT_OP_REMAINDER: return fmod(a, b);
    case AT_OP_POWER: return pow(a, b);
    case AT_OP_MIN: return fmin(a, b);
    case AT_OP_MAX: return fmax(a, b);
    case AT_OP_CEIL_DIV: return ceil(a / b);
    case AT_OP_ROUND_UP: return ceil(a / b) * b;
    default: return NAN;
    }
}

/* Stands for overflow and the like. Values are passed whole, so that they stay in registers. */
static const at_value no_value = {.kind = AT_VALUE_WORD, .word = NULL};

static gboolean is_missing(at_value value) {
    return value.kind == AT_VALUE_WORD && !value.word;
}

static gboolean holds(at_op op, int order) {
    switch (op) {
    case AT_OP_EQUAL: return order == 0;
    case AT_OP_UNEQUAL: return order != 0;
    case AT_OP_LESS: return order < 0;
    case AT_OP_AT_MOST: return order <= 0;
    case AT_OP_GREATER: return order > 0;
    default: return order >= 0;
    }
}

static at_value apply(at_op op, at_value a, at_value b) {
    gboolean compares = op >= AT_OP_EQUAL && op <= AT_OP_AT_LEAST;
    if (a.kind == AT_VALUE_WORD || b.kind == AT_VALUE_WORD)
        return (op == AT_OP_EQUAL || op == AT_OP_UNEQUAL) && !is_missing(a) && !is_missing(b)
                   ? at_integer(holds(op, !at_value_equal(a, b)))
                   : no_value;
    if (compares)
        return at_integer(holds(op, at_value_compare(a, b)));
    gint64 integer = 0;
    if (a.kind == AT_VALUE_INTEGER && b.kind == AT_VALUE_INTEGER && op != AT_OP_TRUE_DIVIDE &&
        (op != AT_OP_POWER || b.integer >= 0))
        return apply_to_integers(op, a.integer, b.integer, &integer) ? at_integer(integer)
                                                                     : no_value;
    double real = apply_to_reals(op, at_value_number(a), at_value_number(b));
    if (op == AT_OP_CEIL_DIV && fabs(real) < 0x1p63)
        return at_integer((gint64)real);
    return isfinite(real) ? at_real(real) : no_value;
}

static at_value eval_operator(const at_node *nodes, const at_node *node, const at_value *slots);

static inline at_value eval(const at_node *nodes, int index, const at_value *slots) {
    const at_node *node = &nodes[index];
    if (node->op == AT_OP_CONSTANT || node->op == AT_OP_SLOT)
        return node->op == AT_OP_SLOT ? slots[node->operands[0]] : node->constant;
    return eval_operator(nodes, node, slots);
}

static at_value eval_operator(const at_node *nodes, const at_node *node, const at_value *slots) {
    at_value a = eval(nodes, node->operands[0], slots);
    if (node->op > AT_OP_AND)
        return apply(node->op, a, eval(nodes, node->operands[1], slots));
    if (is_missing(a))
        return a;
    if (node->op == AT_OP_CHOOSE)
        return eval(nodes, node->operands[at_value_is_true(a) ? 1 : 2], slots);
    if (at_value_is_true(a) != (node->op == AT_OP_OR || node->op == AT_OP_EITHER))
        a = eval(nodes, node->operands[1], slots);
    return is_missing(a) || node->op < AT_OP_OR ? a : at_integer(at_value_is_true(a));
}

gboolean at_node_eval(const GArray *nodes, int index, const at_value *slots, at_value *result) {
    *result = eval(&g_array_index(nodes, at_node, 0), index, slots);
    return !is_missing(*result);
}

gboolean at_expr_eval(const at_expr *expr, const at_value *slots, at_value *result) {
    return at_node_eval(expr->nodes, expr->root, slots, result);
}
