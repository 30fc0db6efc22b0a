/* Here, nothing runs while a build does. In a lab, a trial goes off as soon as it is built, with
 * the files that its commands name. */
#include "measure/program_evaluator.h"

#include "measure/docket.h"
#include "measure/workshop.h"
#include "templates/error.h"
#include "templates/metric.h"

#include <stdlib.h>

/* Seconds, where none are given. Once a run has worked, the next may take so many times as long:
 * as that first one if time is the cost, else as the longest, since a slow run may then be the
 * best. */
static const double build_timeout = 1800, first_timeout = 600, timeout_factor = 20;
static const double least_timeout = 10, least_untimed_timeout = 60;

enum { MOST_FILES = 1000, MOST_DEPTH = 16 };

typedef struct {
    at_evaluator base;
    at_program_options options;
    at_scratch *scratch;
    at_workshop *workshop;
    at_subject subject;
    double usual_seconds; /* of a run; 0 until one has worked */
    at_docket docket;
} program_evaluator;

static gboolean add_file(at_product *product, const char *name, int depth, GHashTable *files,
                         GError **error) {
    g_autofree char *path = g_build_filename(product->folder ? product->folder : ".", name, NULL);
    g_autoptr(GDir) entries = depth < MOST_DEPTH ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        g_autofree char *inner = g_build_filename(name, entry, NULL);
        if (*entry != '.' && !add_file(product, inner, depth + 1, files, error))
            return FALSE;
    }
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return TRUE;
    if (g_hash_table_size(files) == MOST_FILES || !g_utf8_validate(name, -1, NULL))
        return at_refuse(error, "a program may take up to %d files to a lab, with names in UTF-8",
                         MOST_FILES);
    GBytes *bytes = g_hash_table_lookup(product->files, name);
    if (!bytes) {
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
        if (!file)
            return FALSE;
        g_hash_table_insert(product->files, g_strdup(name), bytes = g_mapped_file_get_bytes(file));
    }
    g_hash_table_insert(files, g_strdup(name), g_bytes_ref(bytes));
    return TRUE;
}

/* An absolute path is the device's own. */
static gboolean pack_files(const program_evaluator *e, const at_config *config, at_product *product,
                           at_invocation *call, GError **error) {
    g_autoptr(GHashTable) paths = at_workshop_paths(e->workshop, config);
    call->files = at_files_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, paths);
    for (gpointer path; g_hash_table_iter_next(&each, &path, NULL);)
        if (at_is_inner_path(path) && !add_file(product, path, 0, call->files, error))
            return FALSE;
    return TRUE;
}

/* A trial that did not build fails instead. */
static gboolean enter(program_evaluator *e, at_errand *errand, at_product *product, at_trial *trial,
                      GError **error) {
    const at_config *config = trial->config;
    if (product->failure) {
        at_trial_fail(trial, AT_BUILD_ERROR, "%s", product->failure);
        return TRUE;
    }
    at_invocation *call = at_errand_invoke(errand);
    *call = (at_invocation){at_workshop_command(e->workshop, AT_RUN, config),
                            at_workshop_command(e->workshop, AT_CHECK, config),
                            at_program_variables(e->options.program, AT_RUN, config),
                            g_strdup(product->folder)};
    return !at_site_is_remote(e->options.site) || pack_files(e, config, product, call, error);
}

static double take_result(program_evaluator *e, const at_entrant *entrant, at_trial *trial) {
    double cost = at_entrant_report(entrant, trial);
    gboolean is_timed = !e->subject.pattern;
    if (trial->status == AT_OK && !e->options.timeout && !(is_timed && e->usual_seconds)) {
        e->usual_seconds = MAX(e->usual_seconds, trial->run_seconds);
        e->subject.timeout = MAX(is_timed ? least_timeout : least_untimed_timeout,
                                 timeout_factor * e->usual_seconds);
    }
    return at_metric_turn(e->options.program->key.metric, cost);
}

static void follow_site(program_evaluator *e) {
    gboolean has_builds = e->options.program->build_knobs && !at_workshop_is_shared(e->workshop);
    at_docket_size_up(&e->docket, has_builds ? e->options.parallel : 1, &e->base);
}

static void submit(at_evaluator *self, at_trial *trial) {
    at_docket_add(&((program_evaluator *)self)->docket, trial, NULL);
}

static gboolean post(program_evaluator *e, at_pending *p, at_product *product, GError **error) {
    p->errand = at_errand_new(&e->subject, NAN);
    p->trial->build_seconds = product->seconds;
    product->seconds = 0; /* the first trial of a build pays for it */
    if (!enter(e, p->errand, product, p->trial, error))
        return FALSE;
    at_docket_post(&e->docket, p);
    return TRUE;
}

