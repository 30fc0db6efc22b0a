/* Maps of constants, worked out here. These are the functions that shapes and weights need; any
 * other is left to the network. */
#pragma once

#include "model/tensor.h"

gboolean at_folds(const char *function);

/* Whether the network has no such function. */
gboolean at_only_folds(const char *function);

/* With no function, it copies or converts its one operand. */
void at_fold(at_graph *graph, at_tensor output, const char *function, int count,
             const at_tensor *operands);
