#include "model/lowering.h"

#include "model/inputs.h"
#include "model/operator.h"
#include "model/schedule.h"
#include "templates/error.h"

enum { MOST_LISTED = 100 };

typedef struct {
    at_tensor tensor; /* with no store if what is unsupported hides it */
    const Onnx__Tensor *initializer;
    const Onnx__Value *declared;
    gboolean is_input;
    int readers;
} value;

typedef struct {
    at_network *network;
    const Onnx__Graph *source;
    gint64 opset;
    GHashTable *values;
    GHashTable *needed; /* stores */
    GPtrArray *unsupported;
    const Onnx__Node *node; /* the one at hand; or else this output */
    const char *output;
} lowering;

static void lowering_clear(lowering *l) {
    g_hash_table_unref(l->values);
    g_hash_table_unref(l->needed);
    g_ptr_array_unref(l->unsupported);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lowering, lowering_clear)

static value *value_of(lowering *l, const char *name) {
    value *v = g_hash_table_lookup(l->values, name);
    if (!v)
        g_hash_table_insert(l->values, (gpointer)name, v = g_new0(value, 1));
    return v;
}

static at_tensor tensor_of(lowering *l, const char *name) {
    value *v = value_of(l, name);
    if (!v->tensor.store && v->initializer)
        v->tensor = at_onnx_tensor(l->network->file, l->network->graph, v->initializer);
    if (!v->tensor.store && v->is_input) /* this names its type */
        at_declared_tensor(l->network->graph, v->declared, &(at_tensor){0});
    return v->tensor;
}

static void bind_value(lowering *l, const char *name, at_tensor t) {
    value *v = value_of(l, name);
    v->tensor = t;
    if (t.store)
        t.store->is_shared |= v->readers > 1;
}

static const at_operator *operator_of(const Onnx__Node *node) {
    return !*node->domain || strcmp(node->domain, "ai.onnx") == 0 ? at_operator_find(node->op_type)
                                                                  : NULL;
}

static void lower_node(void *data) {
    lowering *l = data;
    at_graph *g = l->network->graph;
    const Onnx__Node *source = l->node;
    at_node node = {g,
                    l->network->file,
                    source,
                    operator_of(source),
                    l->opset,
                    (int)source->n_inputs,
                    (int)source->n_outputs};
    if (!node.kind)
        at_unsupported(g, "%s", "");
    if (l->opset < node.kind->since)
        at_unsupported(g, "opset %d; export with 11 or later", (int)l->opset);
    node.inputs = at_graph_allocate(g, node.input_count, sizeof(at_tensor));
    node.outputs = at_graph_allocate(g, node.output_count, sizeof(at_tensor));
    node.was_asked = at_graph_allocate(g, (gint64)source->n_attributes, sizeof(gboolean));
    for (int i = 0; i < node.input_count; i++)
        if (*source->inputs[i] && !(node.inputs[i] = tensor_of(l, source->inputs[i])).store)
            return;
    at_graph_enter(g, node.kind->name, *source->name ? source->name : *source->outputs);
    *node.outputs = node.kind->lower(&node);
    for (size_t i = 0; i < source->n_attributes; i++)
        if (!node.was_asked[i])
            at_unsupported(g, "the attribute %.40s", source->attributes[i]->name);
    for (int i = 0; i < node.output_count; i++)
        if (!node.outputs[i].store && value_of(l, source->outputs[i])->readers)
            at_unsupported(g, "its output %d", i + 1);
    for (int i = 0; i < node.output_count; i++)
        if (*source->outputs[i])
            bind_value(l, source->outputs[i], node.outputs[i]);
}

/* The layers after such a node can still be tuned, if its shape is known. */
static void stand_in_for_node(void *data) {
    lowering *l = data;
    const Onnx__Node *node = l->node;
    for (size_t i = 0; i < node->n_inputs; i++)
        g_hash_table_add(l->needed, value_of(l, node->inputs[i])->tensor.store);
    at_tensor first = node->n_inputs ? value_of(l, *node->inputs)->tensor : (at_tensor){0};
    for (size_t i = 0; i < node->n_outputs; i++) {
        const Onnx__Value *declared = value_of(l, node->outputs[i])->declared;
        at_tensor shape = declared ? at_declared_shape(declared) : (at_tensor){.rank = -1};
        if (!i && first.store && !*node->domain && at_keeps_shape(node->op_type))
            bind_value(l, *node->outputs,
                       at_tensor_new(l->network->graph, first.store->type, &first,
                                     at_tensor_order(&first)));
        else if (shape.rank >= 0)
            bind_value(l, node->outputs[i],
                       at_declared_tensor(l->network->graph, declared, &shape));
    }
}

static void lower_output(void *data) {
    lowering *l = data;
    at_graph *g = l->network->graph;
    at_tensor t = tensor_of(l, l->output), result = t;
    if (!t.store)
        return;
    at_graph_enter(g, "output", l->output);
    if (t.store->kind != AT_TEMPORARY || at_tensor_count(&t) != t.store->count ||
        !at_tensor_lies_in(&t, at_given_order)) {
        result = at_tensor_new(g, t.store->type, &t, at_given_order);
        at_copy_into(g, result, t);
    }
    result.store->kind = AT_RESULT;
    result.store->place = l->network->outputs->len;
    g_hash_table_add(l->needed, result.store);
    g_array_append_vals(l->network->outputs, &(at_port){l->output, result}, 1);
}

