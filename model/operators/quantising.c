/* Between floats and 8 bits. All that is quantised is int8 inside, so a uint8 has 128 taken off. */
#include "model/operator.h"

#include <math.h>

typedef struct {
    at_tensor scale, zero; /* floats that broadcast to the tensor */
    gboolean is_uniform;   /* they are constants, and one of each serves all */
} grid;

static grid read_grid(at_node *node, const at_tensor *x, at_type type) {
    at_graph *g = node->graph;
    at_tensor scale = at_input(node, 1, 0);
    at_tensor zero =
        at_has_input(node, 2) ? at_converted(g, node->inputs[2], AT_F32) : at_float(node, 0);
    gint64 given = at_whole_attribute(node, "axis", 1);
    gboolean is_single = at_tensor_count(&scale) == 1 && at_tensor_count(&zero) == 1;
    int axis = is_single ? 0 : at_axis(node, given, x->rank);
    at_expect_attribute(node, "block_size", 0);
    if (scale.store->type != AT_F32)
        at_unsupported(g, "scales that are not float32");
    if (type == AT_U8)
        zero = at_compute_pair(g, "add", zero, at_float(node, INT8_MIN));
    double size = at_is_constant(&scale) && is_single ? at_tensor_get(&scale, 0) : 0;
    return (grid){at_along(node, scale, x, axis), at_along(node, zero, x, axis),
                  size > 0 && isfinite(size) && at_is_constant(&zero) && !at_is_constant(x) &&
                      at_type_holds(AT_I8, at_tensor_get(&zero, 0))};
}

static at_tensor quantise(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 0);
    gint64 named = at_whole_attribute(node, "output_dtype", 0);
    at_type type = at_has_input(node, 2) ? node->inputs[2].store->type
                   : named               ? at_onnx_type(g, named)
                                         : AT_U8;
    at_attribute(node, "saturate"); /* for floats of 8 bits alone */
    if (x.store->type != AT_F32 || (type != AT_I8 && type != AT_U8))
        at_unsupported(g, "other than from float32 to 8 bits");
    grid to = read_grid(node, &x, type);
    at_tensor steps = to.is_uniform ? at_quantised(g, x, (float)at_tensor_get(&to.scale, 0),
                                                   (int)at_tensor_get(&to.zero, 0))
                                    : at_map(g, "quantise", 3, (at_tensor[]){x, to.scale, to.zero});
    return type == AT_U8 ? at_as_unsigned(g, steps) : steps;
}

static gboolean is_all_zero(const at_tensor *t) {
    for (gint64 i = 0; i < at_tensor_count(t); i++)
        if (at_tensor_get(t, i) != 0)
            return FALSE;
    return TRUE;
}

static at_store *laid_out_like(at_graph *g, at_tensor t, const at_tensor *like) {
    at_tensor copy = at_destination_for(g, t.store->type, like, at_tensor_order(like), TRUE);
    at_copy_into(g, copy, t);
    return copy.store;
}

static at_tensor dequantise(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 0);
    grid from = read_grid(node, &x, x.store->type);
    x = x.store->type == AT_U8 ? at_as_signed(g, x) : x;
    if (from.is_uniform && x.store->type == AT_I8)
        return at_dequantised(g, x, (float)at_tensor_get(&from.scale, 0),
                              (int)at_tensor_get(&from.zero, 0));
    at_tensor y = at_map(g, "dequantise", 3, (at_tensor[]){x, from.scale, from.zero});
    if (at_is_constant(&y) && x.store->type == AT_I8 && is_all_zero(&from.zero)) {
        y.store->quantised = laid_out_like(g, x, &y);
        y.store->scales = laid_out_like(g, from.scale, &y);
    }
    return y;
}

const at_operator at_quantising_operators[] = {
    {"DequantizeLinear", 10, dequantise}, {"QuantizeLinear", 10, quantise}, {0}};
