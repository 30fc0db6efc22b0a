#include "model/window.h"

#include "model/map.h"

enum { MOST_TAPS = 1 << 24 };

at_taps at_taps_new(at_graph *graph, gint64 outputs, gint64 taps, gboolean has_weights) {
    if (outputs < 0 || (double)MAX(outputs, 1) * (double)taps > MOST_TAPS)
        at_malformed(graph,
                     "an axis would have %.0f outputs of %.0f taps; the limit is 2^24 in all",
                     (double)outputs, (double)taps);
    return (at_taps){outputs, taps, at_graph_allocate(graph, outputs * taps, sizeof(gint32)),
                     has_weights ? at_graph_allocate(graph, outputs * taps, sizeof(float)) : NULL};
}

static gint64 extent_between(const at_tensor *t, at_order order, int first, int end) {
    gint64 count = 1;
    for (int i = first; i < end; i++)
        count *= t->extents[order.axes[i]];
    return count;
}

static void check_operand(at_graph *graph, const at_tensor *t, gboolean needs_floats) {
    if (needs_floats && t->store->type != AT_F32)
        at_unsupported(graph, "on other values than float32");
    if (!at_tensor_count(t))
        at_unsupported(graph, "on an empty tensor");
}

static at_taps one_tap(at_graph *graph) {
    at_taps taps = at_taps_new(graph, 1, 1, TRUE);
    *taps.weights = 1;
    return taps;
}

/* Along the axes that lie from `first` to `end` in memory, which are one or two. */
static at_tensor resample_some(at_graph *graph, at_tensor t, at_order order, int first, int end,
                               const at_taps *taps, at_window how, at_tensor fill) {
    at_window *w = at_graph_allocate(graph, 1, sizeof *w);
    *w = how;
    w->outer = extent_between(&t, order, 0, first);
    w->inner = extent_between(&t, order, end, t.rank);
    at_tensor shape = t;
    at_step step = {AT_STEP_RESAMPLE, .operands = {t, fill}, AT_RESAMPLED_OPERANDS, .window = w};
    for (int i = 0; i < 2; i++) {
        int axis = first + i < end ? order.axes[first + i] : -1;
        w->extents[i] = axis < 0 ? 1 : t.extents[axis];
        w->taps[i] = axis < 0 ? one_tap(graph) : taps[axis];
        if (axis >= 0)
            shape.extents[axis] = taps[axis].outputs;
        at_tensor list = at_shape_of_list(w->taps[i].outputs * w->taps[i].taps);
        step.operands[AT_PLACES + i] = at_tensor_constant(graph, AT_I32, &list, w->taps[i].places);
        if (w->taps[0].weights)
            step.operands[AT_WEIGHTS_OF_TAPS + i] =
                at_tensor_constant(graph, AT_F32, &list, w->taps[i].weights);
    }
    check_operand(graph, &t, w->taps[0].weights != NULL);
    step.output = at_tensor_new(graph, t.store->type, &shape, order);
    at_graph_add(graph, &step);
    return step.output;
}

at_tensor at_resample(at_graph *graph, at_tensor t, const at_taps taps[AT_MAX_AXES],
                      at_combining combining, at_tensor fill, const at_padding *padding) {
    at_order order = at_tensor_order(&t);
    t = at_arranged(graph, t, order);
    int last = t.rank;
    while (last > 0 && !taps[order.axes[last - 1]].taps)
        last--;
    for (int first = 0, end; first < last; first = end) {
        end = first + 1;
        if (!taps[order.axes[first]].taps)
            continue;
        end += end < last && taps[order.axes[end]].taps;
        t = resample_some(graph, t, order, first, end, taps,
                          (at_window){combining, .padding = end == last ? padding : NULL}, fill);
    }
    return t;
}

at_tensor at_reduce(at_graph *graph, at_tensor t, guint axes, at_combining combining,
                    gboolean is_mean) {
    check_operand(graph, &t, TRUE);
    at_order order = at_tensor_order(&t);
    t = at_arranged(graph, t, order);
    for (int first = 0, end; first < t.rank; first = end + 1) {
        at_tensor shape = t;
        for (end = first; end < t.rank && axes >> order.axes[end] & 1; end++)
            shape.extents[order.axes[end]] = 1;
        gint64 length = extent_between(&t, order, first, end);
        if (length == 1)
            continue;
        at_window *w = at_graph_allocate(graph, 1, sizeof *w);
        *w = (at_window){combining,
                         extent_between(&t, order, 0, first),
                         {1, length},
                         extent_between(&t, order, end, t.rank),
                         .factor = is_mean ? 1 / (double)length : 1};
        at_step step = {AT_STEP_REDUCE,
                        .output = at_tensor_new(graph, AT_F32, &shape, order),
                        {t},
                        1,
                        .window = w};
        at_graph_add(graph, &step);
        t = step.output;
    }
    return t;
}
