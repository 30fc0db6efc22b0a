/* Many networks, compiled as one library and called in this process. */
#pragma once

#include "model/network.h"

typedef struct test_networks test_networks;

/* With every warning as an error, and for the target `c` in strict C99. */
test_networks *networks_new(const char *target, const char *cc, int threads);
void networks_free(test_networks *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(test_networks, networks_free)

/* Takes it over, and returns its number. Its layers get their default kernels. */
guint networks_add(test_networks *all, at_network *network);

/* Once all have been added. Inputs without values get random ones, the same each time. Returns the
 * outputs as tensors that last as long as the network. */
const at_tensor *networks_run(test_networks *all, guint number);

/* Over the largest that is expected; infinite if their extents, types or NaNs differ. */
double tensor_error(const at_tensor *found, const at_tensor *expected);
