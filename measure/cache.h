/* Compiled libraries by the hash of what went into them, in the user's cache folder. The cache
 * only saves time: whatever goes wrong with it counts as a miss. */
#pragma once

#include <glib.h>

GBytes *at_cache_get(const char *key);
void at_cache_put(const char *key, GBytes *library);

/* Removes the entries used longest ago, down to a bound. */
void at_cache_prune(void);
