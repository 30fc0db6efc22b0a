/* Between trials and the rows of `measurements`. */
#pragma once

#include "db/sql.h"
#include "templates/key.h"
#include "templates/trial.h"

#include <math.h>

/* A row as it stands. Nothing says that its configuration is valid, or is one at all. */
typedef struct {
    char *template, *digest, *config, *message, *judged_at;
    at_status status;
    double cost, confirmed_cost, default_cost, error, valid_within; /* NAN where not known */
    gint64 workspace_bytes, packed_bytes, id, run, fingerprint, beaten_by;
} at_row;

#define AT_ROW_SELECT                                                                              \
    "SELECT m.template, m.digest, m.config, m.message, m.judged_at, m.status, m.cost, "            \
    "m.confirmed_cost, m.default_cost, m.error, m.valid_within, m.workspace_bytes, "               \
    "m.packed_bytes, m.id, m.run, m.fingerprint, m.beaten_by FROM measurements m "

/* The next row of a statement that starts with AT_ROW_SELECT, or NULL. */
at_row *at_row_next(at_log *log, sqlite3_stmt *rows);
void at_row_free(at_row *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_row, at_row_free)

static inline double at_row_best_known_cost(const at_row *row) {
    return isnan(row->confirmed_cost) ? row->cost : row->confirmed_cost;
}

/* NULL if the key has no space of the row's name. `*current` tells whether the row is of
 * that space as it is now, and valid; if not, the configuration is only the nearest match. */
at_trial *at_trial_from_row(const at_row *row, const at_key *key, gboolean *current);

/* The `config` column. */
char *at_config_column(const at_config *config);

/* The `fingerprint` column, which is part of the log's format. It is above 0, fits a double, and
 * does not depend on the order of the knobs in `config`, which has no spaces between its tokens. */
gint64 at_fingerprint(const char *template, const char *digest, const char *config);
