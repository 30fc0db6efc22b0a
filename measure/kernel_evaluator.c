/* Measuring goes first whenever something is ready and no compiler is on the measuring cores.
 * Spare cores compile all the time; the measuring ones join in when there is nothing to measure. */
#include "measure/kernel_evaluator.h"

#include "measure/harness.h"
#include "templates/error.h"
#include "templates/render.h"

#include <math.h>

enum { BUILDS_PER_CORE = 2, LEAST_ROUNDS = 3, MOST_ROUNDS = 15, MOST_VARIANTS = 200 };

/* A trial is timed this long, or less once it is this much slower than the best. */
static const double trial_budget_ms = 2.5, cutoff_factor = 1.15;
static const double least_turn_ms = 10;

/* The code that configurations with one build id share. */
typedef struct {
    guint64 id;
    char *symbol;
    gboolean as_emitted, pack_varies;
    at_build *build;
    at_build unrendered; /* what `build` points to if rendering failed */
} variant;

typedef struct {
    at_evaluator base;
    at_station *station;
    const at_problem *problem;
    at_builder *builder;
    char *harness;
    at_build *harness_build; /* while it is needed */
    at_rig *rig;
    GHashTable *variants[2]; /* for trials, and as emitted */
    GQueue pending;
} kernel_evaluator;

static void free_variant(gpointer data) {
    variant *v = data;
    v->build->users--;
    g_free(v->symbol);
    g_free(v->unrendered.failure);
    g_free(v);
}

static variant *request_variant(kernel_evaluator *e, const at_config *config, gboolean as_emitted) {
    guint64 id = as_emitted ? at_config_id(config) : at_config_build_id(config);
    variant *v = g_hash_table_lookup(e->variants[as_emitted], &id);
    if (v)
        return v;
    v = g_new(variant, 1);
    *v = (variant){id, .as_emitted = as_emitted, .build = &v->unrendered};
    g_hash_table_insert(e->variants[as_emitted], &v->id, v);
    const at_signature *signature = &e->problem->workload->signature;
    g_autoptr(GError) error = NULL;
    g_autofree char *source = at_variant_source(config, signature, as_emitted, &v->symbol, &error);
    if (!source) {
        v->unrendered.failure = g_strdup(error->message);
        return v;
    }
    v->build = at_builder_request(e->builder, source, FALSE);
    v->pack_varies = !as_emitted && at_signature_find(signature, AT_WEIGHTS) &&
                     (at_render_varies(config, "pack") || at_render_varies(config, "packed_size"));
    return v;
}

/* What is built as emitted anyway serves for its trial too. */
static variant *trial_variant(kernel_evaluator *e, const at_config *config) {
    return request_variant(
        e, config, g_hash_table_contains(e->variants[TRUE], &(guint64){at_config_id(config)}));
}

static const at_build *request_harness(kernel_evaluator *e) {
    if (!e->rig && !e->harness_build)
        e->harness_build = at_builder_request(e->builder, e->harness, TRUE);
    return e->harness_build;
}

static gboolean make_rig(kernel_evaluator *e, GError **error) {
    const at_build *harness = request_harness(e);
    if (!at_builder_finish(e->builder, harness, error))
        return FALSE;
    if (harness->failure)
        return at_fail(error, "the reference does not compile: %s", harness->failure);
    e->rig = at_rig_new(e->station, e->problem->workload, harness->library);
    return TRUE;
}

static gboolean measure(kernel_evaluator *e, const variant *v, at_effort effort, at_trial *trial,
                        double *milliseconds, GError **error) {
    if (v->build->failure) {
        at_trial_fail(trial, AT_BUILD_ERROR, "%s", v->build->failure);
        return TRUE;
    }
    at_binary binary = {v->build->library, v->symbol, v->as_emitted, v->pack_varies};
    return (e->rig || make_rig(e, error)) &&
           at_rig_measure(e->rig, &binary, effort, trial, milliseconds, error);
}

static void forget_builds(kernel_evaluator *e) {
    for (int kind = 0; kind < 2; kind++)
        g_hash_table_remove_all(e->variants[kind]);
    if (e->harness_build)
        e->harness_build->users--;
    e->harness_build = NULL;
    at_builder_sweep(e->builder);
}

