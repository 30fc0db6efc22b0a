/* A trial goes to the site as soon as it is built. Here, measuring goes first whenever something is
 * ready and no compiler is on the measuring cores. Spare cores compile all the time; the measuring
 * ones join in when there is nothing to measure. */
#include "measure/kernel_evaluator.h"

#include "measure/diagnosis.h"
#include "measure/docket.h"
#include "measure/gpu_program.h"
#include "measure/harness.h"
#include "templates/default.h"
#include "templates/error.h"
#include "templates/metric.h"
#include "templates/render.h"

#include <math.h>

enum { BUILDS_PER_CORE = 2, MOST_VARIANTS = 200 };

/* A trial that is this much slower than the best is timed only roughly. */
static const double cutoff_factor = 1.15;

/* The code that configurations with one build id share. */
typedef struct {
    guint64 id;
    char *symbol;
    gboolean as_emitted, pack_varies;
    guint trials; /* that wait for it */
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
    at_subject subject;
    GHashTable *variants[2]; /* for trials, and as emitted */
    at_docket docket;
} kernel_evaluator;

static void free_variant(gpointer data) {
    variant *v = data;
    v->build->users--;
    g_free(v->symbol);
    g_free(v->unrendered.failure);
    g_free(v);
}

/* The cache cannot see all that a user's file includes. */
static at_build_manner manner_for(const at_template *template) {
    return template && !at_template_is_builtin(template) ? AT_BUILD_FRESH : 0;
}

/* On a GPU every knob is a constant. Those that only its launches use still share a build. */
static variant *request_variant(kernel_evaluator *e, const at_config *config, gboolean as_emitted) {
    gboolean is_gpu = e->subject.gpu != AT_NO_GPU;
    guint64 id = as_emitted || is_gpu ? at_config_id(config) : at_config_build_id(config);
    variant *v = g_hash_table_lookup(e->variants[as_emitted], &id);
    if (v)
        return v;
    v = g_new(variant, 1);
    *v = (variant){id, .as_emitted = as_emitted, .build = &v->unrendered};
    g_hash_table_insert(e->variants[as_emitted], &v->id, v);
    const at_signature *signature = &e->problem->workload->signature;
    g_autoptr(GError) error = NULL;
    g_autofree char *source =
        is_gpu ? at_gpu_program(config, e->problem, &v->symbol, &error)
               : at_variant_source(config, e->problem, as_emitted, &v->symbol, &error);
    if (!source) {
        v->unrendered.failure = g_strdup(error->message);
        return v;
    }
    v->build = at_builder_request(
        e->builder, source, manner_for(config->space->template) | (is_gpu ? AT_BUILD_FOR_GPU : 0));
    v->pack_varies = !as_emitted && !is_gpu && at_signature_find(signature, AT_WEIGHTS) &&
                     (at_render_varies(config, "pack") || at_render_varies(config, "packed_size"));
    return v;
}

/* What is built as emitted anyway serves for its trial too. */
static variant *trial_variant(kernel_evaluator *e, const at_config *config) {
    return request_variant(
        e, config, g_hash_table_contains(e->variants[TRUE], &(guint64){at_config_id(config)}));
}

static void request_harness(kernel_evaluator *e) {
    if (!e->subject.harness && !e->harness_build)
        e->harness_build = at_builder_request(
            e->builder, e->harness, AT_BUILD_ALONE | manner_for(e->problem->workload->task->owner));
}

static void release_harness(kernel_evaluator *e) {
    if (e->harness_build)
        e->harness_build->users--;
    e->harness_build = NULL;
}

static char *explain(const kernel_evaluator *e, const at_build *build) {
    return at_harness_explain(&e->problem->workload->signature, build->failure);
}

/* Gives it to the subject, if it has been built. */
static gboolean take_harness(kernel_evaluator *e, GError **error) {
    if (!e->harness_build || !at_build_is_done(e->harness_build))
        return TRUE;
    g_autofree char *complaint = e->harness_build->failure ? explain(e, e->harness_build) : NULL;
    if (complaint)
        return e->problem->workload->task->owner
                   ? at_refuse(error, "%s", complaint)
                   : at_fail(error, "the reference does not compile: %s", complaint);
    e->subject.harness = g_bytes_ref(e->harness_build->library);
    release_harness(e);
    return TRUE;
}

/* A trial that did not build fails instead. */
static void enter(const kernel_evaluator *e, at_errand *errand, const variant *v, at_trial *trial) {
    g_autofree char *complaint = v->build->failure ? explain(e, v->build) : NULL;
    if (complaint)
        at_trial_fail(trial, AT_BUILD_ERROR, "%s", complaint);
    else
        at_errand_add(errand, v->build->library, v->symbol,
                      e->subject.gpu
                          ? at_gpu_plan(trial->config, &e->problem->workload->signature, NULL)
                      : v->as_emitted ? NULL
                                      : at_runtime_values(trial->config),
                      v->pack_varies);
}

