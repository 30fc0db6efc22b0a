#include "tuner/ledger.h"

#include "templates/walk.h"

enum { RANDOM_DRAWS = 30 };

static GHashTable *new_id_set(void) {
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static gboolean add_id(GHashTable *set, guint64 id) {
    return g_hash_table_add(set, g_memdup2(&id, sizeof id));
}

at_ledger *at_ledger_new(const GPtrArray *spaces) {
    at_ledger *ledger = g_new(at_ledger, 1);
    *ledger = (at_ledger){spaces, new_id_set(), new_id_set(), g_new0(at_config *, spaces->len),
                          g_new0(gboolean, spaces->len)};
    return ledger;
}

void at_ledger_free(at_ledger *ledger) {
    for (guint i = 0; i < ledger->spaces->len; i++)
        g_free(ledger->cursors[i]);
    g_free(ledger->cursors);
    g_free(ledger->exhausted);
    g_hash_table_unref(ledger->configs);
    g_hash_table_unref(ledger->builds);
    g_free(ledger);
}

gboolean at_ledger_add(at_ledger *ledger, const at_config *config) {
    add_id(ledger->builds, at_config_build_id(config));
    return add_id(ledger->configs, at_config_id(config));
}

gboolean at_ledger_has(const at_ledger *ledger, const at_config *config) {
    return g_hash_table_contains(ledger->configs, &(guint64){at_config_id(config)});
}

gboolean at_ledger_has_build(const at_ledger *ledger, const at_config *config) {
    return g_hash_table_contains(ledger->builds, &(guint64){at_config_build_id(config)});
}

/* Once random draws keep meeting what was tried, the grid finds what is left. */
at_config *at_ledger_draw(at_ledger *ledger, guint space, GRand *rand) {
    const at_space *points = g_ptr_array_index(ledger->spaces, space);
    for (int i = 0; rand && !ledger->exhausted[space] && i < RANDOM_DRAWS; i++) {
        g_autoptr(at_config) config = at_space_sample(points, rand);
        if (!config)
            break;
        if (!at_ledger_has(ledger, config))
            return g_steal_pointer(&config);
    }
    at_config **cursor = &ledger->cursors[space];
    while (!ledger->exhausted[space] && (!*cursor || at_ledger_has(ledger, *cursor))) {
        g_autoptr(at_config) previous = *cursor;
        *cursor = at_space_next(points, previous);
        ledger->exhausted[space] = !*cursor;
    }
    return *cursor ? at_config_copy(*cursor) : NULL;
}
