#include "model/tensor.h"

at_order at_channels_last(int rank) {
    at_order order = at_given_order;
    for (int i = 1; i < rank; i++)
        order.axes[i] = i + 1 < rank ? i + 1 : 1;
    return order;
}

/* An axis of one element ties with the next one out, and goes inside it. */
static gboolean lies_outside(const at_tensor *t, int a, int b) {
    return ABS(t->strides[a]) > ABS(t->strides[b]) ||
           (ABS(t->strides[a]) == ABS(t->strides[b]) && t->extents[a] > t->extents[b]);
}

at_order at_tensor_order(const at_tensor *t) {
    at_order order = at_given_order;
    for (int axis = 1; axis < t->rank; axis++) {
        int i = axis;
        for (; i > 0 && lies_outside(t, axis, order.axes[i - 1]); i--)
            order.axes[i] = order.axes[i - 1];
        order.axes[i] = axis;
    }
    return order;
}

/* Empty axes aside, so that no product of extents can overflow later. */
static void check_size(at_graph *graph, const at_tensor *t) {
    double count = 1;
    for (int axis = 0; axis < t->rank; axis++)
        count *= t->extents[axis] < 0 ? 0x1p32 : (double)MAX(t->extents[axis], 1);
    if (count > G_MAXINT32)
        at_malformed(graph, "a tensor would have the extents %s; the limit is 2^31 elements",
                     at_extents_text(graph, t));
}

at_tensor at_tensor_new(at_graph *graph, at_type type, const at_tensor *like, at_order order) {
    check_size(graph, like);
    at_tensor t = *like;
    t.store = at_graph_allocate(graph, 1, sizeof *t.store);
    t.offset = 0;
    *t.store = (at_store){AT_TEMPORARY, type, at_tensor_count(&t)};
    gint64 stride = 1;
    for (int i = t.rank; i-- > 0; stride *= MAX(t.extents[order.axes[i]], 1))
        t.strides[order.axes[i]] = stride;
    return t;
}

at_tensor at_tensor_constant(at_graph *graph, at_type type, const at_tensor *like,
                             const void *values) {
    at_tensor t = at_tensor_new(graph, type, like, at_given_order);
    t.store->kind = AT_CONSTANT;
    t.store->values = values;
    return t;
}

at_tensor at_tensor_scalar(at_graph *graph, at_type type, double value) {
    void *values = at_graph_allocate(graph, 1, at_types[type].bytes);
    at_element_set(type, values, 0, value);
    return at_tensor_constant(graph, type, &(at_tensor){0}, values);
}

gint64 at_tensor_count(const at_tensor *t) {
    gint64 count = 1;
    for (int axis = 0; axis < t->rank; axis++)
        count *= t->extents[axis];
    return count;
}

gint64 at_tensor_place(const at_tensor *t, gint64 index) {
    gint64 place = t->offset;
    guint32 rest = (guint32)index;
    for (int axis = t->rank; axis-- > 0 && rest;)
        if (t->extents[axis] > 1) {
            place += rest % (guint32)t->extents[axis] * t->strides[axis];
            rest /= (guint32)t->extents[axis];
        }
    return place;
}

double at_tensor_get(const at_tensor *t, gint64 index) {
    return at_element_get(t->store->type, t->store->values, at_tensor_place(t, index));
}

void at_tensor_copy(const at_tensor *to, const at_tensor *from) {
    size_t size = at_types[to->store->type].bytes;
    gboolean is_whole =
        at_tensor_lies_in(to, at_given_order) && at_tensor_lies_in(from, at_given_order);
    for (gint64 i = 0, count = at_tensor_count(to), run = is_whole ? count : 1; i < count; i += run)
        memcpy((char *)to->store->values + at_tensor_place(to, i) * size,
               (const char *)from->store->values + at_tensor_place(from, i) * size, run * size);
}

gboolean at_tensor_lies_in(const at_tensor *t, at_order order) {
    gint64 stride = 1;
    for (int i = t->rank; i-- > 0; stride *= t->extents[order.axes[i]])
        if (t->extents[order.axes[i]] > 1 && t->strides[order.axes[i]] != stride)
            return FALSE;
    return TRUE;
}

gboolean at_same_extents(const at_tensor *a, const at_tensor *b) {
    return a->rank == b->rank && memcmp(a->extents, b->extents, a->rank * sizeof(gint64)) == 0;
}

gboolean at_same_layout(const at_tensor *a, const at_tensor *b) {
    gboolean is_same = at_same_extents(a, b);
    for (int axis = 0; is_same && axis < a->rank; axis++)
        is_same = a->extents[axis] <= 1 || a->strides[axis] == b->strides[axis];
    return is_same;
}

