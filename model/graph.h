/* A network while it is being put together: stores of values, tensors that view them, and steps
 * that fill them. Nothing is ever changed in place. To fuse two steps is to add a third, and those
 * whose results nobody reads are dropped at the end. */
#pragma once

#include "templates/element.h"

#include <glib.h>

enum { AT_MAX_AXES = 8, AT_MAX_OPERANDS = 12 };

typedef struct at_step at_step;

typedef enum { AT_TEMPORARY, AT_CONSTANT, AT_GIVEN, AT_RESULT } at_store_kind;

typedef struct at_store {
    at_store_kind kind;
    at_type type;
    gint64 count;
    const void *values;   /* of a constant; or of an input, if they are known */
    const at_step *maker; /* if one step fills all of it */
    gboolean is_shared;   /* by several readers, so that fusing its maker would repeat work */

    /* The same values as int8, in the same places. A float is (that - zero) * scale, and a uint8 is
     * that + 128. A constant has a store of scales in place of one. */
    struct at_store *quantised, *scales;
    float scale;
    int zero;

    /* Its number among the inputs or results; or its offset in the constants or the workspace. */
    gint64 place;
} at_store;

/* Offsets and strides count elements. A stride may be zero or negative. */
typedef struct {
    at_store *store; /* NULL for an operand that was left out */
    gint64 offset;
    int rank;
    gint64 extents[AT_MAX_AXES], strides[AT_MAX_AXES];
} at_tensor;

typedef enum { AT_STEP_MAP, AT_STEP_REDUCE, AT_STEP_RESAMPLE, AT_STEP_LAYER } at_step_kind;

struct at_step {
    at_step_kind kind;
    const char *op_type; /* as the table of operators spells it */
    const char *node;    /* the model's name for it */
    at_tensor output, operands[AT_MAX_OPERANDS];
    int count;
    /* Of a map: C, with $ for each operand in turn, and @ before a function of step_formulas.c. */
    const char *formula;
    const struct at_window *window; /* of the next two kinds */
    struct at_layer *layer;
};

typedef struct at_graph at_graph;

/* `weight_bytes` bounds what constants may grow to. */
at_graph *at_graph_new(double weight_bytes);
void at_graph_free(at_graph *graph);

typedef enum { AT_GRAPH_FINE, AT_GRAPH_MALFORMED, AT_GRAPH_UNSUPPORTED } at_graph_verdict;

/* Calls `work`, which may be stopped by one of the next two. Then `*reason` is set, and belongs to
 * the graph. Nothing is freed on the way out, so `work` allocates from the graph alone. */
at_graph_verdict at_graph_try(at_graph *graph, void (*work)(void *data), void *data,
                              const char **reason);
[[noreturn]] void at_malformed(at_graph *graph, const char *format, ...) G_GNUC_PRINTF(2, 3);
[[noreturn]] void at_unsupported(at_graph *graph, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These last as long as the graph. The first is zeroed. */
void *at_graph_allocate(at_graph *graph, gint64 count, size_t size);
const char *at_graph_text(at_graph *graph, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Steps are labelled with these from now on. */
void at_graph_enter(at_graph *graph, const char *op_type, const char *node);

/* Appends a copy, which becomes its output's maker if it fills all of that. */
void at_graph_add(at_graph *graph, const at_step *step);

GPtrArray *at_graph_steps(const at_graph *graph);
