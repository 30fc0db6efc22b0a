#include "model/map.h"

#include "model/fold.h"

enum { LONGEST_FORMULA = 400, UNSIGNED_ZERO = 128 };

/* Floats are cheaper to make again from int8 than to store. */
static const at_step *absorbable(const at_tensor *t, int room) {
    const at_step *maker = at_tensor_maker(t, AT_STEP_MAP);
    gboolean is_cheap = t->store->quantised && t->store->type == AT_F32;
    return maker && (is_cheap || !t->store->is_shared) && maker->count <= room &&
                   strlen(maker->formula) < LONGEST_FORMULA
               ? maker
               : NULL;
}

static void add_map(at_graph *graph, at_tensor output, const char *function, int count,
                    const at_tensor *operands) {
    at_step step = {AT_STEP_MAP, .output = output};
    const char *list = "";
    for (int i = 0; i < count; i++) {
        at_tensor t = at_broadcast(graph, operands[i], &output);
        const at_step *maker = absorbable(&t, AT_MAX_OPERANDS - step.count - (count - 1 - i));
        for (int j = 0; j < (maker ? maker->count : 1); j++)
            step.operands[step.count++] = maker ? maker->operands[j] : t;
        list = at_graph_text(graph, "%s%s%s", list, i ? ", " : "", maker ? maker->formula : "$");
    }
    const char *type = at_types[output.store->type].c_name;
    step.formula = function ? at_graph_text(graph, "@%s(%s)", function, list)
                   : operands->store->type == output.store->type
                       ? list
                       : at_graph_text(graph, "(%s)%s", type, list);
    at_graph_add(graph, &step);
}

at_tensor at_destination_for(at_graph *graph, at_type type, const at_tensor *like, at_order order,
                             gboolean is_constant) {
    at_tensor t = at_tensor_new(graph, type, like, order);
    if (is_constant) {
        t.store->kind = AT_CONSTANT;
        t.store->values = at_graph_allocate(graph, t.store->count, at_types[type].bytes);
    }
    return t;
}

at_order at_order_among(int count, const at_tensor *operands, const at_tensor *shape) {
    for (const at_tensor *t = operands; t < operands + count; t++)
        if (!at_is_constant(t) && at_same_extents(t, shape))
            return at_tensor_order(t);
    return at_given_order;
}

at_tensor at_map(at_graph *graph, const char *function, int count, const at_tensor *operands) {
    at_tensor shape = *operands;
    gboolean folds = at_folds(function), is_float = TRUE;
    for (const at_tensor *t = operands; t < operands + count; t++) {
        shape = at_common_shape(graph, &shape, t);
        folds &= at_is_constant(t);
        is_float &= t->store->type == AT_F32 || (t == operands && !strcmp(function, "dequantise"));
    }
    if (!folds && at_only_folds(function))
        at_unsupported(graph, "on values that are not constant");
    if (!folds && !is_float)
        at_unsupported(graph, "on other values than float32");
    at_type type = strcmp(function, "quantise") == 0 ? AT_I8
                   : strcmp(function, "equal") == 0  ? AT_U8
                   : strcmp(function, "power") == 0  ? operands->store->type
                                                     : operands[count - 1].store->type;
    at_tensor output =
        at_destination_for(graph, type, &shape, at_order_among(count, operands, &shape), folds);
    (folds ? at_fold : add_map)(graph, output, function, count, operands);
    return output;
}

void at_copy_into(at_graph *graph, at_tensor to, at_tensor from) {
    (at_is_constant(&to) ? at_fold : add_map)(graph, to, NULL, 1, &from);
}

static at_tensor copy_of(at_graph *graph, at_tensor t, at_type type, at_order order) {
    at_tensor copy = at_destination_for(graph, type, &t, order, at_is_constant(&t));
    at_copy_into(graph, copy, t);
    return copy;
}

at_tensor at_converted(at_graph *graph, at_tensor t, at_type type) {
    return t.store->type == type ? t : copy_of(graph, t, type, at_tensor_order(&t));
}

/* Alone on its store, so that another store can have the same places. */
static at_tensor filling_store(at_graph *graph, at_tensor t) {
    return at_tensor_count(&t) == t.store->count && at_tensor_lies_in(&t, at_tensor_order(&t))
               ? t
               : copy_of(graph, t, t.store->type, at_tensor_order(&t));
}

at_tensor at_dequantised(at_graph *graph, at_tensor steps, float scale, int zero) {
    const at_tensor operands[] = {at_shared(filling_store(graph, steps)),
                                  at_tensor_scalar(graph, AT_F32, scale),
                                  at_tensor_scalar(graph, AT_F32, zero)};
    at_tensor t = at_tensor_new(graph, AT_F32, &steps, at_tensor_order(operands));
    add_map(graph, t, "dequantise", 3, operands);
    t.store->quantised = operands->store;
    t.store->scale = scale;
    t.store->zero = zero;
    return t;
}

at_tensor at_arranged(at_graph *graph, at_tensor t, at_order order) {
    const at_store *s = t.store;
    if (at_tensor_lies_in(&t, order))
        return t;
    if (s->quantised && s->type == AT_F32 && !at_is_constant(&t))
        return at_dequantised(graph, copy_of(graph, at_tensor_on(t, s->quantised), AT_I8, order),
                              s->scale, s->zero);
    return copy_of(graph, t, s->type, order);
}

at_tensor at_reshaped(at_graph *graph, at_tensor t, at_tensor shape) {
    at_tensor checked = at_tensor_new(graph, t.store->type, &shape, at_given_order);
    if (at_tensor_count(&checked) != at_tensor_count(&t))
        at_malformed(graph, "the extents %s cannot become %s", at_extents_text(graph, &t),
                     at_extents_text(graph, &shape));
    if (!at_tensor_review(&t, &shape)) {
        t = at_arranged(graph, t, at_given_order);
        at_tensor_review(&t, &shape);
    }
    return shape;
}

static at_tensor shifted(at_graph *graph, at_tensor t, at_type type, int by) {
    const at_tensor operands[] = {at_converted(graph, t, AT_F32),
                                  at_tensor_scalar(graph, AT_F32, by)};
    return at_converted(graph, at_map(graph, "add", 2, operands), type);
}

at_tensor at_as_unsigned(at_graph *graph, at_tensor steps) {
    steps = at_shared(filling_store(graph, steps));
    at_tensor t = shifted(graph, steps, AT_U8, UNSIGNED_ZERO);
    t.store->quantised = at_same_layout(&t, &steps) ? steps.store : NULL;
    return t;
}

at_tensor at_as_signed(at_graph *graph, at_tensor t) {
    return t.store->quantised ? at_tensor_on(t, t.store->quantised)
                              : shifted(graph, t, AT_I8, -UNSIGNED_ZERO);
}
