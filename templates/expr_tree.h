/* What the expression parser hands to the evaluator. */
#pragma once

#include "templates/expr.h"

/* Leaves, then what may skip an operand, then comparisons, then arithmetic. */
typedef enum {
    AT_OP_CONSTANT,
    AT_OP_SLOT,
    AT_OP_CHOOSE,
    AT_OP_EITHER, /* these two give an operand, as in Python */
    AT_OP_BOTH,
    AT_OP_OR,
    AT_OP_AND,
    AT_OP_EQUAL,
    AT_OP_UNEQUAL,
    AT_OP_LESS,
    AT_OP_AT_MOST,
    AT_OP_GREATER,
    AT_OP_AT_LEAST,
    AT_OP_BIT_OR,
    AT_OP_BIT_XOR,
    AT_OP_BIT_AND,
    AT_OP_SHIFT_LEFT,
    AT_OP_SHIFT_RIGHT,
    AT_OP_ADD,
    AT_OP_SUBTRACT,
    AT_OP_MULTIPLY,
    AT_OP_DIVIDE,
    AT_OP_REMAINDER,
    AT_OP_TRUE_DIVIDE,
    AT_OP_FLOOR_DIVIDE,
    AT_OP_MODULO, /* has the divisor's sign */
    AT_OP_MIN,
    AT_OP_MAX,
    AT_OP_CEIL_DIV,
    AT_OP_ROUND_UP,
    AT_OP_GCD,
    AT_OP_POWER,
} at_op;

typedef struct {
    at_op op;
    int operands[3]; /* indices of earlier nodes; for AT_OP_SLOT, the slot */
    int size;        /* of the subtree, which bounds the work and the depth of evaluating it */
    at_value constant;
} at_node;

struct at_expr {
    GArray *nodes;
    int root;
    at_knob_set knobs;
};

gboolean at_node_eval(const GArray *nodes, int index, const at_value *slots, at_value *result);
