#include "tuner/search.h"

#include "measure/process.h"
#include "templates/error.h"
#include "templates/precedent.h"
#include "tuner/leaders.h"

#include <math.h>

/* A search with no budget has settled once it has gone without a real gain for as many trials as
 * came before that gain, and at least these many trials and builds. It also ends after so many
 * seconds, unless trials are so slow that it has had few. */
enum { PATIENCE_TRIALS = 300, PATIENCE_BUILDS = 24, LEAST_TRIALS = 24, MOST_FINALISTS = 6 };
static const double real_gain = 0.01, longest_seconds = 20;

/* The final's timing takes this share of the search's time, within these bounds. Most of it goes
 * to the heat that picks the winner. */
static const double final_share = 0.15, least_final_seconds = 0.1, most_final_seconds = 3;
static const double picking_share = 2.0 / 3;

/* A long search is in no hurry to learn from each trial, and wide rounds keep its thinking cheap.
 */
enum { BUILDS_PER_WIDTH = 128, MOST_WIDTH = 128 };

/* With time for fewer rounds, it learns more from narrow ones. */
enum { ROUNDS_WANTED = 12 };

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
    double started, deadline; /* of the round under way */
    gboolean running;
    gint64 trials_at_best, builds;
    milestone last_gain;
    milestone doublings[2];            /* the last two times that the trials were a power of two */
    double build_seconds, run_seconds; /* sums */
};

at_search *at_search_new(const at_search_options *options) {
    at_search *s = g_new(at_search, 1);
    *s = (at_search){*options,
                     {at_ledger_new(options->spaces), g_rand_new_with_seed(options->seed),
                      options->evaluator->width, options->trial_budget,
                      .precedents = g_array_new(FALSE, FALSE, sizeof(at_precedent)),
                      .round = g_ptr_array_new()},
                     .standing.headroom = NAN,
                     .last_gain.loss = INFINITY,
                     .doublings = {{.loss = NAN}, {.loss = NAN}}};
    at_leaders_init(&s->leaders, options->default_config);
    s->state = options->strategy->start ? options->strategy->start(&s->field) : NULL;
    return s;
}

void at_search_free(at_search *s) {
    if (s->state)
        s->options.strategy->finish(s->state);
    at_ledger_free(s->field.ledger);
    g_rand_free(s->field.rand);
    g_array_unref(s->field.precedents);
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
    double loss = trial->cost;
    at_ledger_add(s->field.ledger, trial->config);
    double start = at_seconds();
    if (s->state)
        s->options.strategy->learn(s->state, trial->config, loss);
    s->standing.strategy_seconds += at_seconds() - start;
    if (!keep_if(trial, s->options.default_config, &s->default_trial))
        keep_if(trial, s->options.favourite, &s->favourite_trial);
    s->standing.default_trial = s->default_trial;
    if (trial->status != AT_OK)
        return;
    if (!s->standing.best || loss < s->standing.best->cost)
        s->trials_at_best = s->standing.trials;
    if (loss + real_gain * fabs(loss) < s->last_gain.loss)
        s->last_gain = (milestone){s->standing.trials, s->builds, loss};
    at_leaders_offer(&s->leaders, trial);
    s->standing.best = at_leaders_first(&s->leaders);
}

void at_search_advise(at_search *s, GArray *precedents) {
    g_array_unref(s->field.precedents);
    s->field.precedents = precedents;
    for (guint i = 0; i < precedents->len && isnan(s->standing.headroom); i++)
        s->standing.headroom = g_array_index(precedents, at_precedent, i).headroom;
}

static void track_gain(at_search *s) {
    double loss = s->standing.best ? s->standing.best->cost : NAN;
    if (s->standing.trials >= 2 * s->doublings[1].trials) {
        s->doublings[0] = s->doublings[1];
        s->doublings[1] = (milestone){s->standing.trials, s->builds, loss};
    }
    double gain = (s->doublings[0].loss - loss) / fabs(s->doublings[0].loss);
    s->standing.recent_gain = gain > 0 ? MIN(gain, 1) : 0;
}

