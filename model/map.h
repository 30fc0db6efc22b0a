/* Steps that compute each element from those in the same place of their operands. A map takes in
 * the formulas of the maps before it, and one of constants is worked out at once. */
#pragma once

#include "model/tensor.h"

/* `function` is one of step_formulas.c, or one that only constants have. Operands are broadcast. */
at_tensor at_map(at_graph *graph, const char *function, int count, const at_tensor *operands);

/* Fills `to`, a part of a store that has not been read yet, and converts the type. */
void at_copy_into(at_graph *graph, at_tensor to, at_tensor from);

/* A store for that, which is constant if what will fill it is. */
at_tensor at_destination_for(at_graph *graph, at_type type, const at_tensor *like, at_order order,
                             gboolean is_constant);

/* Each copies only if it must. */
at_tensor at_converted(at_graph *graph, at_tensor t, at_type type);
at_tensor at_arranged(at_graph *graph, at_tensor t, at_order order);
at_tensor at_reshaped(at_graph *graph, at_tensor t, at_tensor shape);

/* The floats that an int8 tensor stands for, on a store that remembers it. */
at_tensor at_dequantised(at_graph *graph, at_tensor steps, float scale, int zero);

/* The same for uint8. */
at_tensor at_as_unsigned(at_graph *graph, at_tensor steps);
at_tensor at_as_signed(at_graph *graph, at_tensor t);

/* The order of the first that is as large as `shape`. */
at_order at_order_among(int count, const at_tensor *operands, const at_tensor *shape);

/* For a temporary that an operator reads more than once. */
static inline at_tensor at_shared(at_tensor t) {
    t.store->is_shared = TRUE;
    return t;
}
