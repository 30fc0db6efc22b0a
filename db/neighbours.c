#include "db/neighbours.h"

#include "db/kin.h"
#include "db/row.h"
#include "templates/calibration.h"
#include "templates/metric.h"
#include "templates/walk.h"
#include "templates/workload_list.h"

#include <math.h>

enum { MOST_NEIGHBOURS = 4, MOST_EXAMINED = 16, BEST_TRIALS = 100, OTHER_TRIALS = 150 };

/* At this distance, kinship is a half. */
static const double half_kinship = 4;

/* Its best trials, then an even sample of the rest, so that what to avoid is known too. */
static GPtrArray *read_trials(at_log *log, gint64 id, const at_key *key) {
    GPtrArray *trials = g_ptr_array_new_with_free_func((GDestroyNotify)at_trial_free);
    gint64 count = at_sql_finish(
        log, at_sql(log, "SELECT count(*) FROM measurements WHERE problem = ?", "i", id));
    sqlite3_stmt *rows = at_sql(log,
                                AT_ROW_SELECT "WHERE problem = ? ORDER BY confirmed_cost IS NULL, "
                                              "beaten_by IS NOT NULL, cost IS NULL, cost",
                                "i", id);
    gint64 place = 0;
    for (at_row *row; (row = at_row_next(log, rows)); at_row_free(row), place++) {
        gboolean current = FALSE;
        at_trial *trial = place < BEST_TRIALS || place % (1 + count / OTHER_TRIALS) == 0
                              ? at_trial_from_row(row, key, &current)
                              : NULL;
        if (trial)
            g_ptr_array_add(trials, trial);
    }
    return trials;
}

static gboolean carry_over(const GPtrArray *trials, const at_key *key, at_precedent precedent,
                           GArray *precedents) {
    double best = trials->len ? ((const at_trial *)g_ptr_array_index(trials, 0))->cost : NAN;
    at_calibration calibration = {0};
    for (guint i = 0; i < trials->len; i++) {
        const at_trial *trial = g_ptr_array_index(trials, i);
        at_calibration_add(&calibration, trial->config, trial->cost, best);
    }
    for (guint i = 0; at_gain(best, best) > 0 && i < trials->len; i++) {
        const at_trial *trial = g_ptr_array_index(trials, i);
        const at_space *space = at_key_space(key, trial->config->space->name);
        double foreseen = trial->config->space->estimate && best > 0
                              ? at_calibration_cost(&calibration, at_config_rate(trial->config))
                              : best;
        if (!space || isnan(foreseen))
            continue;
        gboolean exact = FALSE;
        g_autoptr(json_t) knobs = at_config_to_json(trial->config);
        g_autoptr(at_config) nearest = at_config_from_json(space, knobs, &exact);
        precedent.surprise = fmax(at_gain(foreseen, trial->cost), 0);
        precedent.config = at_config_repair(nearest);
        if (precedent.config) {
            g_array_append_val(precedents, precedent);
            precedent.rank++;
        }
    }
    return precedent.rank > 0;
}

static double read_headroom(at_log *log, gint64 id) {
    sqlite3_stmt *winners = at_sql(log,
                                   "SELECT default_cost, confirmed_cost FROM measurements WHERE "
                                   "problem = ? AND confirmed_cost NOTNULL",
                                   "i", id);
    double gain = NAN;
    while (at_sql_row(log, winners))
        gain = fmax(gain, at_gain(at_sql_real(winners, 0), at_sql_real(winners, 1)));
    return 1 - 1 / gain;
}

/* A neighbour's trials are read in its own spaces, where their estimates hold. */
static gboolean add_neighbour(at_log *log, const at_kin *n, const at_key *key,
                              const at_problem *problem, guint source, GArray *precedents) {
    g_autoptr(at_workload) workload = NULL;
    g_autoptr(at_problem) theirs = NULL;
    sqlite3_stmt *row =
        at_sql(log, "SELECT workload, target, threads, cache = 'cold' FROM problems WHERE id = ?",
               "i", n->id);
    if (problem && at_sql_row(log, row)) {
        at_setting setting = problem->setting;
        setting.threads = CLAMP(sqlite3_column_int(row, 2), 1, AT_MAX_THREADS);
        setting.cold_cache = sqlite3_column_int(row, 3);
        workload = at_workload_parse(key->task, at_sql_text(row, 0), setting.templates, NULL);
        if (workload && at_target_parse(at_sql_text(row, 1), &setting.cpu, &setting.target, NULL))
            theirs = at_problem_new(workload, &setting, NULL);
    }
    sqlite3_reset(row);
    if (problem && !theirs)
        return FALSE;
    g_autoptr(GPtrArray) trials = read_trials(log, n->id, theirs ? &theirs->key : key);
    return carry_over(trials, key,
                      (at_precedent){.source = source,
                                     .headroom = read_headroom(log, n->id),
                                     .kinship = exp2(-n->distance / half_kinship)},
                      precedents);
}

static void clear_precedent(gpointer precedent) {
    g_free(((at_precedent *)precedent)->config);
}

GArray *at_log_precedents(at_log *log, const at_key *key, const at_problem *problem,
                          GError **error) {
    g_autoptr(GArray) precedents = g_array_new(FALSE, FALSE, sizeof(at_precedent));
    g_array_set_clear_func(precedents, clear_precedent);
    g_autoptr(GArray) neighbours = at_log_kin(log, key, MOST_EXAMINED);
    for (guint i = 0, sources = 0; i < neighbours->len && sources < MOST_NEIGHBOURS; i++) {
        const at_kin *n = &g_array_index(neighbours, at_kin, i);
        if (n->differences)
            sources += add_neighbour(log, n, key, problem, sources, precedents);
    }
    return at_sql_check(log, error) ? g_steal_pointer(&precedents) : NULL;
}