static gboolean is_idle(gpointer id, gpointer v, gpointer unused) {
    (void)id, (void)unused;
    return !((variant *)v)->trials;
}

static void follow_site(kernel_evaluator *e) {
    at_docket_size_up(&e->docket, BUILDS_PER_CORE * e->station->options.parallel, &e->base);
}

static void submit(at_evaluator *self, at_trial *trial) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    if (g_hash_table_size(e->variants[FALSE]) > MOST_VARIANTS + e->docket.pending.length) {
        g_hash_table_foreach_remove(e->variants[FALSE], is_idle, NULL);
        at_builder_sweep(e->builder);
    }
    request_harness(e);
    variant *v = trial_variant(e, trial->config);
    v->trials++;
    at_docket_add(&e->docket, trial, v);
}

static void post_what_is_built(kernel_evaluator *e) {
    for (GList *link = e->docket.pending.head; link && e->subject.harness; link = link->next) {
        at_pending *p = link->data;
        if (p->errand || !at_build_is_done(((variant *)p->build)->build))
            continue;
        p->errand = at_errand_new(&e->subject, NAN);
        enter(e, p->errand, p->build, p->trial);
        at_docket_post(&e->docket, p);
    }
}

static at_trial *take_out(kernel_evaluator *e, at_pending *p) {
    ((variant *)p->build)->trials--;
    return at_docket_take(&e->docket, p);
}

static gboolean is_default(const kernel_evaluator *e, const at_config *config) {
    g_autoptr(at_config) fallback = at_spaces_default(e->problem->spaces, NULL);
    return fallback && at_config_id(fallback) == at_config_id(config);
}

/* A library that is missing would fail every trial, and so would an instruction that fails the
 * first, or whatever keeps a GPU's default from building. None is a configuration's fault, or
 * belongs in the log. */
static gboolean is_own_fault(const kernel_evaluator *e, const at_trial *trial, gboolean is_first,
                             GError **error) {
    gboolean stops_builds = trial->status == AT_BUILD_ERROR && e->subject.gpu && is_first &&
                            is_default(e, trial->config);
    g_autofree char *diagnosis =
        stops_builds || trial->status == AT_LOAD_ERROR || (trial->status == AT_CRASH && is_first)
            ? at_diagnose(trial->message, e->problem->setting.target.platform)
            : NULL;
    if (stops_builds)
        return at_refuse(error, "the kernel %s does not build: %s", trial->config->space->name,
                         diagnosis ? diagnosis : trial->message);
    return !diagnosis || at_fail(error, "the kernel %s does not %s: %s", trial->config->space->name,
                                 trial->status == AT_CRASH ? "run" : "load", diagnosis);
}

static at_trial *collect(at_evaluator *self, double best, GError **error) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    e->subject.cutoff_ms =
        isnan(best) || !at_metric_is_time(e->problem->key.metric) ? INFINITY : cutoff_factor * best;
    at_pending *p = NULL;
    while (!p) {
        if (!at_builder_advance(e->builder, error) || !take_harness(e, error))
            return NULL;
        post_what_is_built(e);
        if (!at_station_attend(e->station, error))
            return NULL;
        p = at_docket_find_done(&e->docket);
        if (!p && !at_station_wait(e->station, error))
            return NULL;
    }
    if (p->errand->entrants->len)
        p->trial->cost = at_entrant_report(at_errand_entrant(p->errand, 0), p->trial);
    at_trial_check_sizes(p->trial);
    at_build *build = ((variant *)p->build)->build;
    p->trial->build_seconds = build->seconds / e->station->options.parallel;
    build->seconds = 0; /* the first trial of a build pays for it */
    follow_site(e);
    g_autoptr(at_trial) trial = take_out(e, p);
    return is_own_fault(e, trial, isnan(best), error) ? g_steal_pointer(&trial) : NULL;
}

static void abandon(at_evaluator *self) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    while (e->docket.pending.head)
        at_trial_free(take_out(e, e->docket.pending.head->data));
    for (int kind = 0; kind < 2; kind++)
        g_hash_table_remove_all(e->variants[kind]);
    release_harness(e);
    at_builder_sweep(e->builder);
    e->station->options.site->rest(e->station->options.site);
}

static void expect(at_evaluator *self, const at_config *config) {
    request_harness((kernel_evaluator *)self);
    request_variant((kernel_evaluator *)self, config, TRUE);
}

