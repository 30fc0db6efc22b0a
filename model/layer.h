/* Steps that call a tuned kernel, and what can be fused into them: constant factors and terms for
 * each channel, a residual, a clamp, and quantisation. */
#pragma once

#include "model/tensor.h"
#include "templates/workload.h"

typedef struct {
    const at_store *input; /* the floats that its int8 input stands for; NULL in f32 */
    float scale;
    int zero;
} at_quantisation;

enum { AT_PACKED_OPERAND = 1 };

/* Its step's operands are the input, and the residual or a batch's second factor, until it is
 * finished. Then they are the kernel's arguments up to the output, with no store for the weights.
 */
typedef struct at_layer {
    const char *task, *shape;
    at_tensor weights;            /* constant, with the channels first; no store in a batch */
    const double *factors, *bias; /* for each channel; each may be NULL */
    float low, high;
    at_quantisation quantisation;
    at_workload *workload; /* once it is finished; the network owns it */
} at_layer;

/* `input` and `output` lie as the task has them. `second` is constant unless the task is a batch.
 */
at_tensor at_layer_add(at_graph *graph, const char *task, const char *shape, at_tensor input,
                       at_tensor second, at_tensor output);

/* Like at_map, but into the layer that made an operand if that can take it. */
at_tensor at_compute(at_graph *graph, const char *function, int count, const at_tensor *operands);

static inline at_tensor at_compute_pair(at_graph *graph, const char *function, at_tensor a,
                                        at_tensor b) {
    return at_compute(graph, function, 2, (const at_tensor[]){a, b});
}

/* To int8. */
at_tensor at_quantised(at_graph *graph, at_tensor t, float scale, int zero);

/* Gives the step its final operands, and says which workload it is. */
at_workload_spec at_layer_finish(at_graph *graph, at_step *step);

/* As the kernel's `pack` takes them. */
GBytes *at_layer_weights(const at_layer *layer);
