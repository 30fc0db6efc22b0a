#include "model/node.h"

#include <math.h>

enum { MOST_NUMBERS = 1 << 22 };
static const double most_whole = 0x1p40;

static gint64 as_whole(double value) {
    return (gint64)fmin(fmax(value, -most_whole), most_whole);
}

at_tensor at_input(const at_node *node, int index, int least_rank) {
    if (!at_has_input(node, index))
        at_malformed(node->graph, "it lacks its input %d", index + 1);
    if (node->inputs[index].rank < least_rank)
        at_malformed(node->graph, "its input %d has the extents %s, and needs %d axes or more",
                     index + 1, at_extents_text(node->graph, &node->inputs[index]), least_rank);
    return node->inputs[index];
}

at_tensor at_known_input(const at_node *node, int index, const char *what) {
    at_tensor t = at_input(node, index, 0);
    if (!t.store->values)
        at_unsupported(node->graph, "%s that only a run gives", what);
    if (!at_is_constant(&t)) {
        at_tensor list = at_shape_of_list(t.store->count);
        t.store = at_tensor_constant(node->graph, t.store->type, &list, t.store->values).store;
    }
    return t;
}

const Onnx__Attribute *at_attribute(const at_node *node, const char *name) {
    for (size_t i = 0; i < node->source->n_attributes; i++)
        if (strcmp(node->source->attributes[i]->name, name) == 0) {
            node->was_asked[i] = TRUE;
            return node->source->attributes[i];
        }
    return NULL;
}

gint64 at_whole_attribute(const at_node *node, const char *name, gint64 fallback) {
    const Onnx__Attribute *a = at_attribute(node, name);
    return a ? as_whole((double)a->integer) : fallback;
}

double at_real_attribute(const at_node *node, const char *name, double fallback) {
    const Onnx__Attribute *a = at_attribute(node, name);
    return !a ? fallback : a->has_integer && !a->has_real ? (double)a->integer : a->real;
}

int at_word_attribute(const at_node *node, const char *name, const char *const *words) {
    const Onnx__Attribute *a = at_attribute(node, name);
    for (int i = 0; words[i]; i++)
        if (!a || !*a->text || strcmp(a->text, words[i]) == 0)
            return i;
    at_unsupported(node->graph, "%s=%.40s", name, a ? a->text : "");
}

void at_expect_attribute(const at_node *node, const char *name, gint64 value) {
    if (at_whole_attribute(node, name, value) != value)
        at_unsupported(node->graph, "%s=%" G_GINT64_FORMAT, name,
                       at_whole_attribute(node, name, 0));
}

static at_numbers new_numbers(const at_node *node, const char *name, gint64 count) {
    if (count > MOST_NUMBERS)
        at_malformed(node->graph, "it has over %d %s", MOST_NUMBERS, name);
    return (at_numbers){(int)count, at_graph_allocate(node->graph, count, sizeof(gint64)),
                        at_graph_allocate(node->graph, count, sizeof(double))};
}

at_numbers at_numbers_of(const at_node *node, const char *name, int index) {
    const Onnx__Attribute *a = at_attribute(node, name);
    if (!a && (index < 0 || !at_has_input(node, index)))
        return (at_numbers){0};
    at_tensor t = a ? (at_tensor){0} : at_known_input(node, index, name);
    at_numbers list = new_numbers(node, name, a ? (gint64)a->n_integers : at_tensor_count(&t));
    for (int i = 0; i < list.count; i++) {
        list.reals[i] = a ? (double)a->integers[i] : at_tensor_get(&t, i);
        list.wholes[i] = as_whole(list.reals[i]);
    }
    return list;
}

at_numbers at_counted_numbers(const at_node *node, const char *name, int index, int count,
                              gint64 fallback) {
    at_numbers list = at_numbers_of(node, name, index);
    if (list.wholes && list.count != count)
        at_malformed(node->graph, "its %s has %d numbers, and needs %d", name, list.count, count);
    if (list.wholes)
        return list;
    list = new_numbers(node, name, count);
    for (int i = 0; i < count; i++)
        list.reals[i] = (double)(list.wholes[i] = fallback);
    return list;
}

at_numbers at_axes_of(const at_node *node, const char *name, int index, int rank) {
    at_numbers given = at_numbers_of(node, name, index);
    at_numbers axes = given.wholes ? given : new_numbers(node, name, rank);
    for (int i = 0, seen = 0; i < axes.count; seen |= 1 << axes.wholes[i++]) {
        axes.wholes[i] = given.wholes ? at_axis(node, given.wholes[i], rank) : i;
        if (seen >> axes.wholes[i] & 1)
            at_malformed(node->graph, "its %s has an axis twice", name);
    }
    return axes;
}

int at_axis(const at_node *node, gint64 axis, int rank) {
    if (axis < -rank || axis >= rank)
        at_malformed(node->graph, "it names the axis %" G_GINT64_FORMAT " of %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

at_tensor at_along(const at_node *node, at_tensor list, const at_tensor *like, int axis) {
    at_tensor shape = {.rank = like->rank};
    for (int i = 0; i < shape.rank; i++)
        shape.extents[i] = i == axis && at_tensor_count(&list) != 1 ? like->extents[i] : 1;
    return at_reshaped(node->graph, list, shape);
}
