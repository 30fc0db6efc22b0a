/* Pad and Resize, as tables of where each output lies in the input. */
#include "model/operator.h"
#include "model/window.h"

#include <math.h>

enum { CONSTANT, REFLECT, EDGE, WRAP };

static gint64 padded_place(int mode, gint64 place, gint64 extent) {
    gint64 period = mode == WRAP ? extent : MAX(2 * extent - 2, 1);
    gint64 within = (place % period + period) % period;
    return mode == CONSTANT  ? (place >= 0 && place < extent ? place : -1)
           : mode == EDGE    ? CLAMP(place, 0, extent - 1)
           : within < extent ? within
                             : period - within;
}

static at_tensor pad(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 1);
    int mode = at_word_attribute(node, "mode",
                                 (const char *[]){"constant", "reflect", "edge", "wrap", NULL});
    at_numbers axes = at_axes_of(node, "axes", 3, x.rank);
    const gint64 *pads = at_counted_numbers(node, "pads", 1, 2 * axes.count, 0).wholes;
    at_tensor fill = at_has_input(node, 2) && at_tensor_count(&node->inputs[2])
                         ? at_reshaped(g, node->inputs[2], (at_tensor){0})
                         : at_float(node, at_real_attribute(node, "value", 0));
    at_padding *zeros = at_graph_allocate(g, 1, sizeof *zeros);
    gboolean has_zeros = mode == CONSTANT && at_is_constant(&fill) && at_tensor_get(&fill, 0) == 0;
    at_taps taps[AT_MAX_AXES] = {0};
    zeros->inner = x;
    for (int i = 0; i < axes.count; i++) {
        gint64 axis = axes.wholes[i], extent = x.extents[axis];
        gint64 before = zeros->before[axis] = pads[i],
               after = zeros->after[axis] = pads[axes.count + i];
        has_zeros &= MIN(before, after) >= 0;
        if (!extent || (MIN(before, after) < 0 && mode != CONSTANT))
            at_unsupported(g, "an empty tensor, or negative pads with no constant");
        if (before || after)
            taps[axis] = at_taps_new(g, before + extent + after, 1, FALSE);
        for (gint64 output = 0; output < taps[axis].outputs; output++)
            taps[axis].places[output] = (gint32)padded_place(mode, output - before, extent);
    }
    return at_resample(g, x, taps, AT_COMBINE_MOST, at_converted(g, fill, x.store->type),
                       has_zeros ? zeros : NULL);
}

enum { NEAREST, LINEAR, CUBIC };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, CORNERS, ASYMMETRIC, TENSORFLOW };
enum { HALF_DOWN, HALF_UP, DOWN, UP };

typedef struct {
    int mode, transformation, rounding;
    double cubic_factor;
    gboolean excludes_outside;
} resizing;

/* In single precision, which decides ties as other runtimes do. */
static float source_of(const resizing *r, float output, float extent, float outputs, float scale) {
    float centred = (output + 0.5F) / scale - 0.5F;
    switch (r->transformation) {
    case SYMMETRIC: return extent / 2 * (1 - outputs / (scale * extent)) + centred;
    case PYTORCH: return outputs > 1 ? centred : 0;
    case CORNERS: return outputs > 1 ? output * (extent - 1) / (outputs - 1) : 0;
    case ASYMMETRIC: return output / scale;
    case TENSORFLOW: return (output + 0.5F) / scale;
    default: return centred;
    }
}

static double first_tap(const resizing *r, double source) {
    const double nearest[] = {ceil(source - 0.5), floor(source + 0.5), floor(source), ceil(source)};
    return r->mode == NEAREST ? nearest[r->rounding] : floor(source) - (r->mode == CUBIC);
}

/* Keys's kernel for a cubic. */
static double weight_at(const resizing *r, double distance) {
    double a = r->cubic_factor, x = fabs(distance);
    return r->mode == LINEAR ? 1 - x
           : x <= 1          ? ((a + 2) * x - (a + 3)) * x * x + 1
                             : a * (((x - 5) * x + 8) * x - 4);
}

static at_taps resizing_taps(at_graph *g, const resizing *r, gint64 extent, gint64 outputs,
                             float scale) {
    int count = r->mode == NEAREST ? 1 : r->mode == LINEAR ? 2 : 4;
    at_taps taps = at_taps_new(g, outputs, count, count > 1);
    for (gint64 output = 0; output < outputs; output++) {
        double source = source_of(r, (float)output, (float)extent, (float)outputs, scale);
        double weights[4], sum = 0;
        for (int tap = 0; tap < count; tap++) {
            double place = first_tap(r, source) + tap,
                   inside = fmin(fmax(place, 0), (double)extent - 1);
            taps.places[output * count + tap] = (gint32)inside;
            sum += weights[tap] =
                r->excludes_outside && place != inside ? 0 : weight_at(r, source - place);
        }
        for (int tap = 0; taps.weights && tap < count; tap++)
            taps.weights[output * count + tap] = (float)(weights[tap] / sum);
    }
    return taps;
}

static resizing read_resizing(const at_node *node) {
    at_expect_attribute(node, "antialias", 0);
    at_word_attribute(node, "keep_aspect_ratio_policy", (const char *[]){"stretch", NULL});
    at_attribute(node, "extrapolation_value"); /* for tf_crop_and_resize alone */
    return (resizing){
        at_word_attribute(node, "mode", (const char *[]){"nearest", "linear", "cubic", NULL}),
        at_word_attribute(node, "coordinate_transformation_mode",
                          (const char *[]){"half_pixel", "half_pixel_symmetric",
                                           "pytorch_half_pixel", "align_corners", "asymmetric",
                                           "tf_half_pixel_for_nn", NULL}),
        at_word_attribute(
            node, "nearest_mode",
            (const char *[]){"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL}),
        at_real_attribute(node, "cubic_coeff_a", -0.75),
        at_whole_attribute(node, "exclude_outside", 0) != 0};
}

static at_tensor resize(at_node *node) {
    at_graph *g = node->graph;
    at_tensor x = at_input(node, 0, 1);
    resizing r = read_resizing(node);
    at_numbers axes = at_axes_of(node, "axes", -1, x.rank);
    gboolean has_sizes = at_has_input(node, 3) && at_tensor_count(&node->inputs[3]);
    const double *given =
        at_counted_numbers(node, has_sizes ? "sizes" : "scales", 2 + has_sizes, axes.count, 0)
            .reals;
    at_taps taps[AT_MAX_AXES] = {0};
    for (int i = 0; i < axes.count; i++) {
        gint64 extent = x.extents[axes.wholes[i]];
        double outputs = has_sizes ? given[i] : (float)given[i] * (float)extent;
        if (!(outputs >= 1 && outputs <= G_MAXINT32) || !extent)
            at_malformed(g, "it would resize an axis of %d to %g", (int)extent, outputs);
        /* ONNX's own tests and ONNX Runtime differ on what this means. */
        if (r.transformation == CORNERS && outputs != floor(outputs))
            at_unsupported(g, "align_corners with scales that give no whole size");
        float scale = has_sizes ? (float)outputs / (float)extent : (float)given[i];
        if (scale != 1)
            taps[axes.wholes[i]] = resizing_taps(g, &r, extent, (gint64)outputs, scale);
    }
    return at_resample(g, x, taps, r.mode == NEAREST ? AT_COMBINE_MOST : AT_COMBINE_SUM,
                       at_tensor_scalar(g, x.store->type, 0), NULL);
}

const at_operator at_resampling_operators[] = {{"Pad", 2, pad}, {"Resize", 11, resize}, {0}};
