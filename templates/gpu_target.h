/* The targets `cuda` and `opencl`, in TVM's syntax. */
#pragma once

#include "templates/gpu.h"
#include "templates/scope.h"

/* NULL for AT_NO_GPU. */
extern const char *const at_gpu_api_names[AT_GPU_APIS];

/* The one that a target's text starts with. `text` may be NULL. */
at_gpu_api at_gpu_api_of(const char *text);

/* `options` follow the API's name. What they leave open is taken from `device` if that can run the
 * code, and otherwise suits any. */
gboolean at_gpu_parse(at_gpu_api api, char *const *options, const at_gpu *device, at_gpu *gpu,
                      GError **error);
char *at_gpu_text(const at_gpu *gpu);

/* Refuses a target whose code `device` cannot run. */
gboolean at_gpu_check_device(const at_gpu *gpu, const at_gpu *device, GError **error);

/* Sets IS_CUDA and IS_OPENCL, and for a GPU the names that start with GPU_. */
void at_gpu_add_facts(const at_gpu *gpu, at_scope *facts);
