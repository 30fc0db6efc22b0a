#include "model/layer.h"

#include "model/map.h"

#include <math.h>

enum { MOST_QUANTISED_DEPTH = 1 << 16, OTHER_SCALES = 3 };

/* With room left for the sum of the products. */
static const double most_bias = 0x1p24;

static gint64 channels_of(const at_layer *layer) {
    return layer->weights.extents[0];
}

static gint64 depth_of(const at_layer *layer) {
    return at_tensor_count(&layer->weights) / channels_of(layer);
}

static at_tensor add_step(at_graph *graph, at_step step, const at_layer *layer) {
    step.layer = at_graph_allocate(graph, 1, sizeof *layer);
    *step.layer = *layer;
    at_graph_add(graph, &step);
    return step.output;
}

at_tensor at_layer_add(at_graph *graph, const char *task, const char *shape, at_tensor input,
                       at_tensor second, at_tensor output) {
    gboolean is_batch = strcmp(task, "batch_matmul") == 0;
    if (input.store->type != AT_F32 || second.store->type != AT_F32)
        at_unsupported(graph, "on other values than float32");
    if (!at_tensor_count(&input) || !at_tensor_count(&second))
        at_unsupported(graph, "on an empty tensor");
    return add_step(
        graph, (at_step){AT_STEP_LAYER, .output = output, {input, second}, 1 + is_batch},
        &(at_layer){task, shape, is_batch ? (at_tensor){0} : second, .low = -INFINITY, INFINITY});
}

/* The layer whose whole output `t` views, in any shape, if nothing else reads that. */
static const at_step *open_layer(const at_tensor *t) {
    const at_step *maker = t->store->maker;
    return maker && maker->kind == AT_STEP_LAYER && maker->layer->weights.store &&
                   !t->store->is_shared && t->store->type == AT_F32 &&
                   at_tensor_count(t) == t->store->count && at_tensor_lies_in(t, at_tensor_order(t))
               ? maker
               : NULL;
}

/* A copy of `step` takes the place of the one that made `t`. */
static at_tensor redo(at_graph *graph, at_tensor t, at_step step, const at_layer *layer,
                      at_type type) {
    step.output = at_tensor_on(step.output, at_tensor_new(graph, type, &t, at_given_order).store);
    return at_tensor_on(t, add_step(graph, step, layer).store);
}

/* NULL unless `other` is a constant with a finite value for each channel of `t`, or one for all. */
static const double *for_each_channel(at_graph *graph, const at_tensor *t, const at_tensor *other,
                                      gint64 channels) {
    gint64 stride = 0;
    for (int axis = 0; axis < t->rank; axis++)
        if (t->extents[axis] == channels && t->strides[axis] == 1)
            stride = other->strides[axis];
        else if (t->extents[axis] > 1 && other->strides[axis])
            return NULL;
    double *values =
        at_is_constant(other) ? at_graph_allocate(graph, channels, sizeof *values) : NULL;
    for (gint64 c = 0; values && c < channels; c++) {
        values[c] = ((const float *)other->store->values)[other->offset + c * stride];
        values = isfinite(values[c]) ? values : NULL;
    }
    return values;
}

static gboolean fuse_arithmetic(at_graph *graph, at_layer *layer, const char *function,
                                const double *values) {
    gboolean adds = strcmp(function, "add") == 0, subtracts = strcmp(function, "subtract") == 0;
    gboolean multiplies = strcmp(function, "multiply") == 0;
    if (!adds && !subtracts && !multiplies)
        return FALSE;
    double *bias = at_graph_allocate(graph, 2 * channels_of(layer), sizeof *bias),
           *factors = bias + channels_of(layer);
    for (gint64 c = 0; c < channels_of(layer); c++) {
        double old = layer->bias ? layer->bias[c] : 0;
        bias[c] = multiplies ? old * values[c] : adds ? old + values[c] : old - values[c];
        factors[c] = (layer->factors ? layer->factors[c] : 1) * (multiplies ? values[c] : 1);
    }
    layer->bias = layer->bias || !multiplies ? bias : NULL;
    layer->factors = layer->factors || multiplies ? factors : NULL;
    return TRUE;
}