static void list_unsupported(lowering *l, const char *reason) {
    const char *domain = l->node ? l->node->domain : "";
    char *entry = g_strdup_printf("%.60s%s%.60s%s%s%s", domain, *domain ? "." : "",
                                  l->node ? l->node->op_type : "an output", *reason ? " (" : "",
                                  reason, *reason ? ")" : "");
    if (l->unsupported->len < MOST_LISTED &&
        !g_ptr_array_find_with_equal_func(l->unsupported, entry, g_str_equal, NULL))
        g_ptr_array_add(l->unsupported, entry);
    else
        g_free(entry);
}

static gboolean attempt(lowering *l, void (*work)(void *), GError **error) {
    const char *reason = NULL;
    at_graph_verdict verdict = at_graph_try(l->network->graph, work, l, &reason);
    if (verdict == AT_GRAPH_UNSUPPORTED)
        list_unsupported(l, reason);
    return verdict != AT_GRAPH_MALFORMED ||
           at_refuse(error, "%.60s '%.80s': %s", l->node ? l->node->op_type : "the output",
                     !l->node         ? l->output
                     : *l->node->name ? l->node->name
                                      : *l->node->outputs,
                     reason);
}

static void survey(lowering *l, const GPtrArray *nodes) {
    const Onnx__Graph *source = l->source;
    for (guint n = 0; n < nodes->len; n++) {
        const Onnx__Node *node = g_ptr_array_index(nodes, n);
        for (size_t i = 0; i < node->n_inputs; i++)
            value_of(l, node->inputs[i])->readers += *node->inputs[i] != '\0';
    }
    for (size_t i = 0; i < source->n_others; i++)
        value_of(l, source->others[i]->name)->declared = source->others[i];
    for (size_t i = 0; i < source->n_outputs; i++) {
        value_of(l, source->outputs[i]->name)->declared = source->outputs[i];
        value_of(l, source->outputs[i]->name)->readers++;
    }
    for (size_t i = 0; i < source->n_inputs; i++) {
        value_of(l, source->inputs[i]->name)->declared = source->inputs[i];
        value_of(l, source->inputs[i]->name)->is_input = TRUE;
    }
    for (size_t i = 0; i < source->n_initializers; i++)
        value_of(l, source->initializers[i]->name)->initializer = source->initializers[i];
    for (guint i = 0; i < l->network->inputs->len; i++)
        bind_value(l, at_port_of(l->network->inputs, i)->name,
                   at_port_of(l->network->inputs, i)->tensor);
}

static void keep_needed_steps(lowering *l) {
    const GPtrArray *all = at_graph_steps(l->network->graph);
    for (guint i = all->len; i-- > 0;) {
        const at_step *step = g_ptr_array_index(all, i);
        for (int j = 0; g_hash_table_contains(l->needed, step->output.store) && j < step->count;
             j++)
            g_hash_table_add(l->needed, step->operands[j].store);
    }
    for (guint i = 0; i < all->len; i++)
        if (g_hash_table_contains(l->needed, ((at_step *)g_ptr_array_index(all, i))->output.store))
            g_ptr_array_add(l->network->steps, g_ptr_array_index(all, i));
}

static gint64 opset_of(const Onnx__Model *model) {
    for (size_t i = 0; i < model->n_opsets; i++)
        if (!*model->opsets[i]->domain || strcmp(model->opsets[i]->domain, "ai.onnx") == 0)
            return model->opsets[i]->version;
    return 0;
}

gboolean at_network_lower(at_network *n, GError **error) {
    const Onnx__Model *model = at_onnx_message(n->file);
    g_autoptr(GPtrArray) nodes = at_schedule_nodes(model->graph, error);
    if (!nodes)
        return FALSE;
    if (!model->n_opsets)
        return at_refuse(error, "it names no opset, and so may be cut short");
    g_auto(lowering) l = {n,
                          model->graph,
                          opset_of(model),
                          g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                          g_hash_table_new(NULL, NULL),
                          g_ptr_array_new_with_free_func(g_free)};
    survey(&l, nodes);
    for (guint i = 0; i < nodes->len; i++) {
        l.node = g_ptr_array_index(nodes, i);
        if (!attempt(&l, lower_node, error))
            return FALSE;
        if (l.unsupported->len && !value_of(&l, *l.node->outputs)->tensor.store)
            at_graph_try(n->graph, stand_in_for_node, &l, &(const char *){NULL});
    }
    l.node = NULL;
    for (size_t i = 0; i < l.source->n_outputs; i++) {
        l.output = l.source->outputs[i]->name;
        if (!attempt(&l, lower_output, error))
            return FALSE;
    }
    keep_needed_steps(&l);
    for (guint i = 0; !l.unsupported->len && i < n->inputs->len; i++)
        if (!at_port_of(n->inputs, i)->tensor.store)
            g_ptr_array_add(l.unsupported, g_strdup("the type of an input"));
    g_ptr_array_add(l.unsupported, NULL);
    n->unsupported = *l.unsupported->pdata ? g_strjoinv(", ", (char **)l.unsupported->pdata) : NULL;
    return TRUE;
}
