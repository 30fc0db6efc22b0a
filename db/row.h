/* Between trials and the rows of `measurements`. */
#pragma once

#include "db/sql.h"
#include "templates/key.h"
#include "templates/trial.h"

/* What at_trial_from_row reads, first in the row; further columns start at AT_TRIAL_COLUMNS. */
#define AT_TRIAL_SELECT                                                                            \
    "SELECT m.template, m.digest, m.config, m.status, m.cost, m.confirmed_cost, m.error, "         \
    "m.workspace_bytes, m.packed_bytes, m.message"
enum { AT_TRIAL_COLUMNS = 10 };

/* NULL if the key has no space of the row's name. `*current` tells whether the row is of
 * that space as it is now, and valid; if not, the configuration is only the nearest match. */
at_trial *at_trial_from_row(sqlite3_stmt *row, const at_key *key, gboolean *current);

/* The `config` column. */
char *at_config_column(const at_config *config);
