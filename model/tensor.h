/* Tensors as views. None of this moves a value, so a change of shape or layout is free until a step
 * needs its operand in a certain order. */
#pragma once

#include "model/graph.h"

/* Axes, from the outermost in memory. */
typedef struct {
    int axes[AT_MAX_AXES];
} at_order;

static const at_order at_given_order = {{0, 1, 2, 3, 4, 5, 6, 7}};

/* With axis 1 innermost. */
at_order at_channels_last(int rank);
at_order at_tensor_order(const at_tensor *t);

/* On a new temporary store, with the extents of `like`. */
at_tensor at_tensor_new(at_graph *graph, at_type type, const at_tensor *like, at_order order);

/* `values` must last as long as the graph. */
at_tensor at_tensor_constant(at_graph *graph, at_type type, const at_tensor *like,
                             const void *values);
at_tensor at_tensor_scalar(at_graph *graph, at_type type, double value);

static inline at_tensor at_shape_of_list(gint64 count) {
    return (at_tensor){.rank = 1, {count}};
}

static inline gboolean at_is_constant(const at_tensor *t) {
    return t->store->kind == AT_CONSTANT;
}

gint64 at_tensor_count(const at_tensor *t);

/* These count elements in the order of the tensor's own axes. The second needs known values. */
gint64 at_tensor_place(const at_tensor *t, gint64 index);
double at_tensor_get(const at_tensor *t, gint64 index);

/* Between known values of one type and number. */
void at_tensor_copy(const at_tensor *to, const at_tensor *from);

/* Whether its elements lie side by side in that order. */
gboolean at_tensor_lies_in(const at_tensor *t, at_order order);

gboolean at_same_extents(const at_tensor *a, const at_tensor *b);
gboolean at_same_layout(const at_tensor *a, const at_tensor *b);

/* The step whose output is just this view, or NULL. */
const at_step *at_tensor_maker(const at_tensor *t, at_step_kind kind);

/* The same view of a store that is laid out alike. */
at_tensor at_tensor_on(at_tensor t, at_store *store);

/* Axis i of the result is `order.axes[i]`. */
at_tensor at_transposed(at_tensor t, at_order order);
at_tensor at_swapped(at_tensor t, int a, int b);
at_tensor at_sliced(at_tensor t, int axis, gint64 first, gint64 count, gint64 step);
at_tensor at_with_axis(at_graph *graph, at_tensor t, int axis);
at_tensor at_without_axis(at_tensor t, int axis);

/* The extents that broadcasting gives the two. */
at_tensor at_common_shape(at_graph *graph, const at_tensor *a, const at_tensor *b);
at_tensor at_broadcast(at_graph *graph, at_tensor t, const at_tensor *like);

/* Sets the strides of `shape`, which has as many elements, so that it views them in their order.
 * FALSE if no strides can. */
gboolean at_tensor_review(const at_tensor *t, at_tensor *shape);

/* "[1, 3, 224, 224]" */
const char *at_extents_text(at_graph *graph, const at_tensor *t);
