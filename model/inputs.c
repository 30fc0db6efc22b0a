#include "model/inputs.h"

#include "templates/error.h"
#include "templates/npy.h"

typedef struct {
    at_network *network;
    const Onnx__Value *declared;
    at_tensor shape;
    gboolean has_shape;
    const char *path;
    at_onnx_file *file; /* while a .pb is read */
    at_tensor tensor, read;
} input;

at_tensor at_declared_shape(const Onnx__Value *value) {
    const Onnx__Shape *given =
        value->type && value->type->tensor ? value->type->tensor->shape : NULL;
    at_tensor shape = {.rank = given && given->n_axes <= AT_MAX_AXES ? (int)given->n_axes : -1};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extents[axis] =
            given->axes[axis]->has_extent ? MAX(given->axes[axis]->extent, -1) : -1;
    return shape;
}

at_tensor at_declared_tensor(at_graph *graph, const Onnx__Value *value, const at_tensor *shape) {
    if (!value->type || !value->type->tensor)
        at_unsupported(graph, "values that are no tensors");
    at_tensor t = at_tensor_new(graph, at_onnx_type(graph, value->type->tensor->element), shape,
                                at_given_order);
    t.store->kind = AT_GIVEN;
    return t;
}

static char *shape_text(const at_tensor *shape, const char *for_open) {
    GString *text = g_string_new("[");
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extents[axis] < 0)
            g_string_append_printf(text, "%s%s", axis ? "," : "", for_open);
        else
            g_string_append_printf(text, "%s%" G_GINT64_FORMAT, axis ? "," : "",
                                   shape->extents[axis]);
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

/* Leading axes of one element may be left out. */
static gboolean narrow(input *in, const gint64 *extents, int rank, const char *source,
                       GError **error) {
    at_tensor given = {.rank = MAX(MIN(rank, AT_MAX_AXES), in->shape.rank)};
    gboolean fits = rank <= AT_MAX_AXES && (in->shape.rank < 0 || rank <= in->shape.rank);
    for (int axis = 0, lead = given.rank - MIN(rank, AT_MAX_AXES); axis < given.rank; axis++) {
        given.extents[axis] = axis < lead ? 1 : extents[axis - lead];
        fits &= axis >= in->shape.rank || in->shape.extents[axis] < 0 ||
                in->shape.extents[axis] == given.extents[axis];
    }
    g_autofree char *found = shape_text(&given, ""), *wanted = shape_text(&in->shape, "?");
    in->shape = given;
    return fits || at_refuse(error, "%s has the extents %s, but the input '%.80s' needs %s", source,
                             found, in->declared->name, wanted);
}

static input *named(GArray *inputs, const char *name, gsize length) {
    for (guint i = 0; i < inputs->len; i++) {
        input *in = &g_array_index(inputs, input, i);
        if (strlen(in->declared->name) == length && strncmp(in->declared->name, name, length) == 0)
            return in;
    }
    return NULL;
}

static gboolean refuse_name(GArray *inputs, const char *what, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(inputs->len, 20); i++)
        g_string_append_printf(names, "%s'%.80s'", i ? ", " : "",
                               g_array_index(inputs, input, i).declared->name);
    return at_refuse(error,
                     "'%.200s' names no input, or one for the second time; the inputs are %s", what,
                     inputs->len ? names->str : "none");
}

