#include "model/schedule.h"

#include "templates/error.h"

typedef struct {
    const Onnx__Node *node; /* NULL stands for the inputs and initializers */
    size_t next_input;
    enum { UNSEEN, OPEN, DONE } state;
} visit;

static gboolean find_makers(const Onnx__Graph *graph, visit *visits, GHashTable *makers,
                            GError **error) {
    visit *given = &visits[graph->n_nodes];
    g_hash_table_insert(makers, "", given);
    for (size_t i = 0; i < graph->n_inputs; i++)
        g_hash_table_insert(makers, graph->inputs[i]->name, given);
    for (size_t i = 0; i < graph->n_initializers; i++)
        g_hash_table_insert(makers, graph->initializers[i]->name, given);
    for (size_t n = 0; n < graph->n_nodes; n++) {
        const Onnx__Node *node = visits[n].node = graph->nodes[n];
        for (size_t i = 0; i < node->n_outputs; i++)
            if (*node->outputs[i] && !g_hash_table_insert(makers, node->outputs[i], &visits[n]))
                return at_refuse(error, "the value '%.80s' is made twice", node->outputs[i]);
    }
    return TRUE;
}

/* Appends to `order` what `start` needs and it lacks, and then that. */
static gboolean walk(visit *start, GHashTable *makers, GPtrArray *order, GError **error) {
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    if (start->node && start->state == UNSEEN)
        g_ptr_array_add(path, start);
    while (path->len) {
        visit *v = g_ptr_array_index(path, path->len - 1);
        v->state = v->next_input < v->node->n_inputs ? OPEN : DONE;
        if (v->state == DONE) {
            g_ptr_array_add(order, (gpointer)v->node);
            g_ptr_array_set_size(path, (gint)path->len - 1);
            continue;
        }
        const char *name = v->node->inputs[v->next_input++];
        visit *maker = g_hash_table_lookup(makers, name);
        if (!maker || maker->state == OPEN)
            return at_refuse(error,
                             maker ? "the graph has a cycle, through the value '%.80s'"
                                   : "nothing makes the value '%.80s'",
                             name);
        if (maker->node && maker->state == UNSEEN)
            g_ptr_array_add(path, maker);
    }
    return TRUE;
}

GPtrArray *at_schedule_nodes(const Onnx__Graph *graph, GError **error) {
    g_autofree visit *visits = g_new0(visit, graph->n_nodes + 1);
    g_autoptr(GHashTable) makers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    if (!find_makers(graph, visits, makers, error))
        return NULL;
    for (size_t i = 0; i < graph->n_outputs; i++) {
        const char *name = graph->outputs[i]->name;
        visit *maker = *name ? g_hash_table_lookup(makers, name) : NULL;
        if (maker ? !walk(maker, makers, order, error)
                  : !at_refuse(error, "nothing makes the output '%.80s'", name))
            return NULL;
    }
    /* That found which are needed. A second walk takes those in their own order. */
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    for (visit *v = visits; v->node; *v = (visit){v->node}, v++)
        if (v->state == DONE)
            g_ptr_array_add(needed, v);
    g_ptr_array_set_size(order, 0);
    for (guint i = 0; i < needed->len; i++)
        walk(g_ptr_array_index(needed, i), makers, order, NULL);
    return g_steal_pointer(&order);
}
