#include "model/network.h"

#include "model/inputs.h"
#include "model/lowering.h"
#include "model/plan.h"
#include "templates/error.h"
#include "templates/workload_list.h"

/* A layer that is timed warm finds its weights in a core's own cache, which holds no more than
 * this. The CPU has no say in it, so that a look-up on another machine finds the same records. */
enum { MOST_WARM_BYTES = 2 << 20 };

typedef struct {
    at_graph *graph;
    at_step *step;
    at_workload_spec spec;
} finishing;

static void finish(void *data) {
    finishing *f = data;
    f->spec = at_layer_finish(f->graph, f->step);
}

static gboolean add_workload(at_network *n, GHashTable *known, at_step *step,
                             const GPtrArray *templates, GError **error) {
    finishing f = {n->graph, step};
    const char *reason = NULL;
    if (at_graph_try(n->graph, finish, &f, &reason))
        return at_refuse(error, "%s", reason);
    f.spec.templates = templates;
    g_autoptr(at_workload) workload = at_workload_new(&f.spec, error);
    if (!workload)
        return FALSE;
    const at_argument *weights = at_signature_find(&workload->signature, AT_WEIGHTS);
    if (weights)
        n->weight_bytes +=
            (gint64)at_argument_elements(weights) * (gint64)at_types[weights->type].bytes;
    char *key = g_strconcat(workload->task->name, " ", workload->text, NULL);
    step->layer->workload = g_hash_table_lookup(known, key);
    if (step->layer->workload) {
        step->layer->workload->count++;
    } else {
        step->layer->workload = g_steal_pointer(&workload);
        g_ptr_array_add(n->workloads, step->layer->workload);
    }
    g_hash_table_insert(known, key, step->layer->workload);
    return n->workloads->len <= AT_MAX_WORKLOADS ||
           at_refuse(error, "there are over %d distinct layers", AT_MAX_WORKLOADS);
}

static gboolean add_workloads(at_network *n, const GPtrArray *templates, GError **error) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < n->steps->len; i++) {
        at_step *step = g_ptr_array_index(n->steps, i);
        if (step->layer && !add_workload(n, known, step, templates, error)) {
            g_prefix_error(error, "%s '%.80s': ", step->op_type, step->node);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean build(at_network *n, const at_network_options *options, GError **error) {
    const Onnx__Model *model = at_onnx_message(n->file);
    if (!model->graph || !model->graph->n_outputs)
        return at_refuse(error, "it holds no graph with outputs; is it an ONNX model?");
    if (model->graph->n_nodes > AT_MAX_NODES)
        return at_refuse(error, "it has %zu nodes, and the limit is %d", model->graph->n_nodes,
                         AT_MAX_NODES);
    n->graph = at_graph_new(at_onnx_bytes(n->file));
    if (!at_network_add_inputs(n, options, error) || !at_network_lower(n, error) ||
        !add_workloads(n, options->templates, error))
        return FALSE;
    at_network_plan(n);
    return n->weight_bytes + n->constant_bytes <= G_MAXINT32 ||
           at_refuse(error, "its layers have %.1f GiB of weights, and the limit is 2",
                     (double)(n->weight_bytes + n->constant_bytes) / 0x1p30);
}

at_network *at_network_read(const char *path, const at_network_options *options, GError **error) {
    g_autoptr(at_network) n = g_new(at_network, 1);
    *n = (at_network){at_onnx_open(path, &onnx__model__descriptor, error),
                      .inputs = g_array_new(FALSE, FALSE, sizeof(at_port)),
                      g_array_new(FALSE, FALSE, sizeof(at_port)),
                      g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                      g_ptr_array_new(),
                      g_ptr_array_new_with_free_func((GDestroyNotify)at_workload_free),
                      .constants = g_ptr_array_new()};
    if (!n->file)
        return NULL;
    if (build(n, options, error))
        return g_steal_pointer(&n);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

void at_network_free(at_network *n) {
    g_ptr_array_unref(n->constants);
    g_ptr_array_unref(n->workloads);
    g_ptr_array_unref(n->steps);
    g_ptr_array_unref(n->held);
    g_array_unref(n->outputs);
    g_array_unref(n->inputs);
    g_clear_pointer(&n->graph, at_graph_free);
    g_clear_pointer(&n->file, at_onnx_close);
    g_free(n->unsupported);
    g_free(n);
}

gboolean at_network_check_whole(const at_network *n, GError **error) {
    return !n->unsupported ||
           at_refuse(error, "the model has what is not supported: %s", n->unsupported);
}

gboolean at_network_runs_cold(const at_network *n) {
    return n->weight_bytes > MOST_WARM_BYTES;
}

guint at_network_workload_of(const at_network *n, const at_step *step) {
    guint index = 0;
    g_ptr_array_find(n->workloads, step->layer->workload, &index);
    return index;
}
