/* From a model's nodes to a network's steps. */
#pragma once

#include "model/network.h"

/* Sets the outputs, the steps, and what is unsupported. The inputs are there already. */
gboolean at_network_lower(at_network *network, GError **error);
