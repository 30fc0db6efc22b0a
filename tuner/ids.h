/* Sets of configurations' ids, with no allocation for each. */
#pragma once

#include <glib.h>

static inline GHashTable *at_ids_new(void) {
    return g_hash_table_new(NULL, NULL);
}

/* FALSE if it was there already. */
static inline gboolean at_ids_add(GHashTable *ids, guint64 id) {
    return g_hash_table_add(ids, GSIZE_TO_POINTER(id)); // NOLINT(performance-no-int-to-ptr)
}

static inline gboolean at_ids_have(GHashTable *ids, guint64 id) {
    return g_hash_table_contains(ids, GSIZE_TO_POINTER(id)); // NOLINT(performance-no-int-to-ptr)
}