static gboolean has_settled(const at_search *s) {
    gint64 trials = s->standing.trials - s->last_gain.trials;
    gint64 builds = s->builds - s->last_gain.builds;
    return (trials >= MAX(PATIENCE_TRIALS, s->last_gain.trials) &&
            (builds >= PATIENCE_BUILDS || trials >= 10 * (gint64)PATIENCE_TRIALS || !s->builds)) ||
           (s->run_seconds > 0 && s->standing.effort >= longest_seconds &&
            s->standing.trials >= LEAST_TRIALS);
}

static void account(at_search *s, const at_trial *trial) {
    s->standing.trials++;
    s->standing.failed += trial->status != AT_OK;
    if (trial->status != AT_OK && !s->first_failure)
        s->standing.first_failure = s->first_failure = at_trial_copy(trial);
    s->builds += trial->build_seconds > 0;
    s->build_seconds += trial->build_seconds;
    s->run_seconds += trial->run_seconds / MAX(s->options.evaluator->devices, 1);
    s->standing.effort = s->build_seconds + s->run_seconds + s->standing.strategy_seconds;
    s->field.build_seconds = s->build_seconds / (double)MAX(s->builds, 1);
    s->field.run_seconds = s->run_seconds / (double)s->standing.trials;
    at_search_remember(s, trial);
    track_gain(s);
    s->standing.is_over = (s->options.early_stopping >= 0 &&
                           s->standing.trials - s->trials_at_best >= s->options.early_stopping) ||
                          (s->options.stops_by_itself && has_settled(s));
}

static double timing_seconds(const at_search *s) {
    return CLAMP(final_share * s->standing.effort, least_final_seconds, most_final_seconds);
}

/* A finalist takes a build and about four trials. Their number keeps the final in proportion. */
static double finalist_seconds(const at_search *s) {
    return s->field.build_seconds + 4 * (s->standing.best ? s->standing.best->run_seconds : 0);
}

static guint finalist_count(const at_search *s) {
    double affordable = 0.3 * s->standing.effort / MAX(finalist_seconds(s), 1e-9);
    return (guint)CLAMP(affordable, 1, MOST_FINALISTS);
}

/* The default has been built as emitted already. */
double at_search_final_seconds(const at_search *s) {
    if (!s->options.evaluator->confirm)
        return 0;
    return timing_seconds(s) +
           (s->leaders.trials->len > 1 ? finalist_count(s) + 0.5 : 0) * finalist_seconds(s);
}

gboolean at_search_is_overdue(const at_search *s) {
    return s->running && s->standing.trials &&
           at_seconds() + at_search_final_seconds(s) >= s->deadline;
}

static guint round_width(const at_search *s) {
    guint width = s->options.evaluator->width;
    if (s->deadline - s->started < ROUNDS_WANTED * width * s->field.build_seconds)
        return (width + 1) / 2;
    return MAX(width, MIN(s->field.ledger->build_count / BUILDS_PER_WIDTH, MOST_WIDTH));
}

static void start_round(at_search *s, guint room) {
    at_field *field = &s->field;
    field->room = room;
    field->width = round_width(s);
    g_ptr_array_set_size(field->round, 0);
    const at_config *first[] = {s->options.default_config, s->options.favourite};
    for (guint i = 0; i < G_N_ELEMENTS(first); i++)
        at_field_propose(field, first[i] ? at_config_copy(first[i]) : NULL);
    if (field->round->len < room)
        s->options.strategy->propose(s->state, field);
    if (!field->round->len)
        at_field_propose_draws(field, field->width, TRUE);
    s->standing.strategy_seconds += at_seconds() - s->started;
    s->standing.is_over = !field->round->len && !s->standing.pending;
    s->standing.pending += field->round->len;
    for (guint i = 0; i < field->round->len; i++)
        s->options.evaluator->submit(s->options.evaluator,
                                     at_trial_new(g_ptr_array_index(field->round, i)));
}

