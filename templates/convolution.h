/* The shape of a convolution. A matrix product is one too: a 1x1 filter over a row of m pixels. */
#pragma once

#include "templates/task.h"

enum {
    AT_CONV_N,
    AT_CONV_H,
    AT_CONV_W,
    AT_CONV_CI,
    AT_CONV_CO,
    AT_CONV_KH,
    AT_CONV_KW,
    AT_CONV_STRIDE_H,
    AT_CONV_STRIDE_W,
    AT_CONV_PAD_TOP,
    AT_CONV_PAD_LEFT,
    AT_CONV_PAD_BOTTOM,
    AT_CONV_PAD_RIGHT,
    AT_CONV_DILATION_H,
    AT_CONV_DILATION_W,
    AT_CONV_GROUPS,
    AT_CONV_FIELDS,
};

/* at_task.describe, for a workload whose shape as a convolution is `shape`. */
gboolean at_convolution_describe(const at_workload *workload, const gint64 shape[AT_CONV_FIELDS],
                                 at_signature *signature, at_scope *facts, GError **error);

/* The same for a product with these sizes: batch, m, n, k. */
gboolean at_product_describe(const at_workload *workload, const gint64 sizes[4],
                             at_signature *signature, at_scope *facts, GError **error);
