/* Where a network's stores lie. */
#pragma once

#include "model/network.h"

/* Gives constants their places in one block, and temporaries theirs in the workspace. Those share
 * room if no step needs both. */
void at_network_plan(at_network *network);