const at_step *at_tensor_maker(const at_tensor *t, at_step_kind kind) {
    const at_step *maker = t->store->maker;
    return maker && maker->kind == kind && at_same_layout(t, &maker->output) ? maker : NULL;
}

at_tensor at_tensor_on(at_tensor t, at_store *store) {
    t.store = store;
    return t;
}

at_tensor at_transposed(at_tensor t, at_order order) {
    at_tensor turned = t;
    for (int axis = 0; axis < t.rank; axis++) {
        turned.extents[axis] = t.extents[order.axes[axis]];
        turned.strides[axis] = t.strides[order.axes[axis]];
    }
    return turned;
}

at_tensor at_swapped(at_tensor t, int a, int b) {
    at_order order = at_given_order;
    order.axes[a] = b;
    order.axes[b] = a;
    return at_transposed(t, order);
}

at_tensor at_sliced(at_tensor t, int axis, gint64 first, gint64 count, gint64 step) {
    t.offset += count ? first * t.strides[axis] : 0;
    t.extents[axis] = count;
    t.strides[axis] *= count > 1 ? step : 1;
    return t;
}

at_tensor at_with_axis(at_graph *graph, at_tensor t, int axis) {
    if (t.rank == AT_MAX_AXES)
        at_unsupported(graph, "more than %d axes", AT_MAX_AXES);
    for (int i = t.rank++; i > axis; i--) {
        t.extents[i] = t.extents[i - 1];
        t.strides[i] = t.strides[i - 1];
    }
    t.extents[axis] = 1;
    t.strides[axis] = axis + 1 < t.rank ? t.strides[axis + 1] * t.extents[axis + 1] : 1;
    return t;
}

at_tensor at_without_axis(at_tensor t, int axis) {
    for (t.rank--; axis < t.rank; axis++) {
        t.extents[axis] = t.extents[axis + 1];
        t.strides[axis] = t.strides[axis + 1];
    }
    return t;
}

at_tensor at_common_shape(at_graph *graph, const at_tensor *a, const at_tensor *b) {
    at_tensor shape = a->rank >= b->rank ? *a : *b;
    const at_tensor *other = a->rank >= b->rank ? b : a;
    for (int axis = 0, lead = shape.rank - other->rank; axis < other->rank; axis++)
        if (shape.extents[lead + axis] == 1)
            shape.extents[lead + axis] = other->extents[axis];
    check_size(graph, &shape);
    return shape;
}

at_tensor at_broadcast(at_graph *graph, at_tensor t, const at_tensor *like) {
    check_size(graph, like);
    at_tensor wide = {t.store, t.offset, like->rank};
    gboolean fits = t.rank <= like->rank;
    for (int axis = 0; fits && axis < like->rank; axis++) {
        int own = axis - (like->rank - t.rank);
        gboolean is_there = own >= 0 && t.extents[own] == like->extents[axis];
        fits = own < 0 || is_there || t.extents[own] == 1;
        wide.extents[axis] = like->extents[axis];
        wide.strides[axis] = is_there ? t.strides[own] : 0;
    }
    if (!fits)
        at_malformed(graph, "the extents %s do not broadcast to %s", at_extents_text(graph, &t),
                     at_extents_text(graph, like));
    return wide;
}

/* From the innermost, each new axis takes its elements from a run of old ones that has one stride.
 */
gboolean at_tensor_review(const at_tensor *t, at_tensor *shape) {
    gint64 left = 1, stride = 1;
    int next = at_tensor_count(t) ? t->rank : 0;
    shape->store = t->store;
    shape->offset = t->offset;
    for (int axis = shape->rank; axis-- > 0;) {
        gint64 extent = MAX(shape->extents[axis], 1);
        while (left % extent && next > 0) {
            if (t->extents[--next] == 1)
                continue;
            if (left > 1 && t->strides[next] != stride * left)
                return FALSE;
            stride = left > 1 ? stride : t->strides[next];
            left *= t->extents[next];
        }
        shape->strides[axis] = stride;
        stride *= extent;
        left = MAX(left / extent, 1);
    }
    return TRUE;
}

const char *at_extents_text(at_graph *graph, const at_tensor *t) {
    const char *text = "";
    for (int axis = 0; axis < t->rank; axis++)
        text =
            at_graph_text(graph, "%s%s%" G_GINT64_FORMAT, text, axis ? ", " : "", t->extents[axis]);
    return at_graph_text(graph, "[%s]", text);
}
