#include "model/onnx_file.h"

#include "host/files.h"
#include "templates/error.h"

/* A few bytes of a file can stand for a large message. */
static const double growth = 4, spare_bytes = 0x1p28, block_bytes = 48;

struct at_onnx_file {
    char *folder;
    gsize size;
    double room;
    ProtobufCAllocator allocator;
    ProtobufCMessage *message;
    GHashTable *by_location, *by_path; /* mapped files, which the second owns */
};

static void *allocate(void *data, size_t size) {
    at_onnx_file *file = data;
    file->room -= (double)size + block_bytes;
    return file->room >= 0 ? g_try_malloc(size + 1) : NULL;
}

static void release(void *data, void *block) {
    (void)data;
    g_free(block);
}

static gboolean parse(at_onnx_file *file, const char *path, const ProtobufCMessageDescriptor *kind,
                      GError **error) {
    g_autoptr(GError) problem = NULL;
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return at_refuse(error, "%s is no ordinary file", path);
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, &problem);
    if (!mapped)
        return at_refuse(error, "%s", problem->message);
    const char *bytes = g_mapped_file_get_contents(mapped);
    file->size = g_mapped_file_get_length(mapped);
    file->room = growth * (double)file->size + spare_bytes;
    if (file->size > G_MAXINT32)
        return at_refuse(error, "%s has over 2 GiB, which ONNX's format does not allow", path);
    file->message = protobuf_c_message_unpack(kind, &file->allocator, file->size, (guint8 *)bytes);
    if (!file->message && g_strstr_len(bytes, (gssize)MIN(file->size, 60), "git-lfs"))
        return at_refuse(error, "%s is only a pointer of Git LFS; run git lfs pull", path);
    return file->message ||
           at_refuse(error,
                     file->room < 0 ? "%s has far more parts than a model may have"
                                    : "%s is cut short, or is not in ONNX's format",
                     path);
}

at_onnx_file *at_onnx_open(const char *path, const ProtobufCMessageDescriptor *kind,
                           GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(at_onnx_file) file = g_new(at_onnx_file, 1);
    *file = (at_onnx_file){at_host_real_path(folder), .allocator = {allocate, release, file},
                           .by_location = g_hash_table_new(g_str_hash, g_str_equal),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                 (GDestroyNotify)g_mapped_file_unref)};
    return parse(file, path, kind, error) ? g_steal_pointer(&file) : NULL;
}

void at_onnx_close(at_onnx_file *file) {
    if (file->message)
        protobuf_c_message_free_unpacked(file->message, &file->allocator);
    g_hash_table_unref(file->by_location);
    g_hash_table_unref(file->by_path);
    g_free(file->folder);
    g_free(file);
}

const void *at_onnx_message(const at_onnx_file *file) {
    return file->message;
}

static const char *external_entry(const Onnx__Tensor *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external; i++)
        if (strcmp(tensor->external[i]->key, key) == 0)
            return tensor->external[i]->value;
    return "";
}

