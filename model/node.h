/* A node as its operator sees it. An attribute that the operator never asks for makes the node
 * unsupported, so that a later opset cannot change a result unseen. */
#pragma once

#include "model/layer.h"
#include "model/map.h"
#include "model/onnx_file.h"

typedef struct at_operator at_operator;

typedef struct {
    at_graph *graph;
    at_onnx_file *file;
    const Onnx__Node *source;
    const at_operator *kind;
    gint64 opset;
    int input_count, output_count;
    at_tensor *inputs, *outputs; /* the operator returns the first output, and sets any others */
    gboolean *was_asked;         /* for each attribute */
} at_node;

static inline gboolean at_has_input(const at_node *node, int index) {
    return index < node->input_count && node->inputs[index].store;
}

/* With at least so many axes. */
at_tensor at_input(const at_node *node, int index, int least_rank);

/* One that must be constant, or else be an input whose values were given. `what` names it. */
at_tensor at_known_input(const at_node *node, int index, const char *what);

/* NULL if it is not there. */
const Onnx__Attribute *at_attribute(const at_node *node, const char *name);

gint64 at_whole_attribute(const at_node *node, const char *name, gint64 fallback);
double at_real_attribute(const at_node *node, const char *name, double fallback);

/* Which of `words`, a list that ends with NULL. The first is the default. */
int at_word_attribute(const at_node *node, const char *name, const char *const *words);

/* Refuses any other value. */
void at_expect_attribute(const at_node *node, const char *name, gint64 value);

/* Wholes are kept within 2^40, so that sums of them cannot overflow. */
typedef struct {
    int count;
    gint64 *wholes; /* NULL if the list was not given */
    double *reals;
} at_numbers;

/* From the attribute, else from the input at `index` that later opsets have; -1 for none. */
at_numbers at_numbers_of(const at_node *node, const char *name, int index);

/* With so many, or filled with `fallback` if it was not given. */
at_numbers at_counted_numbers(const at_node *node, const char *name, int index, int count,
                              gint64 fallback);

/* The same, as axes of a tensor, each at most once. By default all of them. */
at_numbers at_axes_of(const at_node *node, const char *name, int index, int rank);

/* From 0, where a negative one counts from the end. */
int at_axis(const at_node *node, gint64 axis, int rank);

static inline at_tensor at_float(const at_node *node, double value) {
    return at_tensor_scalar(node->graph, AT_F32, value);
}

/* A list, or one value, as a tensor that runs along `axis` of `like`. */
at_tensor at_along(const at_node *node, at_tensor list, const at_tensor *like, int axis);
