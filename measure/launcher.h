/* Finding out how a launcher, such as an emulator, ssh or adb, or a board can start a runner. */
#pragma once

#include "measure/connection.h"
#include "measure/local_site.h"

/* Fills in the command of `launch`, and returns a connection that it gave. */
at_connection *at_launch_find(at_launch *launch, const at_local_options *options, GError **error);

void at_launch_clear(at_launch *launch);
