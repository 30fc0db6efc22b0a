#include "tuner/ledger.h"

#include "templates/walk.h"
#include "tuner/ids.h"

enum { RANDOM_DRAWS = 30 };

at_ledger *at_ledger_new(const GPtrArray *spaces) {
    at_ledger *ledger = g_new(at_ledger, 1);
    *ledger = (at_ledger){spaces, at_ids_new(), at_ids_new(), g_new0(at_config *, spaces->len),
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
    gboolean is_new = at_ids_add(ledger->configs, at_config_id(config));
    ledger->build_count += config->space->runtime_knobs
                               ? at_ids_add(ledger->builds, at_config_build_id(config))
                               : is_new;
    return is_new;
}

gboolean at_ledger_has(const at_ledger *ledger, const at_config *config) {
    return at_ids_have(ledger->configs, at_config_id(config));
}

gboolean at_ledger_has_build(const at_ledger *ledger, const at_config *config) {
    return config->space->runtime_knobs ? at_ids_have(ledger->builds, at_config_build_id(config))
                                        : at_ledger_has(ledger, config);
}

guint at_ledger_space_of(const at_ledger *ledger, const at_config *config) {
    guint index = 0;
    g_ptr_array_find((GPtrArray *)ledger->spaces, config->space, &index);
    return index;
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
