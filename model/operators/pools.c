#include "model/operator.h"
#include "model/operators/sliding.h"
#include "model/window.h"

/* A mean's divisor is the product of those of its axes, so each axis can have its own. */
static at_taps taps_of(at_graph *g, const at_slide *s, gint64 extent, gboolean is_mean,
                       gboolean counts_padding) {
    at_taps taps = at_taps_new(g, s->outputs, s->taps, is_mean);
    for (gint64 output = 0; output < s->outputs; output++) {
        gint64 first = output * s->taps, counted = 0, inside = 0;
        for (gint64 tap = 0; tap < s->taps; tap++) {
            gint64 place = output * s->stride + tap * s->dilation - s->before;
            gboolean is_inside = place >= 0 && place < extent;
            taps.places[first + tap] = is_inside ? (gint32)place : -1;
            inside += is_inside;
            counted += counts_padding ? place < extent + s->after : is_inside;
        }
        if (!inside && !counts_padding)
            at_unsupported(g, "a window that lies all in the padding");
        for (gint64 tap = 0; is_mean && tap < s->taps; tap++)
            taps.weights[first + tap] = 1 / (float)MAX(counted, 1);
    }
    return taps;
}

static at_tensor pool(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 3);
    at_combining combining = node->kind->variant;
    gboolean is_mean = combining == AT_COMBINE_SUM;
    gboolean counts_padding = is_mean && at_whole_attribute(node, "count_include_pad", 0);
    at_attribute(node, "storage_order"); /* of the indices, which are not given */
    at_slide slides[AT_MAX_AXES];
    at_read_slides(node, &x, at_counted_numbers(node, "kernel_shape", -1, x.rank - 2, 0).wholes,
                   at_whole_attribute(node, "ceil_mode", 0) != 0, slides);
    at_taps taps[AT_MAX_AXES] = {0};
    for (int axis = 2; axis < x.rank; axis++)
        taps[axis] = taps_of(g, &slides[axis - 2], x.extents[axis], is_mean, counts_padding);
    const at_store *s = x.store;
    if (is_mean || !s->quantised || s->type != AT_F32 || !(s->scale > 0))
        return at_resample(g, x, taps, combining, at_tensor_scalar(g, s->type, 0), NULL);
    /* The largest float is that of the largest step. */
    at_tensor steps = at_resample(g, at_tensor_on(x, s->quantised), taps, combining,
                                  at_tensor_scalar(g, AT_I8, 0), NULL);
    return at_dequantised(g, steps, s->scale, s->zero);
}

static at_tensor global_pool(at_node *node) {
    enum { SPATIAL_AXES = 0xFC };
    return at_reduce(node->graph, at_input(node, 0, 2), SPATIAL_AXES, node->kind->variant,
                     node->kind->variant == AT_COMBINE_SUM);
}

const at_operator at_pool_operators[] = {
    {"AveragePool", 1, pool, .variant = AT_COMBINE_SUM},
    {"GlobalAveragePool", 1, global_pool, .variant = AT_COMBINE_SUM},
    {"GlobalMaxPool", 1, global_pool, .variant = AT_COMBINE_MOST},
    {"MaxPool", 1, pool, .variant = AT_COMBINE_MOST},
    {0},
};
