#include "measure/errand.h"

void at_subject_clear(at_subject *subject) {
    g_clear_pointer(&subject->id, g_free);
    g_clear_pointer(&subject->harness, g_bytes_unref);
}

static void clear_entrant(gpointer data) {
    at_entrant *entrant = data;
    g_bytes_unref(entrant->library);
    g_free(entrant->symbol);
    g_array_unref(entrant->values);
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
