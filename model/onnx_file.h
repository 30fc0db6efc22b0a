/* Files in ONNX's format, and the tensors in them. */
#pragma once

#include "model/onnx.pb-c.h"
#include "model/tensor.h"

typedef struct at_onnx_file at_onnx_file;

/* `kind` is the descriptor of a model or of a tensor. */
at_onnx_file *at_onnx_open(const char *path, const ProtobufCMessageDescriptor *kind,
                           GError **error);
void at_onnx_close(at_onnx_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_onnx_file, at_onnx_close)

const void *at_onnx_message(const at_onnx_file *file);

/* Its size, with that of the files that a model's initializers name. */
double at_onnx_bytes(at_onnx_file *file);

/* Truth values are uint8. */
enum { AT_ONNX_BOOL = 9 };
at_type at_onnx_type(at_graph *graph, gint64 number);

/* A constant, whose values last as long as the file and the graph. */
at_tensor at_onnx_tensor(at_onnx_file *file, at_graph *graph, const Onnx__Tensor *tensor);
