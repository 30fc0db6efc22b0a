/* Finding out how a launcher, such as an emulator, ssh or adb, can start a runner. */
#pragma once

#include "measure/connection.h"

/* Fills in the command of `launch`, and returns a connection that it gave. `launcher` and `runner`
 * may be NULL. Without `runner`, it is `own_runner`, or else is built for the device. */
at_connection *at_launch_find(at_launch *launch, const char *launcher, const char *runner,
                              const char *own_runner, GError **error);

void at_launch_clear(at_launch *launch);
