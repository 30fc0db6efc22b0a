#include "tuner/strategy.h"

#include "templates/default.h"
#include "templates/error.h"

extern const at_strategy at_strategy_model, at_strategy_random, at_strategy_grid, at_strategy_ga,
    at_strategy_anneal, at_strategy_xgb;

const at_strategy *const at_strategies[] = {&at_strategy_model,
                                            &at_strategy_random,
                                            &at_strategy_grid,
                                            &at_strategy_ga,
                                            &at_strategy_anneal,
                                            &at_strategy_xgb,
                                            NULL};

const at_strategy *at_strategy_find(const char *name, GError **error) {
    g_autofree char *lower = g_strdelimit(g_ascii_strdown(name, -1), "-", '_');
    g_autoptr(GString) known = g_string_new(NULL);
    for (const at_strategy *const *strategy = at_strategies; *strategy; strategy++) {
        if (strcmp((*strategy)->name, lower) == 0 ||
            ((*strategy)->aliases && g_strv_contains((*strategy)->aliases, lower)))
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

static gboolean names_a_default(const at_space *space) {
    gboolean has_default = FALSE;
    for (guint i = 0; i < space->knobs->len; i++)
        has_default |= at_space_knob(space, i)->preferred != NULL;
    return has_default || space->estimate;
}

gboolean at_field_propose_openings(at_field *field) {
    guint before = field->round->len;
    for (guint i = 0; i < field->precedents->len; i++) {
        const at_precedent *precedent = &g_array_index(field->precedents, at_precedent, i);
        if (precedent->rank == 0)
            at_field_propose(field, at_config_copy(precedent->config));
    }
    for (guint i = 0;
         !field->precedents->len && !field->has_opened && i < field->ledger->spaces->len; i++) {
        const at_space *space = g_ptr_array_index(field->ledger->spaces, i);
        if (names_a_default(space))
            at_field_propose(field, at_space_default(space, NULL));
    }
    field->has_opened = field->has_opened || field->round->len < field->room;
    return field->round->len > before;
}
