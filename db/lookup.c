#include "db/lookup.h"

#include "db/winner.h"
#include "templates/default.h"
#include "templates/metric.h"
#include "templates/walk.h"
#include "templates/workload_list.h"

#include <math.h>

enum { MOST_EXAMINED = 8, MOST_LENDERS = 3 };

/* What suits a workload further off is as likely to harm as to help. */
static const double farthest = 6;

/* Tensors this much larger than the lender's may come from a further cache, and need prefetches and
 * blocks that the lender did best without. Below the floor, all are in the nearest ones. */
static const double most_growth = 4, floor_bytes = 0x1p16;

/* A winner that is less far ahead of its default may owe that to noise. */
static const double real_gain = 1.03;

/* A borrowed configuration is not used if its template rates it this much worse than the default:
 * one from another target or thread count, and one from another shape. */
static const double machine_margin = 1.3, shape_margin = 1.02;

typedef struct {
    const at_key *key;
    const GPtrArray *templates;
    gboolean has_doubt;
} inquiry;

/* Keeps the trial that it decoded last. */
typedef struct {
    const at_key *key;
    at_trial *trial;
    gint64 id;
} decoder;

static gboolean is_current(const at_row *row, gpointer data) {
    decoder *d = data;
    gboolean current = FALSE;
    g_clear_pointer(&d->trial, at_trial_free);
    d->trial = at_trial_from_row(row, d->key, &current);
    d->id = row->id;
    return d->trial && current;
}

static gboolean has_space(const at_row *row, gpointer key) {
    return at_key_space(key, row->template) != NULL;
}

static gboolean is_vouched_for(const at_row *row, gpointer data) {
    inquiry *i = data;
    const at_template *template = at_templates_find(i->templates, row->template);
    if (!template || strcmp(template->digest, row->digest) != 0)
        return FALSE;
    i->has_doubt |= row->valid_within != i->key->tolerance;
    return TRUE;
}

static at_row *find_exact(at_log *log, const GArray *relatives, double tolerance, at_row_test test,
                          gpointer data) {
    at_row *row = NULL;
    for (guint i = 0;
         !row && i < relatives->len && !g_array_index(relatives, at_kin, i).differences; i++)
        row = at_log_winner(log, g_array_index(relatives, at_kin, i).id, tolerance, test, data);
    return row;
}

/* Within one transaction, the file is locked once and does not change. */
static void begin(at_log *log) {
    at_sql_finish(log, at_sql(log, "BEGIN", ""));
}

static gboolean end(at_log *log, GError **error) {
    at_sql_finish(log, at_sql(log, "COMMIT", ""));
    return at_sql_check(log, error);
}

gboolean at_lookup_vouched(at_log *log, const at_key *key, const GPtrArray *templates, at_row **row,
                           GError **error) {
    inquiry i = {key, templates};
    begin(log);
    g_autoptr(GArray) relatives = at_log_relatives(log, key);
    *row = find_exact(log, relatives, key->tolerance, is_vouched_for, &i);
    gboolean succeeded = end(log, error);
    if (i.has_doubt || !succeeded)
        g_clear_pointer(row, at_row_free);
    return succeeded;
}

/* A record of a similar problem. */
typedef struct {
    at_trial *trial; /* with the nearest values that this problem's knobs have */
    guint differences;
    gboolean is_in_doubt; /* it did hardly better than its default */
} loan;

static void clear_loan(gpointer l) {
    at_trial_free(((loan *)l)->trial);
}

static gboolean may_lend(const at_kin *kin, const at_problem *problem) {
    const at_workload *borrower = problem->workload;
    if (!(kin->differences >> AT_PART_WORKLOAD & 1))
        return TRUE;
    g_autoptr(at_workload) lender = kin->apart <= farthest
                                        ? at_workload_parse(borrower->task->name, kin->workload,
                                                            problem->setting.templates, NULL)
                                        : NULL;
    return lender && at_signature_bytes(&borrower->signature) <=
                         most_growth * MAX(at_signature_bytes(&lender->signature), floor_bytes);
}

static void gather_loans(at_log *log, const at_problem *problem, const GArray *kin, guint most,
                         GArray *loans) {
    const at_key *key = &problem->key;
    for (guint i = 0; i < kin->len && loans->len < most; i++) {
        const at_kin *k = &g_array_index(kin, at_kin, i);
        g_autoptr(at_row) row = may_lend(k, problem) ? at_log_winner(log, k->id, key->tolerance,
                                                                     has_space, (gpointer)key)
                                                     : NULL;
        gboolean current = FALSE;
        loan l = {row ? at_trial_from_row(row, key, &current) : NULL, k->differences};
        if (!l.trial)
            continue;
        if (!k->differences || strcmp(row->digest, l.trial->config->space->digest) != 0)
            l.differences |= 1U << AT_PART_TEMPLATE;
        l.is_in_doubt = at_gain(row->default_cost, at_row_best_known_cost(row)) < real_gain;
        g_array_append_val(loans, l);
    }
}

