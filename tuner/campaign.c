#include "tuner/campaign.h"

#include "db/neighbours.h"
#include "templates/error.h"

#include <math.h>

/* A search hears of the others' trials once there are this many, and whenever they have doubled. */
enum { NEWS_TRIALS = 30 };

typedef struct {
    at_campaign *campaign;
    const at_job *job;
    at_search *search;
    at_recorder *recorder; /* NULL without a log */
    gint64 next_advice;    /* in trials of the others */
} entry;

struct at_campaign {
    at_campaign_options options;
    at_log *log;
    GError *log_failure;
    gboolean interrupted;
    at_overview finished;
    entry *entries, *current;
    guint count;
};

at_campaign *at_campaign_new(const at_campaign_options *options) {
    at_campaign *c = g_new0(at_campaign, 1);
    c->options = *options;
    return c;
}

void at_campaign_free(at_campaign *c) {
    g_clear_pointer(&c->log, at_log_close);
    g_free(c);
}

gboolean at_campaign_log(at_campaign *c, at_log **log, GError **error) {
    if (!c->log && c->options.log_path)
        c->log = at_log_open(c->options.log_path, TRUE, error);
    *log = c->log;
    return c->log || !c->options.log_path;
}

static double count_of(const at_job *job) {
    return job->problem ? (double)job->problem->workload->count : 1;
}

static at_overview overview(const at_campaign *c) {
    at_overview all = c->finished;
    for (guint i = 0; i < c->count; i++) {
        const at_standing *standing = at_search_standing(c->entries[i].search);
        all.trials += standing->trials;
        all.failed += standing->failed;
        const char *metric = c->entries[i].job->key->metric;
        all.metric = !all.searches++ || g_strcmp0(all.metric, metric) == 0 ? metric : NULL;
        all.with_result += standing->best != NULL;
        all.cost += standing->best ? count_of(c->entries[i].job) * standing->best->cost : 0;
    }
    all.best = c->current ? at_search_standing(c->current->search)->best : NULL;
    return all;
}

static gboolean commit(at_campaign *c, gboolean now) {
    if (c->current && c->current->recorder && !c->log_failure)
        at_recorder_commit(c->current->recorder, now, &c->log_failure);
    return !c->log_failure;
}

static gboolean may_go_on(at_campaign *c, GError **error) {
    at_overview all = overview(c);
    if (c->options.on_progress && !c->options.on_progress(&all, c->options.data))
        c->interrupted = TRUE;
    if (commit(c, FALSE) && !c->interrupted)
        return TRUE;
    g_set_error_literal(error, AT_ERROR, AT_ERROR_CANCELLED, "interrupted");
    return FALSE;
}

static gboolean keep_waiting(gpointer campaign) {
    at_campaign *c = campaign;
    return may_go_on(c, NULL) && !(c->current && at_search_is_overdue(c->current->search));
}

at_waiter at_campaign_waiter(at_campaign *campaign) {
    return (at_waiter){keep_waiting, campaign};
}

static gboolean record_trial(const at_trial *trial, gpointer data, GError **error) {
    entry *e = data;
    if (e->recorder)
        at_recorder_add(e->recorder, trial);
    return may_go_on(e->campaign, error);
}

/* Only the current entry has trials that wait to be committed. */
static gboolean turn_to(entry *e, GError **error) {
    if (e->campaign->current != e)
        commit(e->campaign, TRUE);
    e->campaign->current = e;
    return may_go_on(e->campaign, error);
}

static gboolean before_round(gpointer data, GError **error) {
    entry *e = data;
    at_campaign *c = e->campaign;
    gint64 own = at_search_standing(e->search)->trials, others = overview(c).trials - own;
    if (!turn_to(e, error))
        return FALSE;
    if (!c->log || others < e->next_advice)
        return TRUE;
    e->next_advice = MAX(2 * others, NEWS_TRIALS);
    GArray *precedents = at_log_precedents(c->log, e->job->key, e->job->problem, error);
    if (precedents)
        at_search_advise(e->search, precedents);
    return precedents != NULL;
}

static void remember(const at_trial *trial, gpointer search) {
    at_search_remember(search, trial);
}

