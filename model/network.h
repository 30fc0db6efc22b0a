/* An ONNX model as steps on planned memory, and the workloads of its layers. */
#pragma once

#include "model/layer.h"
#include "model/onnx_file.h"

enum { AT_MAX_NODES = 100000, AT_NETWORK_ALIGNMENT = 64 };

/* An input or an output, which lies in the order of its axes. */
typedef struct {
    const char *name;
    at_tensor tensor;
} at_port;

typedef struct at_network {
    at_onnx_file *file;
    at_graph *graph;
    GArray *inputs, *outputs; /* at_port, in the model's order */
    GPtrArray *held;          /* what holds the values of inputs */
    GPtrArray *steps;         /* those that are needed, in their order */
    GPtrArray *workloads;     /* distinct, with their counts */
    /* A list of what is not supported, or NULL. The steps are then only those that can be known. */
    char *unsupported;
    GPtrArray *constants; /* the stores that steps read, in the order of their places */
    gint64 constant_bytes, weight_bytes, tensor_bytes;
} at_network;

/* Each may be NULL. */
typedef struct {
    const char *shapes;         /* "x:[1,3,224,224] y:[1]" */
    char *const *files;         /* "[NAME=]FILE", of .npy or .pb */
    const GPtrArray *templates; /* users' */
} at_network_options;

at_network *at_network_read(const char *path, const at_network_options *options, GError **error);
void at_network_free(at_network *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_network, at_network_free)

/* Refuses one that has anything unsupported. */
gboolean at_network_check_whole(const at_network *network, GError **error);

/* Whether a layer's weights will have left the caches by its next run. */
gboolean at_network_runs_cold(const at_network *network);

/* The number of a layer's workload. */
guint at_network_workload_of(const at_network *network, const at_step *step);

static inline const at_port *at_port_of(const GArray *ports, guint index) {
    return &g_array_index(ports, at_port, index);
}

static inline gint64 at_tensor_bytes(const at_tensor *t) {
    return at_tensor_count(t) * (gint64)at_types[t->store->type].bytes;
}

static inline gint64 at_network_align(gint64 bytes) {
    return (bytes + AT_NETWORK_ALIGNMENT - 1) / AT_NETWORK_ALIGNMENT * AT_NETWORK_ALIGNMENT;
}
