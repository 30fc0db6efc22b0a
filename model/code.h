/* A network as C, with its weights inside. Of the model's names, only those of inputs and outputs
 * appear, made into plain words, in a comment. */
#pragma once

#include "emit/library.h"
#include "measure/scratch.h"
#include "model/network.h"

typedef struct {
    const at_network *network;
    const char *name;
    const at_setting *setting;
    const at_kernel *kernels; /* for each workload; their names do not count */
    /* A function that is declared ahead, and is called with each step's number after it; or NULL.
     */
    const char *after_step;
} at_network_code;

/* Unless it `stands_alone`, the source may need a file in `scratch`, which compiles far faster. */
char *at_network_source(const at_network_code *code, at_scratch *scratch, gboolean stands_alone,
                        GError **error);

/* As at_emit does. */
gboolean at_network_emit(const at_network_code *code, const char *path, GError **error);
