/* Constants, and operators that only change how a tensor is viewed. */
#include "model/operator.h"

static at_tensor identity(at_node *node) {
    return at_input(node, 0, 0);
}

static at_tensor dropout(at_node *node) {
    at_numbers trains = at_numbers_of(node, "training_mode", 2);
    at_attribute(node, "ratio");
    at_attribute(node, "seed");
    if (trains.count && *trains.wholes)
        at_unsupported(node->graph, "training");
    return identity(node);
}

static at_tensor constant_list(at_node *node, at_type type, size_t count, const void *values) {
    at_tensor list = at_shape_of_list((gint64)count);
    return at_tensor_constant(node->graph, type, &list, count ? values : "");
}

static at_tensor constant(at_node *node) {
    const Onnx__Attribute *a = at_attribute(node, "value");
    if (a && a->tensor)
        return at_onnx_tensor(node->file, node->graph, a->tensor);
    if ((a = at_attribute(node, "value_float")))
        return at_float(node, a->real);
    if ((a = at_attribute(node, "value_int")))
        return at_tensor_constant(node->graph, AT_I64, &(at_tensor){0}, &a->integer);
    if ((a = at_attribute(node, "value_floats")))
        return constant_list(node, AT_F32, a->n_reals, a->reals);
    if ((a = at_attribute(node, "value_ints")))
        return constant_list(node, AT_I64, a->n_integers, a->integers);
    at_unsupported(node->graph, "no dense numbers");
}

static at_tensor shape_input(const at_node *node, int index) {
    at_input(node, index, 0);
    at_numbers list = at_numbers_of(node, "shape", index);
    if (list.count > AT_MAX_AXES)
        at_unsupported(node->graph, "more than %d axes", AT_MAX_AXES);
    at_tensor shape = {.rank = list.count};
    memcpy(shape.extents, list.wholes, list.count * sizeof *list.wholes);
    return shape;
}

static at_tensor constant_of_shape(at_node *node) {
    at_tensor shape = shape_input(node, 0);
    at_tensor value = at_attribute(node, "value") ? constant(node) : at_float(node, 0);
    return at_broadcast(node->graph, at_reshaped(node->graph, value, (at_tensor){0}), &shape);
}

static at_tensor shape_of(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    gint64 start = at_whole_attribute(node, "start", 0),
           end = at_whole_attribute(node, "end", x.rank);
    start = CLAMP(start < 0 ? start + x.rank : start, 0, x.rank);
    end = CLAMP(end < 0 ? end + x.rank : end, start, x.rank);
    gint64 *extents =
        memcpy(at_graph_allocate(node->graph, 1, sizeof x.extents), x.extents, sizeof x.extents);
    return constant_list(node, AT_I64, end - start, extents + start);
}

static at_tensor reshape(at_node *node) {
    at_tensor x = at_input(node, 0, 0), shape = shape_input(node, 1);
    gboolean copies_zeros = !at_whole_attribute(node, "allowzero", 0);
    gint64 *open = NULL;
    double known = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        gint64 *extent = &shape.extents[axis];
        *extent = !*extent && copies_zeros && axis < x.rank ? x.extents[axis] : *extent;
        open = *extent == -1 ? extent : open;
        known *= (double)ABS(*extent);
    }
    if (open && known > 0)
        *open = (gint64)((double)at_tensor_count(&x) / known);
    return at_reshaped(node->graph, x, shape);
}

static at_tensor flatten(at_node *node) {
    at_tensor x = at_input(node, 0, 0), shape = {.rank = 2, {1, 1}};
    gint64 given = at_whole_attribute(node, "axis", 1);
    int first = given == x.rank ? x.rank : at_axis(node, given, x.rank);
    for (int axis = 0; axis < x.rank; axis++)
        shape.extents[axis >= first] *= x.extents[axis];
    return at_reshaped(node->graph, x, shape);
}

static guint as_bits(at_numbers axes) {
    guint bits = 0;
    for (int i = 0; i < axes.count; i++)
        bits |= 1U << axes.wholes[i];
    return bits;
}

static at_tensor squeeze(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    gboolean takes_all = !at_numbers_of(node, "axes", 1).count;
    guint axes = as_bits(at_axes_of(node, "axes", 1, x.rank));
    for (int axis = x.rank; axis-- > 0;)
        if (x.extents[axis] == 1 && (takes_all || axes >> axis & 1))
            x = at_without_axis(x, axis);
        else if (!takes_all && axes >> axis & 1)
            at_malformed(node->graph, "its axis %d has %d elements", axis, (int)x.extents[axis]);
    return x;
}

static at_tensor unsqueeze(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    int rank = x.rank + at_numbers_of(node, "axes", 1).count;
    if (rank > AT_MAX_AXES)
        at_unsupported(node->graph, "more than %d axes", AT_MAX_AXES);
    guint axes = rank > x.rank ? as_bits(at_axes_of(node, "axes", 1, rank)) : 0;
    for (int axis = 0; axis < rank; axis++)
        x = axes >> axis & 1 ? at_with_axis(node->graph, x, axis) : x;
    return x;
}

static at_tensor transpose(at_node *node) {
    at_tensor x = at_input(node, 0, 0);
    at_counted_numbers(node, "perm", -1, x.rank, 0);
    at_numbers axes = at_axes_of(node, "perm", -1, x.rank);
    at_order order = at_given_order;
    for (int i = 0; i < x.rank; i++)
        order.axes[i] = at_attribute(node, "perm") ? (int)axes.wholes[i] : x.rank - 1 - i;
    return at_transposed(x, order);
}

static at_tensor expand(at_node *node) {
    at_tensor x = at_input(node, 0, 0), shape = shape_input(node, 1);
    at_tensor both = at_common_shape(node->graph, &x, &shape);
    at_broadcast(node->graph, shape, &both); /* only to check it */
    return at_broadcast(node->graph, x, &both);
}

static at_tensor depth_to_space(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 4);
    gint64 size = at_whole_attribute(node, "blocksize", 0), *e = x.extents;
    gboolean is_crd = at_word_attribute(node, "mode", (const char *[]){"DCR", "CRD", NULL});
    if (x.rank != 4 || size < 1 || size > e[1] || e[1] % (size * size))
        at_malformed(g, "its blocksize does not fit its input %s", at_extents_text(g, &x));
    gint64 channels = e[1] / (size * size);
    at_tensor blocks = {
        .rank = 6, {e[0], is_crd ? channels : size, size, is_crd ? size : channels, e[2], e[3]}};
    blocks = at_transposed(at_reshaped(g, x, blocks), is_crd ? (at_order){{0, 1, 4, 2, 5, 3}}
                                                             : (at_order){{0, 3, 4, 1, 5, 2}});
    return at_reshaped(g, at_arranged(g, blocks, at_channels_last(6)),
                       (at_tensor){.rank = 4, {e[0], channels, e[2] * size, e[3] * size}});
}

const at_operator at_shape_operators[] = {
    {"Constant", 1, constant},
    {"ConstantOfShape", 9, constant_of_shape},
    {"DepthToSpace", 1, depth_to_space},
    {"Dropout", 7, dropout},
    {"Expand", 8, expand},
    {"Flatten", 1, flatten},
    {"Identity", 1, identity},
    {"Reshape", 5, reshape},
    {"Shape", 1, shape_of},
    {"Squeeze", 1, squeeze},
    {"Transpose", 1, transpose},
    {"Unsqueeze", 1, unsqueeze},
    {0},
};