static gboolean build_as_emitted(kernel_evaluator *e, at_trial *const *trials, guint count,
                                 GError **error) {
    for (guint i = 0; i < count; i++)
        expect(&e->base, trials[i]->config);
    for (guint i = 0; i < count; i++)
        if (!at_builder_finish(e->builder, request_variant(e, trials[i]->config, TRUE)->build,
                               error))
            return FALSE;
    return (!e->harness_build || at_builder_finish(e->builder, e->harness_build, error)) &&
           take_harness(e, error);
}

static gboolean confirm(at_evaluator *self, at_trial *const *trials, guint count, double seconds,
                        GError **error) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    if (!build_as_emitted(e, trials, count, error))
        return FALSE;
    g_autoptr(at_errand) heat = at_errand_new(&e->subject, seconds);
    for (guint i = 0; i < count; i++)
        if (trials[i]->status == AT_OK)
            enter(e, heat, request_variant(e, trials[i]->config, TRUE), trials[i]);
    if (heat->entrants->len && !at_station_run(e->station, heat, error))
        return FALSE;
    for (guint i = 0, place = 0; i < count; i++)
        if (trials[i]->status == AT_OK) {
            trials[i]->confirmed_cost =
                at_entrant_report(at_errand_entrant(heat, place++), trials[i]);
            if (!is_own_fault(e, trials[i], FALSE, error))
                return FALSE;
        }
    return TRUE;
}

static void free_evaluator(at_evaluator *self) {
    kernel_evaluator *e = (kernel_evaluator *)self;
    abandon(self);
    at_subject_clear(&e->subject);
    for (int kind = 0; kind < 2; kind++)
        g_hash_table_unref(e->variants[kind]);
    g_free(e->harness);
    g_free(e);
}

/* A mistake in a user's template would fail every trial alike, so its default is built first. */
static const variant *build_own(kernel_evaluator *e, const at_config *config, GError **error) {
    const variant *v = request_variant(e, config, TRUE);
    if (!at_builder_finish(e->builder, v->build, error))
        return NULL;
    if (!v->build->failure)
        return v;
    g_autofree char *complaint = explain(e, v->build);
    const char *path = config->space->template->main->path;
    gboolean has_place = strstr(complaint, ".c:") || strstr(complaint, path);
    at_refuse(error, "%s%s%s", has_place ? "" : path, has_place ? "" : ": ", complaint);
    return NULL;
}

static gboolean check_own_templates(kernel_evaluator *e, GError **error) {
    for (guint i = 0; i < e->problem->spaces->len; i++) {
        const at_space *space = g_ptr_array_index(e->problem->spaces, i);
        if (at_template_is_builtin(space->template))
            continue;
        g_autoptr(at_config) config = at_space_default(space, NULL);
        request_harness(e);
        if (!build_own(e, config, error))
            return FALSE;
    }
    return take_harness(e, error);
}

/* A T1 file has no reference, so its default stands in. */
static gboolean write_harness(kernel_evaluator *e, GError **error) {
    const at_template *owner = e->problem->workload->task->owner;
    const at_space *space = owner && owner->t1 ? at_key_space(&e->problem->key, owner->name) : NULL;
    g_autoptr(at_errand) errand = at_errand_new(&e->subject, NAN);
    if (space) {
        g_autoptr(at_trial) trial = at_trial_new(at_space_default(space, NULL));
        const variant *v = build_own(e, trial->config, error);
        if (!v)
            return FALSE;
        enter(e, errand, v, trial);
    }
    e->harness = at_harness_source(e->problem, space ? at_errand_entrant(errand, 0) : NULL, error);
    return e->harness != NULL;
}

at_evaluator *at_kernel_evaluator_new(at_station *station, const at_problem *problem,
                                      GError **error) {
    const at_workload *workload = problem->workload;
    if (at_workload_lacks_inputs(workload)) {
        at_refuse(error, "%s %s needs its files; name it with --task and --input",
                  workload->task->name, workload->text);
        return NULL;
    }
    kernel_evaluator *e = g_new(kernel_evaluator, 1);
    *e = (kernel_evaluator){{.submit = submit, collect, abandon, confirm, expect, free_evaluator},
                            station,
                            problem,
                            station->builder,
                            .subject = at_station_subject(station),
                            .docket = {station->options.site}};
    e->subject.bytes = at_signature_bytes(&workload->signature);
    e->subject.gpu = problem->setting.target.gpu.api;
    e->subject.tolerance = problem->key.tolerance;
    e->subject.inputs = workload->inputs ? g_bytes_ref(workload->inputs) : NULL;
    follow_site(e);
    for (int kind = 0; kind < 2; kind++)
        e->variants[kind] = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_variant);
    g_autoptr(at_evaluator) base = &e->base;
    return write_harness(e, error) && check_own_templates(e, error) ? g_steal_pointer(&base) : NULL;
}