static gboolean fuse_bound(at_layer *layer, const char *function, const at_tensor *bound) {
    gboolean is_low = strcmp(function, "most") == 0;
    if ((!is_low && strcmp(function, "least") != 0) || !at_is_constant(bound) ||
        at_tensor_count(bound) != 1)
        return FALSE;
    float value = (float)at_tensor_get(bound, 0);
    layer->low = is_low ? MAX(layer->low, value) : layer->low;
    layer->high = is_low ? layer->high : MIN(layer->high, value);
    return layer->low < layer->high && !isnan(value);
}

/* No store if the layer that made `t` cannot take it. */
static at_tensor fuse(at_graph *graph, const char *function, at_tensor t, at_tensor operand) {
    at_tensor shape = at_common_shape(graph, &t, &operand);
    if (!open_layer(&t) || !at_same_extents(&shape, &t) || operand.store->type != AT_F32)
        return (at_tensor){0};
    at_step step = *open_layer(&t);
    at_layer layer = *step.layer;
    at_tensor other = at_broadcast(graph, operand, &t);
    gboolean is_bare = step.count == 1 && isinf(layer.low) && isinf(layer.high);
    const double *values =
        is_bare ? for_each_channel(graph, &t, &other, channels_of(&layer)) : NULL;
    if (is_bare && !values && strcmp(function, "add") == 0 && at_same_layout(&t, &other))
        step.operands[step.count++] = other;
    else if (!(values && fuse_arithmetic(graph, &layer, function, values)) &&
             !fuse_bound(&layer, function, &operand))
        return (at_tensor){0};
    return redo(graph, t, step, &layer, AT_F32);
}

at_tensor at_compute(at_graph *graph, const char *function, int count, const at_tensor *operands) {
    at_tensor fused = count == 2 ? fuse(graph, function, operands[0], operands[1]) : (at_tensor){0};
    if (!fused.store && count == 2 && strcmp(function, "subtract") != 0)
        fused = fuse(graph, function, operands[1], operands[0]);
    return fused.store ? fused : at_map(graph, function, count, operands);
}

static double weight_scale(const at_layer *layer, gint64 index) {
    at_tensor scales = at_tensor_on(layer->weights, layer->weights.store->scales);
    return at_tensor_get(&scales, index);
}

static double bias_in_steps(const at_layer *layer, const at_store *input, gint64 channel) {
    return nearbyint(layer->bias[channel] /
                     (input->scale * weight_scale(layer, channel * depth_of(layer))));
}

static gboolean can_be_quantised(const at_step *step) {
    const at_layer *layer = step->layer;
    const at_store *input = step->operands->store;
    if (step->count > 1 || layer->factors || !layer->weights.store->scales || !input->quantised ||
        input->kind == AT_CONSTANT || depth_of(layer) > MOST_QUANTISED_DEPTH)
        return FALSE;
    for (gint64 c = 0, depth = depth_of(layer); c < channels_of(layer); c++) {
        double scale = weight_scale(layer, c * depth);
        if (!(scale > 0) || (layer->bias && !(fabs(bias_in_steps(layer, input, c)) <= most_bias)))
            return FALSE;
        for (gint64 k = 1; k < depth; k++)
            if (weight_scale(layer, c * depth + k) != scale)
                return FALSE;
    }
    return TRUE;
}

