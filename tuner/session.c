/* Workloads compete for a budget in groups, which bounds the memory that a long list takes. */
#include "tuner/session.h"

#include "db/lookup.h"
#include "measure/kernel_evaluator.h"
#include "templates/default.h"

#include <math.h>

enum { MOST_IN_GROUP = 64 };
static const double most_group_bytes = 0x1p29;

typedef struct {
    at_problem *problem;
    at_config *default_config;
    at_answer *known;
    at_evaluator *evaluator;
} member;

typedef struct {
    member members[MOST_IN_GROUP];
    at_job jobs[MOST_IN_GROUP];
    at_outcome outcomes[MOST_IN_GROUP];
    guint count;
    at_log *log;
} group;

static void group_clear(group *g) {
    for (guint i = 0; i < g->count; i++) {
        member *m = &g->members[i];
        at_outcome_clear(&g->outcomes[i]);
        g_clear_pointer(&m->evaluator, at_evaluator_free);
        g_clear_pointer(&m->known, at_answer_free);
        g_free(m->default_config);
        g_clear_pointer(&m->problem, at_problem_free);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(group, group_clear)

static gboolean join(const at_session *s, group *g, const at_workload *workload, GError **error) {
    member *m = &g->members[g->count++];
    m->problem = at_problem_new(workload, &s->station->setting, error);
    m->known = m->problem && at_campaign_log(s->campaign, &g->log, error)
                   ? at_lookup(g->log, m->problem, error)
                   : NULL;
    if (!m->known)
        return FALSE;
    m->default_config = m->known->origin == AT_DEFAULT
                            ? at_config_copy(m->known->trial->config)
                            : at_spaces_default(m->problem->spaces, error);
    m->evaluator =
        m->default_config ? at_kernel_evaluator_new(s->station, m->problem, error) : NULL;
    if (m->evaluator)
        g->jobs[g->count - 1] =
            (at_job){&m->problem->key, m->problem, m->evaluator, m->default_config,
                     /* Other shapes' records come in as precedents. */
                     m->known->differences >> AT_PART_WORKLOAD & 1 ? NULL : m->known->trial->config,
                     &m->problem->setting.cpu};
    return m->evaluator != NULL;
}

/* The result is what a look-up now gives, so that the two cannot disagree. */
static gboolean report(const at_session *s, group *g, guint index, GError **error) {
    g_autoptr(at_answer) answer = at_lookup(g->log, g->members[index].problem, error);
    if (!answer)
        return FALSE;
    at_outcome *outcome = &g->outcomes[index];
    g_clear_pointer(&outcome->best, at_trial_free);
    outcome->best = g_steal_pointer(&answer->trial);
    s->on_outcome(g->members[index].problem, outcome, s->data);
    return TRUE;
}

static double bytes_of(const at_workload *workload) {
    return at_signature_bytes(&workload->signature);
}

static guint group_size(at_workload *const *workloads, guint count, at_budget budget) {
    guint size = 1, most = at_budget_is_open(budget) ? 1 : MIN(count, MOST_IN_GROUP);
    for (double bytes = bytes_of(workloads[0]);
         size < most && bytes + bytes_of(workloads[size]) <= most_group_bytes; size++)
        bytes += bytes_of(workloads[size]);
    return size;
}

/* Before anything is measured: a gain counts by the work done in all, but comes ever more slowly.
 */
static double weight(at_workload *const *workloads, guint count) {
    double sum = 0;
    for (guint i = 0; i < count; i++)
        sum += sqrt((double)workloads[i]->count *
                    (at_signature_flops(&workloads[i]->signature) + 10 * bytes_of(workloads[i])));
    return sum;
}

/* The part of `left` for the first `size` of `count` workloads. */
static at_budget share(at_budget left, at_workload *const *workloads, guint size, guint count) {
    double part = weight(workloads, size) / weight(workloads, count);
    if (left.trials > 0) /* each gets one trial before any gets two */
        left.trials =
            MIN(left.trials, size) + llround(part * (double)MAX(left.trials - (gint64)count, 0));
    if (left.seconds > 0)
        left.seconds *= part;
    return left;
}

gboolean at_session_tune(const at_session *s, const GPtrArray *all, at_budget left,
                         GError **error) {
    double end = at_seconds() + left.seconds;
    for (guint first = 0, size; first < all->len; first += size) {
        at_workload *const *workloads = (at_workload *const *)all->pdata + first;
        size = group_size(workloads, all->len - first, left);
        g_auto(group) g = {0};
        while (g.count < size)
            if (!join(s, &g, workloads[g.count], error))
                return FALSE;
        if (left.seconds > 0) /* a workload that comes too late still gets its default checked */
            left.seconds = MAX(end - at_seconds(), 1e-3);
        if (!at_campaign_run(s->campaign, g.jobs, g.outcomes, size,
                             share(left, workloads, size, all->len - first), error))
            return FALSE;
        for (guint i = 0; i < size; i++) {
            left.trials -= left.trials > 0 ? g.outcomes[i].trials : 0;
            if (!report(s, &g, i, error))
                return FALSE;
        }
    }
    return TRUE;
}
