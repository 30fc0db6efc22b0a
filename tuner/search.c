#include "tuner/search.h"

#include "measure/process.h"
#include "templates/error.h"
#include "tuner/leaders.h"

#include <math.h>

/* A search with no budget has settled once it has gone without a real gain for as many trials as
 * came before that gain, and at least these many trials and builds. It also ends after so many
 * seconds, unless trials are so slow that it has had few. */
enum { PATIENCE_TRIALS = 300, PATIENCE_BUILDS = 24, LEAST_TRIALS = 24, MOST_FINALISTS = 6 };
static const double real_gain = 0.01, longest_seconds = 20;

/* The final's timing takes this share of the search's time, within these bounds. */
static const double final_share = 0.1, least_final_seconds = 0.1, most_final_seconds = 2;

typedef struct {
    gint64 trials, builds;
    double loss;
} milestone;

struct at_search {
    at_search_options options;
    at_field field;
    void *state;
    at_leaders leaders;
    at_trial *default_trial, *favourite_trial, *first_failure;
    at_standing standing;
    double started;
    gboolean running;
    gint64 trials_at_best, builds;
    milestone last_gain;
    double build_seconds, run_seconds; /* sums */
};

at_search *at_search_new(const at_search_options *options) {
    at_search *s = g_new(at_search, 1);
    *s =
        (at_search){*options,
                    {at_ledger_new(options->spaces), g_rand_new_with_seed(options->seed),
                     options->evaluator->width, options->budget.trials, .round = g_ptr_array_new()},
                    .started = at_seconds(),
                    .last_gain.loss = INFINITY};
    at_leaders_init(&s->leaders, options->evaluator->maximize);
    s->state = options->strategy->start ? options->strategy->start(&s->field) : NULL;
    return s;
}

void at_search_free(at_search *s) {
    if (s->state)
        s->options.strategy->finish(s->state);
    at_ledger_free(s->field.ledger);
    g_rand_free(s->field.rand);
    g_ptr_array_unref(s->field.round);
    at_leaders_clear(&s->leaders);
    g_clear_pointer(&s->default_trial, at_trial_free);
    g_clear_pointer(&s->favourite_trial, at_trial_free);
    g_clear_pointer(&s->first_failure, at_trial_free);
    g_free(s);
}

const at_standing *at_search_standing(const at_search *s) {
    return &s->standing;
}

static gboolean keep_if(const at_trial *trial, const at_config *wanted, at_trial **kept) {
    if (!wanted || at_config_id(trial->config) != at_config_id(wanted))
        return FALSE;
    g_clear_pointer(kept, at_trial_free);
    *kept = at_trial_copy(trial);
    return TRUE;
}

void at_search_remember(at_search *s, const at_trial *trial) {
    double loss = at_leaders_loss(&s->leaders, trial->cost);
    at_ledger_add(s->field.ledger, trial->config);
    if (s->state)
        s->options.strategy->learn(s->state, trial->config, loss);
    if (!keep_if(trial, s->options.default_config, &s->default_trial))
        keep_if(trial, s->options.favourite, &s->favourite_trial);
    s->standing.default_trial = s->default_trial;
    if (trial->status != AT_OK)
        return;
    if (!s->standing.best || loss < at_leaders_loss(&s->leaders, s->standing.best->cost))
        s->trials_at_best = s->standing.trials;
    if (loss + real_gain * fabs(loss) < s->last_gain.loss)
        s->last_gain = (milestone){s->standing.trials, s->builds, loss};
    at_leaders_offer(&s->leaders, trial);
    s->standing.best = at_leaders_first(&s->leaders);
}

static void account(at_search *s, const at_trial *trial) {
    s->standing.trials++;
    s->standing.failed += trial->status != AT_OK;
    if (trial->status != AT_OK && !s->first_failure)
        s->standing.first_failure = s->first_failure = at_trial_copy(trial);
    s->builds += trial->build_seconds > 0;
    s->build_seconds += trial->build_seconds;
    s->run_seconds += trial->run_seconds;
    s->field.build_seconds = s->build_seconds / (double)MAX(s->builds, 1);
    s->field.run_seconds = s->run_seconds / (double)s->standing.trials;
    at_search_remember(s, trial);
}

static double final_seconds(const at_search *s) {
    return CLAMP(final_share * (at_seconds() - s->started), least_final_seconds,
                 most_final_seconds);
}

/* A finalist takes a build and about four trials. Their number keeps the final in proportion. */
static double finalist_seconds(const at_search *s) {
    return s->field.build_seconds + 4 * (s->standing.best ? s->standing.best->run_seconds : 0);
}

static guint finalist_count(const at_search *s) {
    double affordable = 0.3 * (at_seconds() - s->started) / MAX(finalist_seconds(s), 1e-9);
    return (guint)CLAMP(affordable, 1, MOST_FINALISTS);
}