at_tensor at_quantised(at_graph *graph, at_tensor t, float scale, int zero) {
    const at_store *s = t.store;
    if (s->quantised && !at_is_constant(&t) && s->scale == scale && s->zero == zero)
        return at_tensor_on(t, s->quantised);
    const at_step *step = open_layer(&t);
    if (!step || !can_be_quantised(step))
        return at_map(graph, "quantise", 3,
                      (const at_tensor[]){t, at_tensor_scalar(graph, AT_F32, scale),
                                          at_tensor_scalar(graph, AT_F32, zero)});
    at_step quantised = *step;
    at_layer layer = *step->layer;
    layer.quantisation = (at_quantisation){step->operands->store, scale, zero};
    quantised.operands[0].store = step->operands->store->quantised;
    /* A bound that saturation gives anyway would only make another workload. */
    layer.low = nearbyintf(layer.low / scale) <= (float)(INT8_MIN - zero) ? -INFINITY : layer.low;
    layer.high = nearbyintf(layer.high / scale) >= (float)(INT8_MAX - zero) ? INFINITY : layer.high;
    return redo(graph, t, quantised, &layer, AT_I8);
}

static void *add_constant(at_graph *graph, at_step *step, at_type type, gint64 count) {
    void *values = at_graph_allocate(graph, count, at_types[type].bytes);
    at_tensor list = at_shape_of_list(count);
    step->operands[step->count++] = at_tensor_constant(graph, type, &list, values);
    return values;
}

static void add_parameters(at_graph *graph, at_step *step) {
    const at_layer *layer = step->layer;
    const at_quantisation *q = &layer->quantisation;
    at_type type = q->input ? AT_I32 : AT_F32;
    void *bias = layer->bias ? add_constant(graph, step, type, channels_of(layer)) : NULL;
    step->count += !bias;
    for (gint64 c = 0; bias && c < channels_of(layer); c++)
        at_element_set(type, bias, c,
                       q->input ? bias_in_steps(layer, q->input, c) : layer->bias[c]);
    if (!q->input)
        return;
    float *scales = add_constant(graph, step, AT_F32, OTHER_SCALES + channels_of(layer));
    memcpy(scales, (float[]){q->input->scale, q->scale, 1}, OTHER_SCALES * sizeof *scales);
    for (gint64 c = 0; c < channels_of(layer); c++)
        scales[OTHER_SCALES + c] = (float)weight_scale(layer, c * depth_of(layer));
    memcpy(add_constant(graph, step, AT_I32, OTHER_SCALES), (gint32[]){q->input->zero, q->zero, 0},
           OTHER_SCALES * sizeof(gint32));
}

at_workload_spec at_layer_finish(at_graph *graph, at_step *step) {
    const at_layer *layer = step->layer;
    if (!layer->weights.store)
        return (at_workload_spec){layer->task, layer->shape};
    at_tensor residual = step->count > 1 ? step->operands[1] : (at_tensor){0};
    step->operands[AT_PACKED_OPERAND] = step->operands[AT_PACKED_OPERAND + 1] = (at_tensor){0};
    step->count = AT_PACKED_OPERAND + 1;
    add_parameters(graph, step);
    if (residual.store)
        step->operands[step->count++] = residual;
    char low[G_ASCII_DTOSTR_BUF_SIZE], high[G_ASCII_DTOSTR_BUF_SIZE];
    return (at_workload_spec){
        layer->task, layer->shape, NULL, layer->quantisation.input ? "i8" : "f32",
        at_graph_text(graph, "%s%sclamp=%s:%s", layer->bias ? "bias," : "",
                      residual.store ? "add," : "", g_ascii_dtostr(low, sizeof low, layer->low),
                      g_ascii_dtostr(high, sizeof high, layer->high))};
}

GBytes *at_layer_weights(const at_layer *layer) {
    at_tensor t = layer->weights;
    t.store = layer->quantisation.input ? t.store->quantised : t.store;
    gint64 count = at_tensor_count(&t), depth = depth_of(layer);
    size_t size = at_types[t.store->type].bytes;
    char *values = g_malloc(count * size);
    at_store store = {AT_CONSTANT, t.store->type, count, values};
    at_tensor_copy(&(at_tensor){&store, 0, 1, {count}, {1}}, &t);
    for (gint64 c = 0; layer->factors && c < channels_of(layer); c++)
        for (float *w = (float *)values + c * depth, *end = w + depth; w < end; w++)
            *w = (float)(*w * layer->factors[c]);
    return g_bytes_new_take(values, count * size);
}
