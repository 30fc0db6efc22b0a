#include "model/operator.h"
#include "model/window.h"

enum { MEAN, SUM, MOST };

static guint axes_from(int first, int rank) {
    return (1U << rank) - (1U << first);
}

static at_tensor reduce(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    gboolean keeps = at_whole_attribute(node, "keepdims", 1) != 0,
             may_do_nothing = at_whole_attribute(node, "noop_with_empty_axes", 0) != 0;
    at_numbers list = at_numbers_of(node, "axes", 1);
    guint axes = list.count || may_do_nothing ? 0 : axes_from(0, x.rank);
    for (int i = 0; i < list.count; i++)
        axes |= 1U << at_axis(node, list.wholes[i], x.rank);
    at_tensor y = at_reduce(node->graph, x, axes,
                            node->kind->variant == MOST ? AT_COMBINE_MOST : AT_COMBINE_SUM,
                            node->kind->variant == MEAN);
    for (int axis = x.rank; !keeps && axis-- > 0;)
        y = axes >> axis & 1 ? at_without_axis(y, axis) : y;
    return y;
}

/* With `variant`, its logarithm. Before opset 13, it takes all axes from its own on as one. */
static at_tensor softmax(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_shared(at_input(node, 0, 1));
    int axis = at_axis(node, at_whole_attribute(node, "axis", node->opset < 13 ? 1 : -1), x.rank);
    guint axes = node->opset < 13 ? axes_from(axis, x.rank) : 1U << axis;
    at_tensor lowered =
        at_compute_pair(g, "subtract", x, at_reduce(g, x, axes, AT_COMBINE_MOST, FALSE));
    at_tensor powers = at_shared(at_map(g, "exponential", 1, &lowered));
    at_tensor sum = at_reduce(g, powers, axes, AT_COMBINE_SUM, FALSE);
    return node->kind->variant
               ? at_compute_pair(g, "subtract", lowered, at_map(g, "logarithm", 1, &sum))
               : at_compute_pair(g, "divide", powers, sum);
}

/* The node's further outputs, if it has them, are the mean and the factor. */
static at_tensor normalised(at_node *node, at_tensor x, int first_axis) {
    at_graph *g = node->graph;
    guint axes = axes_from(first_axis, at_shared(x).rank);
    at_tensor mean = at_reduce(g, x, axes, AT_COMBINE_SUM, TRUE);
    at_tensor centred = at_compute_pair(g, "subtract", x, mean);
    at_tensor variance =
        at_reduce(g, at_compute_pair(g, "multiply", centred, centred), axes, AT_COMBINE_SUM, TRUE);
    variance = at_compute_pair(g, "add", variance,
                               at_float(node, at_real_attribute(node, "epsilon", 1e-5)));
    at_tensor deviation = at_map(g, "square_root", 1, &variance);
    at_tensor factor = at_shared(at_map(g, "reciprocal", 1, &deviation));
    for (int i = 1; i < MIN(node->output_count, 3); i++)
        node->outputs[i] = i == 1 ? mean : factor;
    return at_compute_pair(g, "multiply", centred, factor);
}

static at_tensor layer_norm(at_node *node) {
    at_tensor x = at_input(node, 0, 1);
    at_expect_attribute(node, "stash_type", 1);
    x = normalised(node, x, at_axis(node, at_whole_attribute(node, "axis", -1), x.rank));
    x = at_compute_pair(node->graph, "multiply", x, at_input(node, 1, 0));
    return at_has_input(node, 2) ? at_compute_pair(node->graph, "add", x, at_input(node, 2, 0)) : x;
}

static at_tensor instance_norm(at_node *node) {
    at_tensor x = normalised(node, at_input(node, 0, 3), 2);
    x = at_compute_pair(node->graph, "multiply", x, at_along(node, at_input(node, 1, 1), &x, 1));
    return at_compute_pair(node->graph, "add", x, at_along(node, at_input(node, 2, 1), &x, 1));
}

const at_operator at_reduction_operators[] = {
    {"InstanceNormalization", 6, instance_norm},
    {"LayerNormalization", 17, layer_norm},
    {"LogSoftmax", 1, softmax, .variant = TRUE},
    {"ReduceMax", 1, reduce, .variant = MOST},
    {"ReduceMean", 1, reduce, .variant = MEAN},
    {"ReduceSum", 1, reduce, .variant = SUM},
    {"Softmax", 1, softmax},
    {0},
};
