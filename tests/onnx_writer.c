#include "tests/onnx_writer.h"

#include "model/onnx_file.h"
#include "tests/suite.h"

enum { OPSET = 18, FLOAT = 1 };

typedef struct {
    at_graph *memory;
    Onnx__Graph graph;
    size_t room;
    GRand *rand;
} writer;

static void *new_message(writer *w, const ProtobufCMessageDescriptor *kind) {
    void *message = at_graph_allocate(w->memory, 1, kind->sizeof_message);
    protobuf_c_message_init(kind, message);
    return message;
}

/* Splits `text` in place. */
static char **split(writer *w, char *text, const char *marks, size_t *count) {
    char **parts = at_graph_allocate(w->memory, (gint64)strlen(text) / 2 + 8, sizeof *parts),
         *rest = NULL;
    *count = 0;
    for (char *part = strtok_r(text, marks, &rest); part; part = strtok_r(NULL, marks, &rest))
        parts[(*count)++] = strcmp(part, "-") == 0 ? "" : part;
    return parts;
}

static gint64 *wholes(writer *w, char *text, size_t *count) {
    char **parts = split(w, text, ",", count);
    gint64 *values = at_graph_allocate(w->memory, (gint64)*count, sizeof *values);
    for (size_t i = 0; i < *count; i++)
        values[i] = *parts[i] == '?' ? -1 : g_ascii_strtoll(parts[i], NULL, 10);
    return values;
}

static int type_or_float(const char *word) {
    return word ? (int)g_ascii_strtoll(word, NULL, 10) : FLOAT;
}

static Onnx__Value *new_value(writer *w, char **words) {
    Onnx__Value *value = new_message(w, &onnx__value__descriptor);
    value->name = words[1];
    if (!words[2])
        return value;
    value->type = new_message(w, &onnx__type__descriptor);
    Onnx__TensorType *type = value->type->tensor = new_message(w, &onnx__tensor_type__descriptor);
    Onnx__Shape *shape = type->shape = new_message(w, &onnx__shape__descriptor);
    type->has_element = TRUE;
    type->element = type_or_float(words[3]);
    const gint64 *extents = wholes(w, words[2], &shape->n_axes);
    shape->axes = at_graph_allocate(w->memory, (gint64)shape->n_axes, sizeof(void *));
    for (size_t i = 0; i < shape->n_axes; i++) {
        shape->axes[i] = new_message(w, &onnx__axis__descriptor);
        shape->axes[i]->has_extent = extents[i] >= 0;
        shape->axes[i]->extent = extents[i];
    }
    return value;
}

static void make_external(writer *w, Onnx__Tensor *t, char **words) {
    t->has_is_external = t->is_external = TRUE;
    t->external = at_graph_allocate(w->memory, 2, sizeof(void *));
    for (; t->n_external < 2; t->n_external++) {
        Onnx__Pair *pair = t->external[t->n_external] = new_message(w, &onnx__pair__descriptor);
        pair->key = t->n_external ? "offset" : "location";
        pair->value = words[3 + t->n_external];
    }
}

static Onnx__Tensor *new_tensor(writer *w, char **words) {
    Onnx__Tensor *t = new_message(w, &onnx__tensor__descriptor);
    gboolean is_external = **words == 'e', is_random = **words == 'r';
    size_t count = 1;
    char **listed = is_random || is_external ? NULL : split(w, words[3], ",", &count);
    t->name = words[1];
    t->has_type = TRUE;
    t->type = type_or_float(is_external ? NULL : words[is_random ? 5 : 2]);
    t->extents = wholes(w, !listed ? words[2] : (char *)format(**words == 'l' ? "%zu" : " ", count),
                        &t->n_extents);
    t->n_extents = **words == 's' ? 0 : t->n_extents;
    if (is_external) {
        make_external(w, t, words);
        return t;
    }
    for (size_t i = 0; is_random && i < t->n_extents; i++)
        count *= t->extents[i];
    at_type type = at_onnx_type(w->memory, t->type);
    t->has_raw = TRUE;
    t->raw =
        (ProtobufCBinaryData){count * at_types[type].bytes,
                              at_graph_allocate(w->memory, (gint64)count, at_types[type].bytes)};
    for (size_t i = 0; i < count; i++)
        at_element_set(type, t->raw.data, i,
                       listed ? g_ascii_strtod(listed[i], NULL)
                              : g_rand_double_range(w->rand, g_ascii_strtod(words[3], NULL),
                                                    g_ascii_strtod(words[4], NULL)));
    return t;
}

static Onnx__Node *new_node(writer *w, char **words, size_t count) {
    Onnx__Node *node = new_message(w, &onnx__node__descriptor);
    node->op_type = words[0];
    node->inputs = split(w, words[1], ",", &node->n_inputs);
    node->outputs = split(w, words[2], ",", &node->n_outputs);
    node->attributes = at_graph_allocate(w->memory, (gint64)count, sizeof(void *));
    for (size_t i = 3; i < count; i++) {
        Onnx__Attribute *a = node->attributes[node->n_attributes++] =
            new_message(w, &onnx__attribute__descriptor);
        char *value = words[i];
        a->name = strsep(&value, "=");
        a->has_real = strchr(value, '.') != NULL;
        a->real = (float)g_ascii_strtod(value, NULL);
        a->has_integer = !a->has_real;
        a->integer = g_ascii_strtoll(value, NULL, 10);
        if (g_ascii_isalpha(*value))
            a->text = value;
        else if (strchr(value, ','))
            a->integers = wholes(w, value, &a->n_integers);
    }
    return node;
}

void write_model(const char *path, const char *text) {
    writer w = {at_graph_new(0), ONNX__GRAPH__INIT, .rand = g_rand_new_with_seed(1)};
    Onnx__Graph *g = &w.graph;
    char **lines = split(&w, (char *)format("%s", text), "\n", &w.room);
    g->nodes = at_graph_allocate(w.memory, (gint64)w.room, sizeof(void *));
    g->initializers = at_graph_allocate(w.memory, (gint64)w.room, sizeof(void *));
    g->inputs = at_graph_allocate(w.memory, (gint64)w.room, sizeof(void *));
    g->outputs = at_graph_allocate(w.memory, (gint64)w.room, sizeof(void *));
    for (size_t count = 0; *lines; lines++) {
        char **words = split(&w, *lines, " ", &count);
        if (g_ascii_isupper(**words))
            g->nodes[g->n_nodes++] = new_node(&w, words, count);
        else if (**words == 'i')
            g->inputs[g->n_inputs++] = new_value(&w, words);
        else if (**words == 'o')
            g->outputs[g->n_outputs++] = new_value(&w, words);
        else
            g->initializers[g->n_initializers++] = new_tensor(&w, words);
    }
    Onnx__Opset opset = ONNX__OPSET__INIT;
    Onnx__Model model = ONNX__MODEL__INIT;
    opset.has_version = TRUE;
    opset.version = OPSET;
    model.graph = g;
    model.n_opsets = 1;
    model.opsets = (Onnx__Opset *[]){&opset};
    g_autofree guint8 *bytes = g_malloc(onnx__model__get_packed_size(&model));
    g_assert_true(
        g_file_set_contents(path, (char *)bytes, (gssize)onnx__model__pack(&model, bytes), NULL));
    g_rand_free(w.rand);
    at_graph_free(w.memory);
}
