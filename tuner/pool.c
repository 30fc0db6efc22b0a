#include "tuner/pool.h"

#include "templates/default.h"
#include "tuner/ids.h"
#include "tuner/moves.h"

enum { MUTANTS = 240, CROSSES = 40, STRANGERS = 120, DESCENTS = 3, PRECEDENTS = 20 };

/* Takes over `config`, which may be NULL. */
static void add(at_pool *pool, at_config *config) {
    if (config && !at_ledger_has(pool->field->ledger, config) &&
        at_ids_add(pool->ids, at_config_id(config)))
        g_ptr_array_add(pool->samples, at_sample_new(config));
    else
        g_free(config);
}

void at_pool_add_mutants(at_pool *pool, const at_config *parent, at_knob_set free, guint count) {
    for (guint i = 0; i < count; i++)
        add(pool, at_mutate(parent, free, pool->field->rand));
}

at_pool *at_pool_gather(at_field *field, guint space, const at_archive *archive) {
    const at_space *points = g_ptr_array_index(field->ledger->spaces, space);
    at_pool *pool = g_new(at_pool, 1);
    *pool = (at_pool){field, g_ptr_array_new_with_free_func((GDestroyNotify)at_sample_free),
                      at_ids_new()};
    for (guint i = 0; i < STRANGERS + field->width; i++) {
        at_config *stranger = at_ledger_draw(field->ledger, space, field->rand);
        if (stranger && i < DESCENTS && points->estimate)
            at_config_descend(stranger, AT_ALL_KNOBS);
        add(pool, stranger);
    }
    for (guint i = 0; i < field->precedents->len; i++) {
        const at_precedent *precedent = &g_array_index(field->precedents, at_precedent, i);
        if (precedent->config->space != points || precedent->rank >= PRECEDENTS)
            continue;
        add(pool, at_config_copy(precedent->config));
        if (archive->learnt) /* some of its knobs suit its own shape alone */
            add(pool,
                at_cross(precedent->config, at_archive_sample(archive, 0)->config, field->rand));
    }
    for (guint i = 0; archive->learnt && i < MUTANTS + 4 * field->width; i++)
        at_pool_add_mutants(pool, at_archive_pick(archive, field->rand),
                            points->runtime_knobs && i % 2 ? points->runtime_knobs : AT_ALL_KNOBS,
                            1);
    for (guint i = 0; archive->learnt && i < CROSSES; i++) {
        const at_config *mother = at_archive_pick(archive, field->rand);
        add(pool, at_cross(mother, at_archive_pick(archive, field->rand), field->rand));
    }
    return pool;
}

void at_pool_free(at_pool *pool) {
    g_ptr_array_unref(pool->samples);
    g_hash_table_unref(pool->ids);
    g_free(pool);
}
