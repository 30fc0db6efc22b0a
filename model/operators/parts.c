/* Operators that take tensors apart, or join them. */
#include "model/operator.h"
#include "model/window.h"

static at_tensor slice(at_node *node) {
    at_tensor x = at_input(node, 0, 1);
    at_numbers starts = at_numbers_of(node, "starts", 1),
               axes = at_axes_of(node, "axes", 3, x.rank);
    const gint64 *ends = at_counted_numbers(node, "ends", 2, starts.count, 0).wholes,
                 *steps = at_counted_numbers(node, "steps", 4, starts.count, 1).wholes;
    for (int i = 0; i < starts.count; i++) {
        if (i >= axes.count || !steps[i])
            at_malformed(node->graph, "it has more starts than axes, or a step of 0");
        gint64 extent = x.extents[axes.wholes[i]], backwards = steps[i] < 0;
        gint64 first = starts.wholes[i] + (starts.wholes[i] < 0 ? extent : 0),
               end = ends[i] + (ends[i] < 0 ? extent : 0);
        first = MIN(MAX(first, 0), extent - backwards);
        end = CLAMP(end, -backwards, extent - backwards);
        gint64 span = MAX(backwards ? first - end : end - first, 0), step = ABS(steps[i]);
        x = at_sliced(x, (int)axes.wholes[i], first, (span + step - 1) / step, steps[i]);
    }
    return x;
}

static at_tensor split(at_node *node) {
    at_tensor x = at_shared(at_input(node, 0, 1));
    int axis = at_axis(node, at_whole_attribute(node, "axis", 0), x.rank),
        count = node->output_count;
    at_expect_attribute(node, "num_outputs", count);
    gint64 extent = x.extents[axis], first = 0;
    gboolean is_even = !at_numbers_of(node, "split", 1).count;
    const gint64 *sizes = is_even ? NULL : at_counted_numbers(node, "split", 1, count, 0).wholes;
    for (int i = 0; i < count; first += node->outputs[i++].extents[axis]) {
        gint64 size = sizes ? sizes[i] : MIN((extent + count - 1) / count, extent - first);
        if (size < 0 || first + size > extent || (i + 1 == count && first + size < extent))
            at_malformed(node->graph, "its parts do not add up to %d", (int)extent);
        node->outputs[i] = at_sliced(x, axis, first, size, 1);
    }
    return *node->outputs;
}

static at_tensor joined(at_graph *g, int count, const at_tensor *parts, int axis) {
    at_tensor shape = *parts;
    at_order order = at_given_order;
    gboolean is_constant = TRUE;
    gint64 extent = 0, largest = 0;
    for (const at_tensor *part = parts; part < parts + count; part++) {
        shape.extents[axis] = part->extents[axis];
        if (!at_same_extents(part, &shape) || part->store->type != parts->store->type)
            at_malformed(g, "its inputs %s and %s do not fit together", at_extents_text(g, parts),
                         at_extents_text(g, part));
        extent += part->extents[axis];
        is_constant &= at_is_constant(part);
        if (!at_is_constant(part) && part->extents[axis] > largest) {
            largest = part->extents[axis];
            order = at_tensor_order(part);
        }
    }
    shape.extents[axis] = extent;
    at_tensor whole = at_destination_for(g, parts->store->type, &shape, order, is_constant);
    for (gint64 i = 0, first = 0; i < count; first += parts[i++].extents[axis])
        at_copy_into(g, at_sliced(whole, axis, first, parts[i].extents[axis], 1), parts[i]);
    return whole;
}

static at_tensor concat(at_node *node) {
    int axis = at_axis(node, at_whole_attribute(node, "axis", 1), at_input(node, 0, 1).rank);
    for (int i = 1; i < node->input_count; i++)
        at_input(node, i, 1);
    return joined(node->graph, node->input_count, node->inputs, axis);
}

static at_tensor gathered(at_graph *g, at_tensor x, int axis, at_numbers places) {
    if (places.count <= 1)
        return at_sliced(x, axis, places.count ? *places.wholes : 0, places.count, 1);
    if (at_is_constant(&x)) {
        at_tensor *parts = at_graph_allocate(g, places.count, sizeof *parts);
        for (int i = 0; i < places.count; i++)
            parts[i] = at_sliced(x, axis, places.wholes[i], 1, 1);
        return joined(g, places.count, parts, axis);
    }
    at_taps taps[AT_MAX_AXES] = {0};
    taps[axis] = at_taps_new(g, places.count, 1, FALSE);
    for (int i = 0; i < places.count; i++)
        taps[axis].places[i] = (gint32)places.wholes[i];
    return at_resample(g, x, taps, AT_COMBINE_MOST, at_tensor_scalar(g, x.store->type, 0), NULL);
}

static at_tensor gather(at_node *node) {
    at_tensor x = at_input(node, 0, 1), indices = at_input(node, 1, 0);
    int axis = at_axis(node, at_whole_attribute(node, "axis", 0), x.rank);
    at_numbers places = at_numbers_of(node, "indices", 1);
    for (gint64 *place = places.wholes; place < places.wholes + places.count; place++) {
        *place += *place < 0 ? x.extents[axis] : 0;
        if (*place < 0 || *place >= x.extents[axis])
            at_malformed(node->graph, "an index lies outside %s", at_extents_text(node->graph, &x));
    }
    at_tensor shape = at_without_axis(x, axis);
    for (int i = 0; i < indices.rank; i++) {
        shape = at_with_axis(node->graph, shape, axis + i);
        shape.extents[axis + i] = indices.extents[i];
    }
    return at_reshaped(node->graph, gathered(node->graph, x, axis, places), shape);
}

const at_operator at_part_operators[] = {
    {"Concat", 4, concat}, {"Gather", 1, gather}, {"Slice", 1, slice}, {"Split", 2, split}, {0},
};
