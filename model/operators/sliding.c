#include "model/operators/sliding.h"

enum { AS_GIVEN, VALID, SAME_UPPER, SAME_LOWER, MOST = 1 << 20 };

static void pad_to_same(at_slide *s, gint64 extent, gboolean is_upper) {
    gint64 last_start = (extent - 1) / s->stride * s->stride;
    gint64 both = MAX(0, last_start + (s->taps - 1) * s->dilation + 1 - extent);
    s->before = is_upper ? both / 2 : both - both / 2;
    s->after = both - s->before;
}

void at_read_slides(const at_node *node, const at_tensor *input, const gint64 *taps,
                    gboolean rounds_up, at_slide slides[AT_MAX_AXES]) {
    int count = input->rank - 2;
    int padding = at_word_attribute(
        node, "auto_pad", (const char *[]){"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL});
    const gint64 *strides = at_counted_numbers(node, "strides", -1, count, 1).wholes,
                 *dilations = at_counted_numbers(node, "dilations", -1, count, 1).wholes,
                 *pads = at_counted_numbers(node, "pads", -1, 2 * count, 0).wholes;
    for (int i = 0; i < count; i++) {
        gint64 extent = input->extents[i + 2];
        at_slide s = {taps[i], strides[i], dilations[i], padding ? 0 : pads[i],
                      padding ? 0 : pads[count + i]};
        if (MIN(MIN(s.taps, s.stride), s.dilation) < 1 || MIN(s.before, s.after) < 0 ||
            MAX(MAX(s.taps, s.stride), s.dilation) > MOST || MAX(s.before, s.after) > MOST)
            at_malformed(node->graph,
                         "its kernel_shape, strides, dilations or pads are out of range");
        if (padding >= SAME_UPPER)
            pad_to_same(&s, extent, padding == SAME_UPPER);
        gint64 room = s.before + extent + s.after - (s.taps - 1) * s.dilation - 1;
        if (room < 0 && !(rounds_up && room > -s.stride))
            at_malformed(node->graph, "its kernel is larger than its input %s",
                         at_extents_text(node->graph, input));
        s.outputs = (room + (rounds_up ? s.stride - 1 : 0)) / s.stride + 1;
        /* Rounding up adds no window that starts past the input. */
        s.outputs -= rounds_up && (s.outputs - 1) * s.stride >= s.before + extent;
        slides[i] = s;
    }
}
