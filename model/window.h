/* Steps in which an output combines several inputs along an axis: reductions, and by tables of taps
 * pools, padding, resizing and gathering. */
#pragma once

#include "model/tensor.h"

typedef enum { AT_COMBINE_SUM, AT_COMBINE_MOST } at_combining;

/* What each output along one axis reads. */
typedef struct {
    gint64 outputs, taps; /* with no taps, the axis stays as it is */
    gint32 *places;       /* [outputs][taps]; -1 is outside the input, and is left out */
    float *weights;       /* the same, for a sum of several */
} at_taps;

/* Zeros around a tensor. */
typedef struct {
    at_tensor inner;
    gint64 before[AT_MAX_AXES], after[AT_MAX_AXES];
} at_padding;

/* The input is [outer][rows][columns][inner]. A reduction takes away its columns. */
typedef struct at_window {
    at_combining combining;
    gint64 outer, extents[2], inner;
    at_taps taps[2];
    double factor;             /* of a reduction's sum */
    const at_padding *padding; /* if that is all that this step and those before it do */
} at_window;

/* The operands of a step that resamples. Without weights, those are left out. */
enum {
    AT_SOURCE,
    AT_FILL,
    AT_PLACES,
    AT_WEIGHTS_OF_TAPS = AT_PLACES + 2,
    AT_RESAMPLED_OPERANDS = 6
};

at_taps at_taps_new(at_graph *graph, gint64 outputs, gint64 taps, gboolean has_weights);

/* An output with no tap inside the input gets `fill`, a scalar. `padding` may be NULL. */
at_tensor at_resample(at_graph *graph, at_tensor t, const at_taps taps[AT_MAX_AXES],
                      at_combining combining, at_tensor fill, const at_padding *padding);

/* `axes` has a bit for each, which then has the extent 1. */
at_tensor at_reduce(at_graph *graph, at_tensor t, guint axes, at_combining combining,
                    gboolean is_mean);