static gboolean read_shapes(GArray *inputs, const char *text, GError **error) {
    g_autoptr(GRegex) entry =
        g_regex_new("[\\s,;]*([^[(]*?)\\s*[:=]\\s*[[(]((?:\\s*\\d{1,10}\\s*,?)*+)\\s*[])]",
                    G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(entry, text, 0);
    for (char **part = parts; *part; part += part[1] ? 3 : 1) {
        if (*g_strstrip(*part))
            return at_refuse(error, "--input-shapes is like 'x:[1,3,224,224] y:[1]', not '%.80s'",
                             text);
        if (!part[1])
            continue;
        input *in = named(inputs, part[1], strlen(part[1]));
        gint64 extents[AT_MAX_AXES + 1];
        int rank = 0;
        for (char *p = part[2]; rank <= AT_MAX_AXES && (p = strpbrk(p, G_CSET_DIGITS));)
            extents[rank++] = g_ascii_strtoll(p, &p, 10);
        if (!in || in->has_shape)
            return refuse_name(inputs, part[1], error);
        in->has_shape = TRUE;
        if (!narrow(in, extents, rank, "--input-shapes", error))
            return FALSE;
    }
    return TRUE;
}

/* A file with no name before it goes to the first input that has none. */
static gboolean assign_files(GArray *inputs, char *const *files, GError **error) {
    for (int with_name = 1; with_name >= 0; with_name--)
        for (char *const *file = files; *file; file++) {
            const char *sign = g_file_test(*file, G_FILE_TEST_EXISTS) ? NULL : strchr(*file, '=');
            if ((sign != NULL) != with_name)
                continue;
            input *in = sign ? named(inputs, *file, sign - *file) : NULL;
            for (guint i = inputs->len; !sign && i-- > 0;)
                in = g_array_index(inputs, input, i).path ? in : &g_array_index(inputs, input, i);
            if (!in || in->path)
                return refuse_name(inputs, *file, error);
            in->path = sign ? sign + 1 : *file;
        }
    return TRUE;
}

static void declare(void *data) {
    input *in = data;
    in->tensor = at_declared_tensor(in->network->graph, in->declared, &in->shape);
}

static void read_message(void *data) {
    input *in = data;
    in->read = at_onnx_tensor(in->file, in->network->graph, at_onnx_message(in->file));
}

/* What is not supported is reported with the operators. */
static gboolean attempt(input *in, void (*work)(void *), GError **error) {
    const char *reason = NULL;
    return at_graph_try(in->network->graph, work, in, &reason) != AT_GRAPH_MALFORMED ||
           at_refuse(error, "the input '%.80s': %s", in->declared->name, reason);
}

static void give_values(input *in, GBytes *values) {
    g_ptr_array_add(in->network->held, values);
    in->tensor.store->values = g_bytes_get_size(values) ? g_bytes_get_data(values, NULL) : "";
}

static gboolean read_pb(input *in, GError **error) {
    g_autoptr(at_onnx_file) file = in->file =
        at_onnx_open(in->path, &onnx__tensor__descriptor, error);
    if (!file || !attempt(in, read_message, error) ||
        (in->read.store && !narrow(in, in->read.extents, in->read.rank, in->path, error)) ||
        !attempt(in, declare, error))
        return FALSE;
    if (!in->tensor.store)
        return TRUE;
    if (!in->read.store || in->read.store->type != in->tensor.store->type)
        return at_refuse(error, "%s does not hold %s", in->path,
                         at_types[in->tensor.store->type].c_name);
    give_values(in, g_bytes_new(in->read.store->values, at_tensor_bytes(&in->read)));
    return TRUE;
}

static gboolean read_npy(input *in, GError **error) {
    g_autoptr(GArray) extents = at_npy_extents(in->path, error);
    if (!extents ||
        !narrow(in, (gint64 *)(void *)extents->data, (int)extents->len, in->path, error) ||
        !attempt(in, declare, error))
        return FALSE;
    if (!in->tensor.store)
        return TRUE;
    g_autoptr(GByteArray) values = g_byte_array_new();
    at_argument flat = {"the input", in->tensor.store->type, .extents = {in->tensor.store->count}};
    if (*flat.extents && !at_npy_read(in->path, &flat, values, error))
        return FALSE;
    give_values(in, g_byte_array_free_to_bytes(g_steal_pointer(&values)));
    return TRUE;
}

static gboolean make_tensor(input *in, GError **error) {
    if (in->path)
        return (g_str_has_suffix(in->path, ".pb") ? read_pb : read_npy)(in, error);
    gboolean is_open = in->shape.rank < 0 && in->declared->type && in->declared->type->tensor;
    for (int axis = 0; axis < in->shape.rank; axis++)
        is_open |= in->shape.extents[axis] < 0;
    g_autofree char *open = shape_text(&in->shape, "?"), *example = shape_text(&in->shape, "1");
    return is_open ? at_refuse(error,
                               "the input '%.80s' has open extents %s; fix them, as with "
                               "--input-shapes '%.80s:%s'",
                               in->declared->name, open, in->declared->name, example)
                   : attempt(in, declare, error);
}

/* Old models list their initializers as inputs too. */
static GArray *list_inputs(at_network *n) {
    const Onnx__Graph *source = ((const Onnx__Model *)at_onnx_message(n->file))->graph;
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *inputs = g_array_new(FALSE, FALSE, sizeof(input));
    for (size_t i = 0; i < source->n_initializers; i++)
        g_hash_table_add(taken, source->initializers[i]->name);
    for (size_t i = 0; i < source->n_inputs; i++)
        if (g_hash_table_add(taken, source->inputs[i]->name))
            g_array_append_vals(
                inputs, &(input){n, source->inputs[i], at_declared_shape(source->inputs[i])}, 1);
    return inputs;
}

gboolean at_network_add_inputs(at_network *n, const at_network_options *options, GError **error) {
    g_autoptr(GArray) inputs = list_inputs(n);
    if ((options->shapes && !read_shapes(inputs, options->shapes, error)) ||
        (options->files && !assign_files(inputs, options->files, error)))
        return FALSE;
    for (guint i = 0; i < inputs->len; i++) {
        input *in = &g_array_index(inputs, input, i);
        if (!make_tensor(in, error))
            return FALSE;
        if (in->tensor.store)
            in->tensor.store->place = i;
        g_array_append_vals(n->inputs, &(at_port){in->declared->name, in->tensor}, 1);
    }
    return TRUE;
}
