/* An operator is a row in the table of one file of operators/, and a function that turns a node
 * into steps and views. That gives its shapes too. */
#pragma once

#include "model/node.h"

struct at_operator {
    const char *name; /* NULL ends a table */
    int since;        /* the first opset whose form of it is read */
    at_tensor (*lower)(at_node *node);
    /* For functions that serve several. */
    const char *function;
    int variant;
    struct {
        const char *name;
        double fallback;
    } parameters[2];
};

extern const at_operator at_elementwise_operators[], at_product_operators[], at_shape_operators[],
    at_part_operators[], at_pool_operators[], at_resampling_operators[], at_reduction_operators[],
    at_quantising_operators[];

/* NULL if there is none. */
const at_operator *at_operator_find(const char *name);

/* Whether an operator that is missing is known to give a tensor like its first input. */
gboolean at_keeps_shape(const char *name);
