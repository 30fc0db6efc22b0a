#include "db/row.h"

#include <math.h>

at_trial *at_trial_from_row(sqlite3_stmt *row, const at_key *key, gboolean *current) {
    const at_space *space = at_key_space(key, at_sql_text(row, 0));
    g_autoptr(json_t) json = space ? json_loads(at_sql_text(row, 2), 0, NULL) : NULL;
    at_status status = at_status_from_name(at_sql_text(row, 3));
    if (!json_is_object(json) || status == AT_STATUSES ||
        (status == AT_OK && !(at_sql_real(row, 4) > 0)))
        return NULL;
    at_trial *trial = at_trial_new(at_config_from_json(space, json, current));
    *current = *current && strcmp(at_sql_text(row, 1), space->digest) == 0 &&
               at_config_is_valid(trial->config);
    trial->cost = at_sql_real(row, 4);
    trial->confirmed_cost = at_sql_real(row, 5);
    trial->error = at_sql_real(row, 6);
    trial->workspace_bytes = sqlite3_column_int64(row, 7);
    trial->packed_bytes = sqlite3_column_int64(row, 8);
    if (status != AT_OK)
        at_trial_fail(trial, status, "%s", at_sql_text(row, 9));
    return trial;
}

char *at_config_column(const at_config *config) {
    g_autoptr(json_t) json = at_config_to_json(config);
    return json_dumps(json, JSON_COMPACT);
}
