#include "tuner/strategy.h"

#include "templates/error.h"

extern const at_strategy at_strategy_model, at_strategy_random, at_strategy_grid;

const at_strategy *const at_strategies[] = {&at_strategy_model, &at_strategy_random,
                                            &at_strategy_grid, NULL};

const at_strategy *at_strategy_find(const char *name, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (const at_strategy *const *strategy = at_strategies; *strategy; strategy++) {
        if (g_ascii_strcasecmp((*strategy)->name, name) == 0)
            return *strategy;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*strategy)->name);
    }
    at_refuse(error, "unknown tuner '%s'; there are %s", name, known->str);
    return NULL;
}

gboolean at_field_propose(at_field *field, at_config *config) {
    gboolean taken =
        config && field->round->len < field->room && at_ledger_add(field->ledger, config);
    if (taken)
        g_ptr_array_add(field->round, config);
    else
        g_free(config);
    return taken;
}

void at_field_propose_draws(at_field *field, guint count, gboolean random) {
    guint spaces = field->ledger->spaces->len, space = g_hash_table_size(field->ledger->configs);
    for (guint misses = 0; count && misses < spaces; space++) {
        gboolean taken = at_field_propose(
            field, at_ledger_draw(field->ledger, space % spaces, random ? field->rand : NULL));
        misses = taken ? 0 : misses + 1;
        count -= taken;
    }
}
