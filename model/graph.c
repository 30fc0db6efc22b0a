#include "model/graph.h"

#include "model/tensor.h"

#include <setjmp.h>

/* Quantised weights are kept with their floats and their scales, and may be reordered. */
static const double growth = 24, spare_bytes = 0x1p29;

struct at_graph {
    GPtrArray *blocks, *steps;
    double room;
    const char *op_type, *node, *reason;
    jmp_buf *way_out;
};

at_graph *at_graph_new(double weight_bytes) {
    at_graph *graph = g_new(at_graph, 1);
    *graph = (at_graph){g_ptr_array_new_with_free_func(g_free), g_ptr_array_new(),
                        growth * weight_bytes + spare_bytes};
    return graph;
}

void at_graph_free(at_graph *graph) {
    g_ptr_array_unref(graph->steps);
    g_ptr_array_unref(graph->blocks);
    g_free(graph);
}

at_graph_verdict at_graph_try(at_graph *graph, void (*work)(void *data), void *data,
                              const char **reason) {
    jmp_buf here;
    graph->way_out = &here;
    at_graph_verdict verdict = AT_GRAPH_FINE;
    switch (setjmp(here)) {
    case AT_GRAPH_FINE: work(data); break;
    case AT_GRAPH_MALFORMED: verdict = AT_GRAPH_MALFORMED; break;
    default: verdict = AT_GRAPH_UNSUPPORTED;
    }
    graph->way_out = NULL;
    *reason = graph->reason;
    return verdict;
}

static void *keep(at_graph *graph, void *block) {
    g_ptr_array_add(graph->blocks, block);
    return block;
}

#define FORMAT_INTO(text, graph, format)                                                           \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    (text) = keep(graph, g_strdup_vprintf(format, arguments));                                     \
    va_end(arguments)

void at_malformed(at_graph *graph, const char *format, ...) {
    FORMAT_INTO(graph->reason, graph, format);
    longjmp(*graph->way_out, AT_GRAPH_MALFORMED);
}

void at_unsupported(at_graph *graph, const char *format, ...) {
    FORMAT_INTO(graph->reason, graph, format);
    longjmp(*graph->way_out, AT_GRAPH_UNSUPPORTED);
}

const char *at_graph_text(at_graph *graph, const char *format, ...) {
    const char *text = NULL;
    FORMAT_INTO(text, graph, format);
    return text;
}

void *at_graph_allocate(at_graph *graph, gint64 count, size_t size) {
    graph->room -= (double)count * (double)size;
    void *block = graph->room >= 0 ? g_try_malloc0(count * size + 1) : NULL;
    if (!block)
        at_malformed(graph, "the constants would take far more memory than the model's weights");
    return keep(graph, block);
}

void at_graph_enter(at_graph *graph, const char *op_type, const char *node) {
    graph->op_type = op_type;
    graph->node = node;
}

void at_graph_add(at_graph *graph, const at_step *step) {
    at_step *copy = at_graph_allocate(graph, 1, sizeof *copy);
    *copy = *step;
    copy->op_type = step->op_type ? step->op_type : graph->op_type;
    copy->node = step->node ? step->node : graph->node;
    if (at_tensor_count(&step->output) == step->output.store->count)
        step->output.store->maker = copy;
    if (at_tensor_count(&step->output))
        g_ptr_array_add(graph->steps, copy);
}

GPtrArray *at_graph_steps(const at_graph *graph) {
    return graph->steps;
}