/* Sets the answer's trial if it is tuned. */
static gboolean read_log(at_log *log, const at_problem *problem, at_answer *answer, GArray *loans,
                         GError **error) {
    const at_key *key = &problem->key;
    begin(log);
    g_autoptr(GArray) relatives = at_log_relatives(log, key);
    decoder d = {key};
    g_autoptr(at_row) row = find_exact(log, relatives, key->tolerance, is_current, &d);
    if (row && (row->id == d.id || is_current(row, &d)))
        answer->trial = g_steal_pointer(&d.trial);
    else
        gather_loans(log, problem, relatives, 1, loans);
    g_clear_pointer(&d.trial, at_trial_free);
    if (!row && !loans->len) {
        g_autoptr(GArray) kin = at_log_kin(log, key, MOST_EXAMINED);
        gather_loans(log, problem, kin, MOST_LENDERS, loans);
    }
    return end(log, error);
}

/* Sizes that suit another shape seldom divide this one. What the estimate cannot see, such as an
 * order of loops, is still worth taking over where it paid. */
static at_config *fit_to_shape(const loan *l, const at_config *fallback) {
    const at_config *foreign = l->trial->config;
    g_autoptr(at_config) config = at_config_repair(foreign);
    double bound = shape_margin * at_config_rate(fallback);
    if (config && at_config_rate(config) > bound && foreign->space == fallback->space) {
        g_autoptr(at_config) blend = at_config_copy(l->is_in_doubt ? fallback : config);
        at_config_take_estimated(blend, fallback);
        return at_config_repair(blend);
    }
    if (config && at_config_rate(config) > bound)
        at_config_descend(config, config->space->runtime_knobs);
    return !config || at_config_rate(config) > bound ? NULL : g_steal_pointer(&config);
}

/* A valid configuration, or NULL if the default promises more. */
static at_config *fit(const loan *l, const at_config *fallback) {
    if (l->differences >> AT_PART_WORKLOAD & 1)
        return fit_to_shape(l, fallback);
    g_autoptr(at_config) config = at_config_repair(l->trial->config);
    if (config && l->differences >> AT_PART_THREADS & 1)
        at_config_descend(config, config->space->runtime_knobs);
    gboolean same_machine = !(l->differences & (1U << AT_PART_TARGET | 1U << AT_PART_THREADS));
    return !config || (!same_machine &&
                       at_config_rate(config) > machine_margin * at_config_rate(fallback))
               ? NULL
               : g_steal_pointer(&config);
}

static void borrow(at_answer *answer, const GArray *loans) {
    for (guint i = 0; i < loans->len && answer->origin == AT_DEFAULT; i++) {
        const loan *l = &g_array_index(loans, loan, i);
        at_config *config = fit(l, answer->trial->config);
        answer->differences = config || !i ? l->differences : answer->differences;
        if (!config)
            continue;
        g_free(answer->trial->config);
        answer->trial->config = config;
        answer->origin = AT_NEAREST;
        answer->recorded_cost = at_trial_best_known_cost(l->trial);
    }
}

at_answer *at_lookup(at_log *log, const at_problem *problem, GError **error) {
    g_autoptr(at_answer) answer = g_new0(at_answer, 1);
    g_autoptr(GArray) loans = g_array_new(FALSE, FALSE, sizeof(loan));
    g_array_set_clear_func(loans, clear_loan);
    if (log && !read_log(log, problem, answer, loans, error))
        return NULL;
    if (answer->trial) {
        answer->recorded_cost = at_trial_best_known_cost(answer->trial);
        return g_steal_pointer(&answer);
    }
    at_config *config = at_spaces_default(problem->spaces, error);
    if (!config)
        return NULL;
    *answer = (at_answer){AT_DEFAULT, at_trial_new(config), 0, NAN};
    borrow(answer, loans);
    return g_steal_pointer(&answer);
}

void at_answer_free(at_answer *answer) {
    g_clear_pointer(&answer->trial, at_trial_free);
    g_free(answer);
}

const char *at_origin_name(at_origin origin) {
    return origin == AT_TUNED ? "tuned" : origin == AT_NEAREST ? "nearest" : "default";
}

char *at_differences_text(guint differences, const char *separator) {
    GString *text = g_string_new(NULL);
    for (int part = 0; part < AT_PARTS; part++)
        if (differences >> part & 1)
            g_string_append(g_string_append(text, text->len ? separator : ""),
                            at_key_part_name(part));
    return g_string_free(text, FALSE);
}
