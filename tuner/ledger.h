/* Which configurations have been tried or are on their way, so that none is tried twice. */
#pragma once

#include "templates/config.h"

typedef struct {
    const GPtrArray *spaces;
    GHashTable *configs, *builds; /* sets of ids; of builds only where settings share them */
    at_config **cursors;          /* for each space, how far the grid has been walked */
    gboolean *exhausted;
    guint build_count;
} at_ledger;

at_ledger *at_ledger_new(const GPtrArray *spaces);
void at_ledger_free(at_ledger *ledger);

/* FALSE if it was there already. */
gboolean at_ledger_add(at_ledger *ledger, const at_config *config);
gboolean at_ledger_has(const at_ledger *ledger, const at_config *config);
gboolean at_ledger_has_build(const at_ledger *ledger, const at_config *config);

/* The number of its space. */
guint at_ledger_space_of(const at_ledger *ledger, const at_config *config);

/* An untried configuration of space number `space`, which is not yet added; NULL once there is
 * none. Random, or with no `rand` the next on the grid. */
at_config *at_ledger_draw(at_ledger *ledger, guint space, GRand *rand);