/* NULL sets `*trouble`. Links are followed before the place is judged. */
static GMappedFile *map_external(at_onnx_file *file, const char *location, const char **trouble) {
    GMappedFile *mapped = g_hash_table_lookup(file->by_location, location);
    if (mapped)
        return mapped;
    g_autofree char *joined = g_canonicalize_filename(location, file->folder),
                    *path = at_host_real_path(joined),
                    *inside = g_build_filename(file->folder, "/", NULL);
    *trouble = !g_str_has_prefix(path ? path : joined, inside)
                   ? "lies outside the model's folder; copy it there"
                   : "is missing, or cannot be read; keep it beside the model";
    if (!path || !g_str_has_prefix(path, inside) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    mapped = g_hash_table_lookup(file->by_path, path);
    if (!mapped && (mapped = g_mapped_file_new(path, FALSE, NULL))) {
        file->size += g_mapped_file_get_length(mapped);
        g_hash_table_insert(file->by_path, g_steal_pointer(&path), mapped);
    }
    g_hash_table_insert(file->by_location, (gpointer)location, mapped);
    return mapped;
}

double at_onnx_bytes(at_onnx_file *file) {
    const Onnx__Graph *graph = file->message->descriptor == &onnx__model__descriptor
                                   ? ((const Onnx__Model *)file->message)->graph
                                   : NULL;
    for (size_t i = 0; graph && i < graph->n_initializers; i++)
        if (graph->initializers[i]->is_external)
            map_external(file, external_entry(graph->initializers[i], "location"),
                         &(const char *){NULL});
    return (double)file->size;
}

at_type at_onnx_type(at_graph *graph, gint64 number) {
    static const at_type types[] = {AT_TYPES, AT_F32,   AT_U8, AT_I8,    AT_U16, AT_I16, AT_I32,
                                    AT_I64,   AT_TYPES, AT_U8, AT_TYPES, AT_F64, AT_U32, AT_U64};
    enum { STRING = 8, FLOAT16 = 10, BFLOAT16 = 16 };
    if (number >= 0 && number < (gint64)G_N_ELEMENTS(types) && types[number] != AT_TYPES)
        return types[number];
    at_unsupported(graph, "tensors of %s",
                   number == STRING     ? "strings"
                   : number == FLOAT16  ? "float16"
                   : number == BFLOAT16 ? "bfloat16"
                                        : at_graph_text(graph, "the type %.0f", (double)number));
}

static const void *external_values(at_onnx_file *file, at_graph *graph, const Onnx__Tensor *tensor,
                                   size_t size, gint64 count) {
    const char *location = external_entry(tensor, "location"), *trouble = NULL;
    GMappedFile *mapped = map_external(file, location, &trouble);
    if (!mapped)
        at_malformed(graph, "the file of weights '%.200s' %s", location, trouble);
    guint64 offset = g_ascii_strtoull(external_entry(tensor, "offset"), NULL, 10);
    const char *length = external_entry(tensor, "length");
    if (*length && g_ascii_strtoull(length, NULL, 10) != size * count)
        at_malformed(graph, "the length of '%.80s' does not fit its extents", tensor->name);
    if ((double)offset + (double)(size * count) > (double)g_mapped_file_get_length(mapped))
        at_malformed(graph, "the file of weights '%.200s' is cut short", location);
    const char *values = count ? g_mapped_file_get_contents(mapped) + offset : "";
    return offset % size ? memcpy(at_graph_allocate(graph, count, size), values, count * size)
                         : values;
}

/* Narrow types are listed as wider ones. */
static const void *listed_values(at_graph *graph, const Onnx__Tensor *t, at_type type,
                                 gint64 count) {
    const struct {
        at_type type;
        size_t count;
        const void *values;
    } lists[] = {{AT_F32, t->n_floats, t->floats},
                 {AT_F64, t->n_doubles, t->doubles},
                 {AT_I64, t->n_wide, t->wide},
                 {AT_U64, t->n_unsigneds, t->unsigneds},
                 {AT_I32, t->n_narrow, t->narrow}};
    guint which = 0;
    while (lists[which].type != (type == AT_U32 ? AT_U64 : type) && lists[which].type != AT_I32)
        which++;
    if (lists[which].count != (size_t)count)
        return NULL;
    if (lists[which].type == type && count)
        return lists[which].values;
    void *values = at_graph_allocate(graph, count, at_types[type].bytes);
    for (gint64 i = 0; i < count; i++) {
        double value = at_element_get(lists[which].type, lists[which].values, i);
        if (!at_type_holds(type, value))
            return NULL;
        at_element_set(type, values, i, value);
    }
    return values;
}

at_tensor at_onnx_tensor(at_onnx_file *file, at_graph *graph, const Onnx__Tensor *tensor) {
    at_type type = at_onnx_type(graph, tensor->type);
    if (tensor->n_extents > AT_MAX_AXES)
        at_unsupported(graph, "more than %d axes", AT_MAX_AXES);
    at_tensor t = {.rank = (int)tensor->n_extents};
    for (int axis = 0; axis < t.rank; axis++)
        t.extents[axis] = tensor->extents[axis];
    t = at_tensor_constant(graph, type, &t, NULL);
    size_t size = at_types[type].bytes;
    gint64 count = t.store->count;
    t.store->values = tensor->is_external ? external_values(file, graph, tensor, size, count)
                      : !tensor->raw.len  ? listed_values(graph, tensor, type, count)
                      : tensor->raw.len == size * count ? tensor->raw.data
                                                        : NULL;
    if (!t.store->values)
        at_malformed(graph, "the values of '%.80s' do not fit its type and its extents %s",
                     tensor->name, at_extents_text(graph, &t));
    return t;
}