/* Here a trial is posted only when it can run at once, since a later build may spoil its own. */
static gboolean post_what_is_built(program_evaluator *e, GError **error) {
    gboolean is_remote = at_site_is_remote(e->options.site);
    at_product *product = NULL;
    for (GList *link = e->docket.pending.head; link; link = link->next) {
        at_pending *p = link->data;
        if (!p->errand && (!at_workshop_request(e->workshop, p->trial->config, &product, error) ||
                           (product && is_remote && !post(e, p, product, error))))
            return FALSE;
        if (!is_remote && at_workshop_is_shared(e->workshop))
            break;
    }
    at_pending *first = g_queue_peek_head(&e->docket.pending);
    return is_remote || first->errand || at_workshop_is_busy(e->workshop) ||
           (at_workshop_request(e->workshop, first->trial->config, &product, error) &&
            (!product || post(e, first, product, error)));
}

static gboolean wait_for_news(program_evaluator *e, GError **error) {
    return at_workshop_wait(e->workshop, e->options.site->news, &e->options.waiter, error);
}

static at_trial *collect(at_evaluator *self, double best, GError **error) {
    (void)best;
    program_evaluator *e = (program_evaluator *)self;
    at_pending *p = NULL;
    while (!p) {
        if (!post_what_is_built(e, error) || !e->options.site->attend(e->options.site, error))
            return NULL;
        p = at_docket_find_done(&e->docket);
        if (!p && !wait_for_news(e, error))
            return NULL;
    }
    if (p->errand->entrants->len)
        p->trial->cost = take_result(e, at_errand_entrant(p->errand, 0), p->trial);
    follow_site(e);
    return at_docket_take(&e->docket, p);
}

static void abandon(at_evaluator *self) {
    program_evaluator *e = (program_evaluator *)self;
    while (e->docket.pending.head)
        at_trial_free(at_docket_take(&e->docket, e->docket.pending.head->data));
    at_workshop_stop(e->workshop);
    e->options.site->rest(e->options.site);
}

static at_product *build_now(program_evaluator *e, const at_config *config, GError **error) {
    at_product *product = NULL;
    while (at_workshop_request(e->workshop, config, &product, error) && !product &&
           wait_for_news(e, error)) {
    }
    return product;
}

static gboolean hold_heat(program_evaluator *e, at_trial *const *trials, guint count,
                          double seconds, GError **error) {
    at_site *site = e->options.site;
    g_autoptr(at_errand) heat = at_errand_new(&e->subject, seconds);
    for (guint i = 0; i < count; i++) {
        at_product *product =
            trials[i]->status == AT_OK ? build_now(e, trials[i]->config, error) : NULL;
        if (trials[i]->status == AT_OK && (!product || !enter(e, heat, product, trials[i], error)))
            return FALSE;
    }
    if (!heat->entrants->len)
        return TRUE;
    site->post(site, heat);
    while (site->attend(site, error) && !heat->is_done && wait_for_news(e, error)) {
    }
    site->withdraw(site, heat);
    for (guint i = 0, place = 0; heat->is_done && i < count; i++)
        if (trials[i]->status == AT_OK)
            trials[i]->confirmed_cost = take_result(e, at_errand_entrant(heat, place++), trials[i]);
    return heat->is_done;
}

/* Builds that write over each other cannot take turns. Building all first finds that out. */
static gboolean confirm(at_evaluator *self, at_trial *const *trials, guint count, double seconds,
                        GError **error) {
    program_evaluator *e = (program_evaluator *)self;
    for (guint i = 0; i < count && !at_workshop_is_shared(e->workshop); i++)
        if (!build_now(e, trials[i]->config, error))
            return FALSE;
    guint together = at_workshop_is_shared(e->workshop) ? 1 : count;
    for (guint first = 0; first < count; first += together)
        if (!hold_heat(e, trials + first, together, seconds * together / count, error))
            return FALSE;
    return TRUE;
}

static void free_evaluator(at_evaluator *self) {
    program_evaluator *e = (program_evaluator *)self;
    abandon(self);
    at_workshop_free(e->workshop);
    at_scratch_free(e->scratch);
    at_subject_clear(&e->subject);
    g_free(e);
}

at_evaluator *at_program_evaluator_new(const at_program_options *options, GError **error) {
    at_scratch *scratch = at_scratch_new(error);
    if (!scratch)
        return NULL;
    program_evaluator *e = g_new(program_evaluator, 1);
    *e = (program_evaluator){
        {.submit = submit, collect, abandon, confirm, .free = free_evaluator},
        *options,
        scratch,
        at_workshop_new(options->program, scratch, options->parallel,
                        options->build_timeout > 0 ? options->build_timeout
                        : options->timeout > 0     ? MAX(options->timeout, least_timeout)
                                                   : build_timeout),
        {g_uuid_string_random(), .timeout = options->timeout > 0 ? options->timeout : first_timeout,
         .cutoff_ms = INFINITY, .threads = 1, .is_program = TRUE,
         .pattern = g_strdup(options->program->pattern)},
        .docket = {options->site}};
    follow_site(e);
    return &e->base;
}
