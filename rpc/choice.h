/* Choosing the devices that a run is to use. */
#pragma once

#include "rpc/caller.h"

/* Sets `*chosen` to a device of the kind that most of the key's are. `*remark` says which were left
 * out, or is NULL. A key that is NULL or unknown is refused, with those that there are. */
gboolean at_choose_devices(at_caller *caller, const char *key, at_lab_device *chosen, char **remark,
                           GError **error);