static gboolean resume(entry *e, GError **error) {
    const at_campaign_options *options = &e->campaign->options;
    if (!e->campaign->log)
        return TRUE;
    const at_cpu *cpu = e->job->cpu;
    g_autofree char *cpu_target = cpu ? at_target_text((at_target[]){at_target_of(cpu)}) : NULL;
    at_run_info info = options->info;
    info.tuner = options->strategy->name;
    info.cpu_target = cpu_target;
    e->recorder = at_recorder_new(e->campaign->log, e->job->key, &info, error);
    return e->recorder &&
           at_log_replay(e->campaign->log, e->job->key, info.timeout, remember, e->search, error);
}

static gboolean hold_final(entry *e, GError **error) {
    g_autoptr(GPtrArray) finalists = g_ptr_array_new();
    const at_standing *standing = at_search_standing(e->search);
    gboolean held = turn_to(e, error) && at_search_confirm(e->search, finalists, error);
    at_search_rest(e->search);
    return held &&
           (!e->recorder || !finalists->len ||
            at_recorder_confirm(
                e->recorder, finalists, standing->best,
                standing->default_trial ? standing->default_trial->confirmed_cost : NAN, error));
}

static gboolean search_and_confirm(at_campaign *c, at_budget budget, GError **error) {
    if (c->interrupted || budget.trials == 0 || budget.seconds == 0)
        return TRUE;
    g_autofree at_claim *claims = g_new(at_claim, c->count);
    for (guint i = 0; i < c->count; i++) {
        entry *e = &c->entries[i];
        claims[i] = (at_claim){e->search, count_of(e->job), before_round, e};
        if (!resume(e, error))
            return FALSE;
        if (budget.trials < 0 || i < budget.trials)
            at_search_prepare(e->search);
    }
    gboolean succeeded = at_budget_spend(budget, claims, c->count, error);
    if (c->current)
        at_search_rest(c->current->search);
    for (guint i = 0; succeeded && i < c->count; i++)
        if (at_search_standing(c->entries[i].search)->best)
            at_search_prepare(c->entries[i].search);
    for (guint i = 0; succeeded && i < c->count; i++)
        succeeded = hold_final(&c->entries[i], error);
    return succeeded;
}

static at_trial *copy_if_any(const at_trial *trial) {
    return trial ? at_trial_copy(trial) : NULL;
}

static void finish(entry *e, at_outcome *outcome) {
    const at_standing *s = at_search_standing(e->search);
    *outcome = (at_outcome){copy_if_any(s->best),
                            copy_if_any(s->default_trial),
                            copy_if_any(s->first_failure),
                            s->trials,
                            s->failed,
                            s->seconds,
                            s->strategy_seconds,
                            e->campaign->interrupted};
    g_clear_pointer(&e->recorder, at_recorder_free);
    at_search_free(e->search);
}

gboolean at_campaign_run(at_campaign *c, const at_job *jobs, at_outcome *outcomes, guint count,
                         at_budget budget, GError **error) {
    at_log *log = NULL;
    if (!at_campaign_log(c, &log, error))
        return FALSE;
    c->entries = g_new(entry, count);
    for (c->count = 0; c->count < count; c->count++) {
        const at_job *job = &jobs[c->count];
        entry *e = &c->entries[c->count];
        *e = (entry){
            c, job,
            at_search_new(&(at_search_options){
                job->key->spaces, job->evaluator, c->options.strategy, c->options.info.seed,
                budget.trials < 0 ? -1 : budget.trials / count, budget.early_stopping,
                at_budget_is_open(budget), job->default_config, job->favourite, record_trial, e})};
    }
    g_autoptr(GError) problem = NULL;
    search_and_confirm(c, budget, &problem);
    if (!commit(c, TRUE) || g_error_matches(problem, AT_ERROR, AT_ERROR_CANCELLED)) {
        g_clear_error(&problem);
        problem = g_steal_pointer(&c->log_failure);
    }
    c->current = NULL;
    c->finished = overview(c);
    for (c->count = 0; count; count--)
        finish(&c->entries[count - 1], &outcomes[count - 1]);
    g_clear_pointer(&c->entries, g_free);
    if (!problem)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

void at_outcome_clear(at_outcome *outcome) {
    g_clear_pointer(&outcome->best, at_trial_free);
    g_clear_pointer(&outcome->default_trial, at_trial_free);
    g_clear_pointer(&outcome->first_failure, at_trial_free);
}