/* With nothing to go by, more trials would be shots in the dark. */
static gboolean collect_round(at_search *s, GError **error) {
    at_evaluator *evaluator = s->options.evaluator;
    guint lead = s->field.round->len && s->standing.trials ? evaluator->lead : 0;
    while (s->standing.pending > lead) {
        if (s->standing.is_over || at_search_is_overdue(s)) {
            s->standing.is_over = TRUE;
            break;
        }
        g_autoptr(at_trial) trial =
            evaluator->collect(evaluator, at_leaders_bar(&s->leaders), error);
        if (!trial)
            return FALSE;
        s->standing.pending--;
        account(s, trial);
        if (s->options.on_trial && !s->options.on_trial(trial, s->options.data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean at_search_round(at_search *s, guint room, double deadline, GError **error) {
    g_autoptr(GError) problem = NULL;
    s->started = at_seconds();
    s->deadline = deadline;
    s->running = TRUE;
    start_round(s, room);
    if (!collect_round(s, &problem) && g_error_matches(problem, AT_ERROR, AT_ERROR_CANCELLED) &&
        at_search_is_overdue(s)) {
        g_clear_error(&problem);
        s->standing.is_over = TRUE;
    }
    s->standing.seconds += at_seconds() - s->started;
    s->running = FALSE;
    if (problem || s->standing.is_over)
        at_search_rest(s);
    if (!problem)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

void at_search_rest(at_search *s) {
    s->options.evaluator->abandon(s->options.evaluator);
    s->standing.pending = 0;
}

void at_search_prepare(at_search *s) {
    at_evaluator *evaluator = s->options.evaluator;
    if (!evaluator->expect)
        return;
    const at_config *seeded[] = {s->options.default_config, s->options.favourite};
    for (guint i = 0; i < G_N_ELEMENTS(seeded); i++)
        if (seeded[i])
            evaluator->expect(evaluator, seeded[i]);
    g_autoptr(GPtrArray) finalists = g_ptr_array_new();
    at_leaders_pick(&s->leaders, s->standing.trials ? finalist_count(s) : 0, finalists);
    for (guint i = 0; i < finalists->len; i++)
        evaluator->expect(evaluator, ((const at_trial *)g_ptr_array_index(finalists, i))->config);
}

/* Times those of `entrants` that have not failed, and sets `*winner` to the best, or to NULL. */
static gboolean hold_heat(at_search *s, at_trial *const *entrants, guint count, double seconds,
                          at_trial **winner, GError **error) {
    if (!s->options.evaluator->confirm(s->options.evaluator, entrants, count, seconds, error))
        return FALSE;
    *winner = NULL;
    for (guint i = 0; i < count; i++)
        if (entrants[i]->status == AT_OK &&
            (!*winner || entrants[i]->confirmed_cost < (*winner)->confirmed_cost))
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
    double start = at_seconds(), seconds = timing_seconds(s);
    guint count = finalist_count(s);
    for (guint before = 0;; before = finalists->len) {
        at_leaders_pick(&s->leaders, count, finalists);
        if (finalists->len == before)
            break;
        if (!hold_heat(s, (at_trial **)finalists->pdata, finalists->len, picking_share * seconds,
                       &winner, error))
            return FALSE;
    }
    at_trial *pair[] = {winner, s->default_trial};
    count = s->default_trial && s->default_trial != winner ? 2 : 1;
    if (winner && finalists->len > 1 &&
        !hold_heat(s, pair, count, (1 - picking_share) * seconds, &winner, error))
        return FALSE;
    s->standing.best = winner;
    s->standing.seconds += at_seconds() - start;
    return TRUE;
}
