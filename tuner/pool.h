/* The untried configurations of one space that a cost model chooses from in one round. */
#pragma once

#include "tuner/archive.h"
#include "tuner/strategy.h"

typedef struct {
    at_field *field;
    GPtrArray *samples;
    GHashTable *ids;
} at_pool;

/* Mostly relatives of the archive's good trials; also random ones, and the best precedents. */
at_pool *at_pool_gather(at_field *field, guint space, const at_archive *archive);
void at_pool_free(at_pool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_pool, at_pool_free)

/* Adds up to `count` that differ from `parent` in the knobs of `free`. */
void at_pool_add_mutants(at_pool *pool, const at_config *parent, at_knob_set free, guint count);
