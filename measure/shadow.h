/* A private stand-in for the current folder, in which a build finds its sources and may write. */
#pragma once

#include <glib.h>

/* Makes `folder`. The nearest files and folders are copied, up to a bound; so is each file in the
 * set `named`. Hidden folders, and whatever is left, become links. */
gboolean at_shadow_make(const char *folder, GHashTable *named, GError **error);
