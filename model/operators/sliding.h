/* How a filter or a pool slides over the axes after the batch and the channels. */
#pragma once

#include "model/node.h"

typedef struct {
    gint64 taps, stride, dilation, before, after, outputs;
} at_slide;

/* `taps` has a number for each such axis. */
void at_read_slides(const at_node *node, const at_tensor *input, const gint64 *taps,
                    gboolean rounds_up, at_slide slides[AT_MAX_AXES]);
