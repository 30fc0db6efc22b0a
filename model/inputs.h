/* A network's inputs: their extents from the model, an option or a file, and any values. */
#pragma once

#include "model/network.h"

/* An input of a type that is not supported gets no store. */
gboolean at_network_add_inputs(at_network *network, const at_network_options *options,
                               GError **error);

/* What the model says of a value. Open extents are -1, and so is an unknown rank. */
at_tensor at_declared_shape(const Onnx__Value *value);

/* On a store that no step fills. */
at_tensor at_declared_tensor(at_graph *graph, const Onnx__Value *value, const at_tensor *shape);