gboolean at_search_is_overdue(const at_search *s) {
    double final = s->options.evaluator->confirm
                       ? final_seconds(s) + (finalist_count(s) + 2) * finalist_seconds(s)
                       : 0;
    return s->running && s->options.budget.seconds >= 0 &&
           (s->standing.trials || s->standing.best) &&
           at_seconds() - s->started + final >= s->options.budget.seconds;
}

static gboolean has_settled(const at_search *s) {
    gint64 trials = s->standing.trials - s->last_gain.trials;
    gint64 builds = s->builds - s->last_gain.builds;
    return (trials >= MAX(PATIENCE_TRIALS, s->last_gain.trials) &&
            (builds >= PATIENCE_BUILDS || trials >= 10 * (gint64)PATIENCE_TRIALS || !s->builds)) ||
           (at_seconds() - s->started >= longest_seconds && s->standing.trials >= LEAST_TRIALS);
}

static gboolean is_spent(const at_search *s) {
    const at_budget *budget = &s->options.budget;
    if (budget->early_stopping >= 0 &&
        s->standing.trials - s->trials_at_best >= budget->early_stopping)
        return TRUE;
    if (budget->trials < 0 && budget->seconds < 0)
        return has_settled(s);
    return s->standing.trials == budget->trials || budget->seconds == 0 || at_search_is_overdue(s);
}

/* Returns how many trials it submitted. */
static guint start_round(at_search *s) {
    at_field *field = &s->field;
    gint64 budget = s->options.budget.trials;
    field->room = budget < 0 ? G_MAXUINT : (guint)MIN(budget - s->standing.trials, G_MAXINT);
    g_ptr_array_set_size(field->round, 0);
    const at_config *first[] = {s->options.default_config, s->options.favourite};
    for (guint i = 0; i < G_N_ELEMENTS(first); i++)
        at_field_propose(field, first[i] ? at_config_copy(first[i]) : NULL);
    s->options.strategy->propose(s->state, field);
    for (guint i = 0; i < field->round->len; i++)
        s->options.evaluator->submit(s->options.evaluator,
                                     at_trial_new(g_ptr_array_index(field->round, i)));
    return field->round->len;
}

static gboolean run_trials(at_search *s, GError **error) {
    at_evaluator *evaluator = s->options.evaluator;
    for (guint pending = 0; !is_spent(s) && (pending || (pending = start_round(s))); pending--) {
        g_autoptr(at_trial) trial =
            evaluator->collect(evaluator, s->standing.best ? s->standing.best->cost : NAN, error);
        if (!trial)
            return FALSE;
        account(s, trial);
        if (s->options.on_trial && !s->options.on_trial(trial, s->options.data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean at_search_run(at_search *s, GError **error) {
    g_autoptr(GError) problem = NULL;
    s->running = TRUE;
    gboolean finished =
        run_trials(s, &problem) ||
        (g_error_matches(problem, AT_ERROR, AT_ERROR_CANCELLED) && at_search_is_overdue(s));
    s->running = FALSE;
    s->options.evaluator->abandon(s->options.evaluator);
    if (!finished)
        g_propagate_error(error, g_steal_pointer(&problem));
    return finished;
}

/* Times those of `entrants` that have not failed, and sets `*winner` to the best, or to NULL. */
static gboolean hold_heat(at_search *s, at_trial *const *entrants, guint count, double seconds,
                          at_trial **winner, GError **error) {
    if (!s->options.evaluator->confirm(s->options.evaluator, entrants, count, seconds, error))
        return FALSE;
    *winner = NULL;
    for (guint i = 0; i < count; i++)
        if (entrants[i]->status == AT_OK &&
            (!*winner || at_leaders_loss(&s->leaders, entrants[i]->confirmed_cost) <
                             at_leaders_loss(&s->leaders, (*winner)->confirmed_cost)))
            *winner = entrants[i];
    return TRUE;
}

/* The best of many noisy times flatters, so the winner's own comes from a second heat, against the
 * default alone. If a finalist fails, others take its place. */
gboolean at_search_confirm(at_search *s, GPtrArray *finalists, GError **error) {
    if (!s->options.evaluator->confirm)
        return TRUE;
    at_trial *seeded[] = {s->default_trial, s->favourite_trial}, *winner = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(seeded); i++)
        if (seeded[i] && seeded[i]->status == AT_OK)
            g_ptr_array_add(finalists, seeded[i]);
    double seconds = final_seconds(s);
    guint count = finalist_count(s);
    for (guint before = 0;; before = finalists->len) {
        at_leaders_pick(&s->leaders, count, finalists);
        if (finalists->len == before)
            break;
        if (!hold_heat(s, (at_trial **)finalists->pdata, finalists->len, seconds / 2, &winner,
                       error))
            return FALSE;
    }
    at_trial *pair[] = {winner, s->default_trial};
    count = s->default_trial && s->default_trial != winner ? 2 : 1;
    if (winner && !hold_heat(s, pair, count, seconds / 2, &winner, error))
        return FALSE;
    s->standing.best = winner;
    return TRUE;
}
