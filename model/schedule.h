/* The order in which a model's nodes can run. */
#pragma once

#include "model/onnx.pb-c.h"

#include <glib.h>

/* The nodes that the outputs need, in the model's own order as far as that works. Refuses a cycle,
 * and a value that is made twice or never. */
GPtrArray *at_schedule_nodes(const Onnx__Graph *graph, GError **error);
