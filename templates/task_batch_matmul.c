#include "templates/convolution.h"
#include "templates/workload.h"

#include <math.h>

enum { B, M, N, K };

static const at_shape_key keys[] = {
    {"b", B, 1, 1, 1},
    {"m", M, 1, AT_REQUIRED, 1},
    {"n", N, 1, AT_REQUIRED, 1},
    {"k", K, 1, AT_REQUIRED, 1},
    {0},
};

static gboolean describe(const at_workload *workload, at_signature *signature, at_scope *facts,
                         GError **error) {
    const gint64 *s = workload->shape;
    at_signature as_convolution = {0};
    if (!at_product_describe(workload, (gint64[]){s[B], s[M], s[N], s[K]}, &as_convolution, facts,
                             error))
        return FALSE;
    double bound = 3 / sqrt((double)s[K]);
    signature->depth = (double)s[K];
    at_signature_add(signature, (at_argument){"a", AT_F32, AT_INPUT, {s[B], s[M], s[K]}, -1, 1});
    at_signature_add(signature,
                     (at_argument){"b", AT_F32, AT_INPUT, {s[B], s[N], s[K]}, -bound, bound});
    at_signature_add(signature, (at_argument){"output", AT_F32, AT_OUTPUT, {s[B], s[M], s[N]}});
    at_scope_set_integer(facts, "BATCHED", 1);
    return TRUE;
}

const at_task at_task_batch_matmul = {
    .name = "batch_matmul",
    .summary = "each a [m][k] times the transpose of its b [n][k]",
    .default_shape = "b=12,m=128,n=128,k=64",
    .keys = keys,
    .reference = "reference_conv2d.c",
    .describe = describe,
};
