#include "model/final.h"

#include "db/lookup.h"
#include "templates/default.h"
#include "templates/error.h"

#include <math.h>

/* The networks: that of the winners, those of their rivals, a mix of the best, and the reference.
 */
enum { WINNERS, RIVALS = 3, MIX, REFERENCE, ENTRIES };

/* A rival was this close when alone, and must be this much better in the network. */
static const double rival_factor = 1.2, better_factor = 0.98;

/* No Winograd or Strassen meets this. Results that differ by the second are not just rounded
 * otherwise. */
static const double strict_tolerance = 1e-9, gross_error = 0.05;

static const double heat_seconds = 2, seconds_a_kernel = 0.35, bytes_a_second = 6e7;

typedef struct {
    at_problem *problem, *strict;
    at_config *reference;
    at_recorder *recorder;
    GPtrArray *known;     /* the log's trials */
    GPtrArray *finalists; /* the winner, then some of those */
    at_answer *answer;
    guint chosen;
    double costs[RIVALS + 1]; /* of one call, in the network */
} contest;

typedef struct {
    at_station *station;
    const at_network *network;
    guint count;
    contest *contests;
    at_kernel *kernels; /* [entry][workload] */
    at_entry entries[ENTRIES];
} final;

static void final_clear(final *f) {
    for (int e = 0; e < ENTRIES; e++)
        at_entry_clear(&f->entries[e]);
    for (contest *c = f->contests; c < f->contests + f->count; c++) {
        g_clear_pointer(&c->finalists, g_ptr_array_unref);
        g_clear_pointer(&c->known, g_ptr_array_unref);
        g_clear_pointer(&c->answer, at_answer_free);
        g_clear_pointer(&c->recorder, at_recorder_free);
        g_free(c->reference);
        g_clear_pointer(&c->strict, at_problem_free);
        g_clear_pointer(&c->problem, at_problem_free);
    }
    g_free(f->contests);
    g_free(f->kernels);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(final, final_clear)

double at_network_final_seconds(const at_network *n, const at_station *station) {
    double build = seconds_a_kernel * n->workloads->len + (double)n->weight_bytes / bytes_a_second;
    return 2 * heat_seconds + build * ENTRIES * (0.3 + 0.7 / station->options.parallel);
}

static void keep_trial(const at_trial *trial, gpointer known) {
    if (trial->status == AT_OK)
        g_ptr_array_add(known, at_trial_copy(trial));
}

/* Trials that are all but the same as a finalist would teach nothing. */
static double promise_of(const at_trial *trial, const GPtrArray *finalists) {
    guint least_apart = 4;
    for (guint i = 0; i < finalists->len; i++) {
        const at_config *a = trial->config,
                        *b = ((at_trial *)g_ptr_array_index(finalists, i))->config;
        guint apart = a->space == b->space ? 0 : least_apart;
        for (guint k = 0; a->space == b->space && k < a->space->knobs->len; k++)
            apart += a->choices[k] != b->choices[k];
        least_apart = MIN(least_apart, apart);
    }
    return least_apart ? trial->cost * (1 - 0.02 * least_apart) : INFINITY;
}

static void choose_rivals(contest *c) {
    double limit = rival_factor * at_trial_best_known_cost(c->answer->trial);
    while (c->finalists->len <= RIVALS) {
        at_trial *best = NULL;
        for (guint i = 0; i < c->known->len; i++) {
            at_trial *trial = g_ptr_array_index(c->known, i);
            if (promise_of(trial, c->finalists) < (best ? promise_of(best, c->finalists) : limit))
                best = trial;
        }
        if (!best)
            return;
        g_ptr_array_add(c->finalists, best);
    }
}

static gboolean open_contest(final *f, guint index, at_log *log, const at_run_info *info,
                             gboolean is_brief, GError **error) {
    contest *c = &f->contests[index];
    const at_workload *workload = g_ptr_array_index(f->network->workloads, index);
    at_setting strict = f->station->setting;
    strict.tolerance = strict_tolerance;
    c->problem = at_problem_new(workload, &f->station->setting, error);
    c->answer = c->problem ? at_lookup(log, c->problem, error) : NULL;
    if (!c->answer)
        return FALSE;
    c->strict = at_problem_new(workload, &strict, NULL);
    c->reference = at_spaces_default((c->strict ? c->strict : c->problem)->spaces, error);
    c->known = g_ptr_array_new_with_free_func((GDestroyNotify)at_trial_free);
    c->finalists = g_ptr_array_new();
    g_ptr_array_add(c->finalists, c->answer->trial);
    if (!is_brief && c->answer->origin == AT_TUNED &&
        !at_log_replay(log, &c->problem->key, info->timeout, keep_trial, c->known, error))
        return FALSE;
    choose_rivals(c);
    return c->reference != NULL;
}

static at_entry *enter(final *f, guint entry) {
    at_kernel *kernels = f->kernels + (gsize)entry * f->count;
    for (guint i = 0; i < f->count; i++) {
        const contest *c = &f->contests[i];
        guint which = entry == MIX                                      ? c->chosen
                      : entry < c->finalists->len && entry != REFERENCE ? entry
                                                                        : 0;
        const at_trial *trial = g_ptr_array_index(c->finalists, which);
        kernels[i] = (at_kernel){
            NULL, c->problem, entry == REFERENCE ? c->reference : trial->config, c->answer->origin};
    }
    f->entries[entry].kernels = kernels;
    return &f->entries[entry];
}

/* An output that is NaN in both agrees. */
static double error_of(const final *f, const at_entry *entry) {
    double worst = 0;
    for (guint o = 0; o < f->network->outputs->len; o++) {
        const at_store *store = at_port_of(f->network->outputs, o)->tensor.store;
        const void *found = at_entry_output(entry, f->network, o),
                   *expected = at_entry_output(&f->entries[REFERENCE], f->network, o);
        double largest = 0, difference = 0;
        for (gint64 i = 0; i < store->count; i++) {
            double x = at_element_get(store->type, found, i),
                   y = at_element_get(store->type, expected, i);
            largest = isfinite(y) ? fmax(largest, fabs(y)) : largest;
            difference = !isfinite(y) ? difference
                         : isnan(x)   ? INFINITY
                                      : fmax(difference, fabs(x - y));
        }
        worst = fmax(worst, difference > 0 ? difference / largest : 0);
    }
    return worst;
}

/* Returns how many rivals were better. */
static guint compare_layers(final *f, guint entries) {
    for (guint s = 0; s < f->network->steps->len; s++) {
        const at_step *step = g_ptr_array_index(f->network->steps, s);
        for (guint e = 0; step->layer && e < entries; e++)
            f->contests[at_network_workload_of(f->network, step)].costs[e] +=
                f->entries[e].step_costs[s] / (double)step->layer->workload->count;
    }
    guint better = 0;
    for (contest *c = f->contests; c < f->contests + f->count; better += c++->chosen > 0)
        for (guint e = 1; e < c->finalists->len; e++)
            if (c->costs[e] < MIN(better_factor * c->costs[WINNERS], c->costs[c->chosen]))
                c->chosen = e;
    return better;
}

static gboolean record_overturned(final *f, at_log *log, at_run_info info, GError **error) {
    g_autofree char *cpu_target =
        at_target_text((at_target[]){at_target_of(&f->station->setting.cpu)});
    info.cpu_target = cpu_target;
    for (contest *c = f->contests; c < f->contests + f->count; c++) {
        at_trial *winner = g_ptr_array_index(c->finalists, c->chosen);
        if (!c->chosen)
            continue;
        winner->confirmed_cost = c->costs[c->chosen];
        c->recorder = at_recorder_new(log, &c->problem->key, &info, error);
        if (!c->recorder || !at_recorder_confirm(c->recorder, c->finalists, winner, NAN, error))
            return FALSE;
    }
    return TRUE;
}

static double predict(const final *f) {
    double sum = 0;
    for (guint s = 0; s < f->network->steps->len; s++) {
        const at_step *step = g_ptr_array_index(f->network->steps, s);
        sum += step->layer
                   ? at_trial_best_known_cost(
                         f->contests[at_network_workload_of(f->network, step)].answer->trial)
                   : f->entries[WINNERS].step_costs[s];
    }
    return sum;
}

gboolean at_network_hold_final(at_station *station, const at_network *n, at_log *log,
                               const at_run_info *info, gboolean is_brief,
                               at_network_verdict *verdict, GError **error) {
    guint count = n->workloads->len, entries = 1;
    g_auto(final) f = {station, n, count, g_new0(contest, count + 1),
                       g_new(at_kernel, (gsize)ENTRIES * count + 1)};
    for (guint i = 0; i < count; entries = MAX(entries, f.contests[i].finalists->len), i++)
        if (!open_contest(&f, i, log, info, is_brief, error))
            return FALSE;
    at_entry *field[ENTRIES];
    for (guint e = 0; e <= entries; e++)
        field[e] = enter(&f, e < entries ? e : REFERENCE);
    if (!at_network_race(station, n, field, entries + 1, is_brief ? 0.2 : heat_seconds, error))
        return FALSE;
    const at_entry *best = field[WINNERS];
    *verdict = (at_network_verdict){best->cost, predict(&f), error_of(&f, best),
                                    count ? f.contests->problem->key.tolerance : 0};
    guint better = compare_layers(&f, entries);
    for (guint e = 1; e < entries; e++)
        at_entry_clear(field[e]);
    field[1] = enter(&f, MIX);
    if (better && !at_network_race(station, n, field, 2, heat_seconds, error))
        return FALSE;
    if (better && field[1]->cost < best->cost &&
        error_of(&f, field[1]) <= fmax(verdict->error, verdict->tolerance)) {
        verdict->cost = field[1]->cost;
        verdict->error = error_of(&f, field[1]);
        verdict->overturned = better;
        if (!record_overturned(&f, log, *info, error))
            return FALSE;
    } else {
        verdict->cost = best->cost;
    }
    return verdict->error <= gross_error ||
           at_fail(error,
                   "the tuned network differs from one with plain kernels by %.2g of its largest "
                   "output; tune it with a smaller --tolerance",
                   verdict->error);
}
