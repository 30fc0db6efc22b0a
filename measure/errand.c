#include "measure/errand.h"

void at_subject_clear(at_subject *subject) {
    g_clear_pointer(&subject->id, g_free);
    g_clear_pointer(&subject->harness, g_bytes_unref);
    g_clear_pointer(&subject->inputs, g_bytes_unref);
    g_clear_pointer(&subject->pattern, g_free);
}

GHashTable *at_files_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
}

gboolean at_is_inner_path(const char *path) {
    return !g_regex_match_simple("^/|^[./]*$|(^|/)\\.\\.(/|$)", path, G_REGEX_RAW, 0);
}

double at_entrant_report(const at_entrant *entrant, at_trial *trial) {
    const at_trial *result = entrant->result;
    trial->error = result->error;
    trial->packed_bytes = result->packed_bytes;
    trial->workspace_bytes = result->workspace_bytes;
    trial->run_seconds = result->run_seconds;
    if (result->status != AT_OK)
        at_trial_fail(trial, result->status, "%s", result->message);
    return result->cost;
}

static void free_invocation(at_invocation *call) {
    g_strfreev(call->run);
    g_strfreev(call->check);
    g_strfreev(call->variables);
    g_free(call->folder);
    g_clear_pointer(&call->files, g_hash_table_unref);
    g_free(call);
}

static void clear_entrant(gpointer data) {
    at_entrant *entrant = data;
    g_bytes_unref(entrant->library);
    g_bytes_unref(entrant->outputs);
    g_free(entrant->symbol);
    g_clear_pointer(&entrant->values, g_array_unref);
    g_clear_pointer(&entrant->invocation, free_invocation);
    at_trial_free(entrant->result);
}

at_errand *at_errand_new(const at_subject *subject, double heat_seconds) {
    at_errand *errand = g_new(at_errand, 1);
    *errand = (at_errand){subject, g_array_new(FALSE, FALSE, sizeof(at_entrant)), heat_seconds};
    g_array_set_clear_func(errand->entrants, clear_entrant);
    return errand;
}

void at_errand_free(at_errand *errand) {
    g_array_unref(errand->entrants);
    g_free(errand);
}

void at_errand_add(at_errand *errand, GBytes *library, const char *symbol, GArray *values,
                   gboolean pack_varies) {
    at_entrant entrant = {g_bytes_ref(library), g_strdup(symbol),
                          values ? values : g_array_new(FALSE, FALSE, sizeof(gint64)), pack_varies,
                          at_trial_new(NULL)};
    g_array_append_val(errand->entrants, entrant);
}

at_invocation *at_errand_invoke(at_errand *errand) {
    at_entrant entrant = {.result = at_trial_new(NULL), g_new0(at_invocation, 1)};
    g_array_append_val(errand->entrants, entrant);
    return entrant.invocation;
}
