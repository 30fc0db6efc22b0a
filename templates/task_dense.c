#include "templates/convolution.h"
#include "templates/workload.h"

enum { M, N, K };

static const at_shape_key keys[] = {
    {"m", M, 1, AT_REQUIRED, 1},
    {"n", N, 1, AT_REQUIRED, 1},
    {"k", K, 1, AT_REQUIRED, 1},
    {0},
};

gboolean at_product_describe(const at_workload *workload, const gint64 sizes[4],
                             at_signature *signature, at_scope *facts, GError **error) {
    gint64 shape[AT_CONV_FIELDS];
    for (int field = 0; field < AT_CONV_FIELDS; field++)
        shape[field] = field < AT_CONV_PAD_TOP || field > AT_CONV_PAD_RIGHT;
    shape[AT_CONV_N] = sizes[0];
    shape[AT_CONV_W] = sizes[1];
    shape[AT_CONV_CO] = sizes[2];
    shape[AT_CONV_CI] = sizes[3];
    return at_convolution_describe(workload, shape, signature, facts, error);
}

static gboolean describe(const at_workload *workload, at_signature *signature, at_scope *facts,
                         GError **error) {
    const gint64 *s = workload->shape;
    if (!at_product_describe(workload, (gint64[]){1, s[M], s[N], s[K]}, signature, facts, error))
        return FALSE;
    for (guint i = 0; i < signature->count; i++) {
        gint64 *extents = signature->arguments[i].extents;
        if (extents[3] && signature->arguments[i].role != AT_WEIGHTS)
            memcpy(extents, extents + 2, 2 * sizeof *extents);
        extents[2] = extents[3] = 0; /* a matrix */
    }
    return TRUE;
}

const at_task at_task_dense = {
    .name = "dense",
    .summary = "input [m][k] times the transpose of weights [n][k]",
    .default_shape = "m=128,n=768,k=768",
    .keys = keys,
    .has_epilogue = TRUE,
    .has_i8 = TRUE,
    .reference = "reference_conv2d.c",
    .describe = describe,
};
