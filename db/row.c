#include "db/row.h"

#include <math.h>

at_row *at_row_next(at_log *log, sqlite3_stmt *rows) {
    if (!at_sql_row(log, rows))
        return NULL;
    at_row *row = g_new(at_row, 1);
    char **texts[] = {&row->template, &row->digest, &row->config, &row->message, &row->judged_at};
    double *reals[] = {&row->cost, &row->confirmed_cost, &row->default_cost, &row->error,
                       &row->valid_within};
    gint64 *integers[] = {&row->workspace_bytes, &row->packed_bytes, &row->id, &row->run,
                          &row->fingerprint,     &row->beaten_by};
    int column = 0;
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(at_sql_text(rows, column++));
    row->status = at_status_from_name(at_sql_text(rows, column++));
    for (guint i = 0; i < G_N_ELEMENTS(reals); i++)
        *reals[i] = at_sql_real(rows, column++);
    for (guint i = 0; i < G_N_ELEMENTS(integers); i++)
        *integers[i] = sqlite3_column_int64(rows, column++);
    return row;
}

void at_row_free(at_row *row) {
    g_free(row->template);
    g_free(row->digest);
    g_free(row->config);
    g_free(row->message);
    g_free(row->judged_at);
    g_free(row);
}

at_trial *at_trial_from_row(const at_row *row, const at_key *key, gboolean *current) {
    const at_space *space = at_key_space(key, row->template);
    g_autoptr(json_t) json = space ? json_loads(row->config, 0, NULL) : NULL;
    if (!json_is_object(json) || row->status == AT_STATUSES ||
        (row->status == AT_OK && !isfinite(row->cost)))
        return NULL;
    at_trial *trial = at_trial_new(at_config_from_json(space, json, current));
    /* What follows a dash tells only which configurations there were, and changes no result. */
    *current = *current &&
               strncmp(row->digest, space->digest, strcspn(space->digest, "-") + 1) == 0 &&
               at_config_is_valid(trial->config);
    trial->cost = row->cost;
    trial->confirmed_cost = row->confirmed_cost;
    trial->error = row->error;
    trial->workspace_bytes = row->workspace_bytes;
    trial->packed_bytes = row->packed_bytes;
    if (row->status != AT_OK)
        at_trial_fail(trial, row->status, "%s", row->message);
    return trial;
}

char *at_config_column(const at_config *config) {
    g_autoptr(json_t) json = at_config_to_json(config);
    return json_dumps(json, JSON_COMPACT);
}

/* A sum of hashes: one for each of the first two texts, and one for each knob of the third. */
gint64 at_fingerprint(const char *template, const char *digest, const char *config) {
    const guint64 odd = 0x9E3779B97F4A7C15U;
    const char *texts[] = {template, digest, config + (*config == '{')};
    guint64 sum = 0;
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        for (const char *p = texts[i]; *p; p += *p != '\0') {
            guint64 hash = i + 1;
            for (; *p && !(p[0] == ',' && p[1] == '"') && !(p[0] == '}' && !p[1]); p++)
                hash = (hash ^ hash >> 29 ^ (guchar)*p) * odd;
            sum += (hash ^ hash >> 32) * odd;
        }
    return (gint64)(sum >> 12) + 1;
}
