#include "model/operator.h"

/* Its function takes `variant` inputs, then its parameters. */
static at_tensor apply(at_node *node) {
    const at_operator *row = node->kind;
    at_tensor operands[3];
    int count = 0;
    for (; count < row->variant; count++)
        operands[count] = at_input(node, count, 0);
    for (int i = 0; i < 2 && row->parameters[i].name; i++)
        operands[count++] = at_float(
            node, at_real_attribute(node, row->parameters[i].name, row->parameters[i].fallback));
    return at_compute(node->graph, row->function, count, operands);
}

/* With `variant`, their mean. */
static at_tensor combine_all(at_node *node) {
    at_tensor result = at_input(node, 0, 0);
    for (int i = 1; i < node->input_count; i++)
        result = at_compute_pair(node->graph, node->kind->function, result, at_input(node, i, 0));
    return node->kind->variant
               ? at_compute_pair(node->graph, "divide", result, at_float(node, node->input_count))
               : result;
}

static at_tensor relu(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    return at_compute_pair(node->graph, "most", x, at_tensor_scalar(node->graph, x.store->type, 0));
}

static at_tensor clip(at_node *node) {
    static const char *const functions[] = {"most", "least"}, *const attributes[] = {"min", "max"};
    at_tensor x = at_input(node, 0, 0);
    for (int i = 0; i < 2; i++)
        if (at_has_input(node, i + 1))
            x = at_compute_pair(node->graph, functions[i], x, at_input(node, i + 1, 0));
        else if (at_attribute(node, attributes[i]))
            x = at_compute_pair(node->graph, functions[i], x,
                                at_float(node, at_real_attribute(node, attributes[i], 0)));
    return x;
}

static at_tensor power(at_node *node) {
    at_tensor x = at_input(node, 0, 0), y = at_input(node, 1, 0);
    gboolean squares = at_is_constant(&y) && y.rank <= x.rank && at_tensor_count(&y) == 1 &&
                       at_tensor_get(&y, 0) == 2;
    if (x.store->type == AT_F32)
        y = at_converted(node->graph, y, AT_F32);
    return at_compute_pair(node->graph, squares ? "multiply" : "power", x, squares ? x : y);
}

static at_tensor gelu(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    int is_rough = at_word_attribute(node, "approximate", (const char *[]){"none", "tanh", NULL});
    return at_map(node->graph, is_rough ? "gelu_by_tanh" : "gelu", 1, &x);
}

static at_tensor cast(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    gint64 to = at_whole_attribute(node, "to", 0);
    at_attribute(node, "saturate"); /* for floats of 8 bits alone */
    if (to != AT_ONNX_BOOL)
        return at_converted(node->graph, x, at_onnx_type(node->graph, to));
    return at_map(node->graph, "where", 3,
                  (const at_tensor[]){x, at_tensor_scalar(node->graph, AT_U8, 1),
                                      at_tensor_scalar(node->graph, AT_U8, 0)});
}

/* A factor and a term for each channel, which a layer can take in. */
static at_tensor batch_norm(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 2), of[4];
    enum { SCALE, SHIFT, MEAN, VARIANCE };
    at_attribute(node, "momentum");
    at_expect_attribute(node, "training_mode", 0);
    at_expect_attribute(node, "spatial", 1);
    if (node->output_count > 1)
        at_unsupported(g, "training");
    for (int i = 0; i < 4; i++)
        of[i] = at_along(node, at_input(node, i + 1, 1), &x, 1);
    at_tensor variance = at_compute_pair(g, "add", of[VARIANCE],
                                         at_float(node, at_real_attribute(node, "epsilon", 1e-5)));
    at_tensor factor =
        at_shared(at_compute_pair(g, "divide", of[SCALE], at_map(g, "square_root", 1, &variance)));
    at_tensor term =
        at_compute_pair(g, "subtract", of[SHIFT], at_compute_pair(g, "multiply", of[MEAN], factor));
    return at_compute_pair(g, "add", at_compute_pair(g, "multiply", x, factor), term);
}

const at_operator at_elementwise_operators[] = {
    {"Abs", 6, apply, "magnitude", 1},
    {"Add", 7, apply, "add", 2},
    {"BatchNormalization", 7, batch_norm},
    {"Cast", 6, cast},
    {"Ceil", 6, apply, "round_up", 1},
    {"Clip", 6, clip},
    {"Div", 7, apply, "divide", 2},
    {"Elu", 6, apply, "elu", 1, {{"alpha", 1}}},
    {"Equal", 7, apply, "equal", 2},
    {"Erf", 9, apply, "error_function", 1},
    {"Exp", 6, apply, "exponential", 1},
    {"Floor", 6, apply, "round_down", 1},
    {"Gelu", 20, gelu},
    {"HardSigmoid", 6, apply, "hard_sigmoid", 1, {{"alpha", 0.2}, {"beta", 0.5}}},
    {"HardSwish", 14, apply, "hard_swish", 1},
    {"LeakyRelu", 6, apply, "leaky", 1, {{"alpha", 0.01}}},
    {"Log", 6, apply, "logarithm", 1},
    {"Max", 6, combine_all, "most"},
    {"Mean", 6, combine_all, "add", TRUE},
    {"Min", 6, combine_all, "least"},
    {"Mish", 18, apply, "mish", 1},
    {"Mul", 7, apply, "multiply", 2},
    {"Neg", 6, apply, "negate", 1},
    {"PRelu", 7, apply, "leaky", 2},
    {"Pow", 7, power},
    {"Reciprocal", 6, apply, "reciprocal", 1},
    {"Relu", 6, relu},
    {"Selu", 6, apply, "selu", 1, {{"alpha", 1.67326324}, {"gamma", 1.05070099}}},
    {"Sigmoid", 6, apply, "sigmoid", 1},
    {"Softplus", 1, apply, "softplus", 1},
    {"Sqrt", 6, apply, "square_root", 1},
    {"Sub", 7, apply, "subtract", 2},
    {"Sum", 6, combine_all, "add"},
    {"Tanh", 6, apply, "hyperbolic_tangent", 1},
    {"Where", 9, apply, "where", 3},
    {0},
};
