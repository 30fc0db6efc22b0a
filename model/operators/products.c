#include "model/operator.h"
#include "model/operators/sliding.h"
#include "model/window.h"

/* Zeros that a Pad put around the rows and columns become the convolution's own. */
static at_tensor without_padding(at_tensor x, at_slide *slides) {
    const at_step *maker = at_tensor_maker(&x, AT_STEP_RESAMPLE);
    const at_padding *p = maker ? maker->window->padding : NULL;
    if (!p || p->before[0] || p->after[0] || p->before[1] || p->after[1])
        return x;
    for (int axis = 2; axis < x.rank; axis++) {
        slides[axis - 2].before += p->before[axis];
        slides[axis - 2].after += p->after[axis];
    }
    return p->inner;
}

static at_tensor convolve(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 3), w = at_known_input(node, 1, "weights");
    gint64 groups = at_whole_attribute(node, "group", 1);
    if (x.rank > 4)
        at_unsupported(g, "more than two spatial axes");
    if (w.rank != x.rank || groups < 1 || groups > x.extents[1] ||
        w.extents[1] * groups != x.extents[1])
        at_malformed(g, "its weights %s do not fit its input %s and its group",
                     at_extents_text(g, &w), at_extents_text(g, &x));
    at_attribute(node, "kernel_shape"); /* the weights have it too */
    at_slide slides[1 + AT_MAX_AXES] = {{1, 1, 1, 0, 0, 1}};
    at_read_slides(node, &x, w.extents + 2, FALSE, slides + 1);
    x = at_arranged(g, without_padding(x, slides + 1), at_channels_last(x.rank));
    const at_slide *rows = slides + x.rank - 3, *columns = rows + 1;
    at_tensor shape = x;
    shape.extents[1] = w.extents[0];
    for (int axis = 2; axis < x.rank; axis++)
        shape.extents[axis] = slides[axis - 1].outputs;
    const char *text = at_graph_text(
        g,
        "n=%d,h=%d,w=%d,ci=%d,co=%d,kh=%d,kw=%d,stride=%d:%d,dilation=%d:%d,groups=%d,"
        "pad=%.0f:%.0f:%.0f:%.0f",
        (int)x.extents[0], x.rank == 4 ? (int)x.extents[2] : 1, (int)x.extents[x.rank - 1],
        (int)x.extents[1], (int)w.extents[0], (int)rows->taps, (int)columns->taps,
        (int)rows->stride, (int)columns->stride, (int)rows->dilation, (int)columns->dilation,
        (int)groups, (double)rows->before, (double)columns->before, (double)rows->after,
        (double)columns->after);
    at_tensor y = at_layer_add(g, "conv2d", text, x, w,
                               at_tensor_new(g, AT_F32, &shape, at_channels_last(x.rank)));
    return at_has_input(node, 2)
               ? at_compute_pair(g, "add", y, at_along(node, at_input(node, 2, 1), &y, 1))
               : y;
}

static at_tensor leading_axes(at_tensor t) {
    t.rank -= 2;
    return t;
}

static at_tensor as_matrices(at_tensor batch, gint64 rows, gint64 columns) {
    batch.extents[batch.rank++] = rows;
    batch.extents[batch.rank++] = columns;
    return batch;
}

/* `a` is [...][m][k], and `b` is [...][n][k]. */
static at_tensor multiply(at_graph *g, at_tensor a, at_tensor b) {
    gint64 m = a.extents[a.rank - 2], k = a.extents[a.rank - 1], n = b.extents[b.rank - 2];
    if (b.extents[b.rank - 1] != k)
        at_malformed(g, "its factors have the depths %d and %d", (int)k,
                     (int)b.extents[b.rank - 1]);
    at_tensor of_a = leading_axes(a), of_b = leading_axes(b);
    at_tensor batch = at_common_shape(g, &of_a, &of_b), shape = as_matrices(batch, m, n);
    at_tensor y = at_tensor_new(g, AT_F32, &shape, at_given_order);
    int count = (int)at_tensor_count(&batch);
    shape = as_matrices(batch, m, k);
    a = at_arranged(g, at_broadcast(g, a, &shape), at_given_order);
    if (at_is_constant(&b) && at_tensor_count(&of_b) == 1)
        return at_layer_add(g, "dense",
                            at_graph_text(g, "m=%d,n=%d,k=%d", count * (int)m, (int)n, (int)k), a,
                            at_reshaped(g, b, as_matrices((at_tensor){0}, n, k)), y);
    shape = as_matrices(batch, n, k);
    return at_layer_add(g, "batch_matmul",
                        at_graph_text(g, "b=%d,m=%d,n=%d,k=%d", count, (int)m, (int)n, (int)k), a,
                        at_arranged(g, at_broadcast(g, b, &shape), at_given_order), y);
}

static at_tensor matmul(at_node *node) {
    at_tensor a = at_input(node, 0, 1), b = at_input(node, 1, 1);
    at_tensor y = multiply(node->graph, a.rank > 1 ? a : at_with_axis(node->graph, a, 0),
                           b.rank > 1 ? at_swapped(b, b.rank - 2, b.rank - 1)
                                      : at_with_axis(node->graph, b, 0));
    y = a.rank > 1 ? y : at_without_axis(y, y.rank - 2);
    return b.rank > 1 ? y : at_without_axis(y, y.rank - 1);
}

static at_tensor scaled(at_node *node, at_tensor t, const char *attribute) {
    double factor = at_real_attribute(node, attribute, 1);
    return factor == 1 ? t : at_compute_pair(node->graph, "multiply", t, at_float(node, factor));
}

static at_tensor gemm(at_node *node) {
    at_tensor a = at_input(node, 0, 2), b = at_input(node, 1, 2);
    if (a.rank > 2 || b.rank > 2)
        at_malformed(node->graph, "its factors must be matrices");
    at_tensor y =
        multiply(node->graph, at_whole_attribute(node, "transA", 0) ? at_swapped(a, 0, 1) : a,
                 at_whole_attribute(node, "transB", 0) ? b : at_swapped(b, 0, 1));
    y = scaled(node, y, "alpha");
    return at_real_attribute(node, "beta", 1) != 0 && at_has_input(node, 2)
               ? at_compute_pair(node->graph, "add", y, scaled(node, at_input(node, 2, 0), "beta"))
               : y;
}

const at_operator at_product_operators[] = {
    {"Conv", 1, convolve},
    {"Gemm", 7, gemm},
    {"MatMul", 1, matmul},
    {0},
};