static void submit(at_evaluator *self, at_trial *trial) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    if (!e->pending.length && g_hash_table_size(e->variants[FALSE]) > MOST_VARIANTS)
        forget_builds(e);
    request_harness(e);
    trial_variant(e, trial->config);
    g_queue_push_tail(&e->pending, trial);
}

static GList *find_ready(kernel_evaluator *e) {
    if (at_builder_occupies_measuring_cores(e->builder))
        return NULL;
    GList *link = e->pending.head;
    while (link && !at_build_is_done(trial_variant(e, ((at_trial *)link->data)->config)->build))
        link = link->next;
    return link;
}

static at_trial *collect(at_evaluator *self, double best, GError **error) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    GList *ready = NULL;
    while (!(ready = find_ready(e)))
        if (!at_builder_wait(e->builder, error))
            return NULL;
    g_autoptr(at_trial) trial = ready->data;
    g_queue_delete_link(&e->pending, ready);
    const variant *v = trial_variant(e, trial->config);
    at_effort effort = {FALSE, trial_budget_ms, isnan(best) ? INFINITY : cutoff_factor * best};
    double milliseconds = NAN;
    if (!at_builder_advance(e->builder, error) ||
        !measure(e, v, effort, trial, &milliseconds, error))
        return NULL;
    if (trial->status == AT_OK)
        trial->cost = milliseconds;
    trial->build_seconds = v->build->seconds / e->station->options.parallel;
    v->build->seconds = 0; /* the first trial of a build pays for it */
    return g_steal_pointer(&trial);
}

static void abandon(at_evaluator *self) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    g_queue_clear_full(&e->pending, (GDestroyNotify)at_trial_free);
    forget_builds(e);
    if (e->rig)
        at_rig_rest(e->rig);
}

static int compare_doubles(gconstpointer a, gconstpointer b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, guint count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void expect(at_evaluator *self, const at_config *config) {
    request_harness((kernel_evaluator *)self);
    request_variant((kernel_evaluator *)self, config, TRUE);
}

static gboolean build_as_emitted(kernel_evaluator *e, at_trial *const *trials, guint count,
                                 GError **error) {
    for (guint i = 0; i < count; i++)
        request_variant(e, trials[i]->config, TRUE);
    for (guint i = 0; i < count; i++)
        if (!at_builder_finish(e->builder, request_variant(e, trials[i]->config, TRUE)->build,
                               error))
            return FALSE;
    return TRUE;
}

static gboolean confirm(at_evaluator *self, at_trial *const *trials, guint count, double seconds,
                        GError **error) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    if (!build_as_emitted(e, trials, count, error))
        return FALSE;
    g_autofree double *times = g_new(double, (gsize)count *MOST_ROUNDS);
    double end = at_seconds() + seconds;
    double turn_ms = MAX(least_turn_ms, 1e3 * seconds / (count * MOST_ROUNDS));
    guint rounds = 0;
    for (; rounds < LEAST_ROUNDS || (rounds < MOST_ROUNDS && at_seconds() < end); rounds++)
        for (guint i = 0; i < count; i++)
            if (trials[i]->status == AT_OK &&
                !measure(e, request_variant(e, trials[i]->config, TRUE),
                         (at_effort){rounds == 0, turn_ms, INFINITY}, trials[i],
                         &times[i * MOST_ROUNDS + rounds], error))
                return FALSE;
    for (guint i = 0; i < count; i++)
        if (trials[i]->status == AT_OK)
            trials[i]->confirmed_cost = median(&times[(gsize)i * MOST_ROUNDS], rounds);
    return TRUE;
}

static void free_evaluator(at_evaluator *self) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    abandon(self);
    g_clear_pointer(&e->rig, at_rig_free);
    for (int kind = 0; kind < 2; kind++)
        g_hash_table_unref(e->variants[kind]);
    g_free(e->harness);
    g_free(e);
}

at_evaluator *at_kernel_evaluator_new(at_station *station, const at_problem *problem,
                                      GError **error) {
    char *harness = at_harness_source(problem, error);
    if (!harness)
        return NULL;
    kernel_evaluator *e = g_new(kernel_evaluator, 1);
    *e = (kernel_evaluator){{"ms", FALSE, BUILDS_PER_CORE * station->options.parallel, submit,
                             collect, abandon, confirm, expect, free_evaluator},
                            station,
                            problem,
                            station->builder,
                            harness};
    for (int kind = 0; kind < 2; kind++)
        e->variants[kind] = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_variant);
    return &e->base;
}
