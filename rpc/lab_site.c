/* Errands go out in jobs, which are long enough to hide the round trip. A user has at most two for
 * each device in the queue, so users take turns. The queue delivers a job again when its worker
 * falls silent; one that is no longer in the queue, and has had no reply, is sent again from here.
 * Only the first reply to a job counts. */
#include "rpc/lab_site.h"

#include "rpc/choice.h"
#include "rpc/wire.h"
#include "templates/error.h"

#include <math.h>

enum { JOBS_PER_DEVICE = 2, MOST_MISSES = 2, MOST_BLOB_LOSSES = 50 };
static const double least_job_seconds = 0.02, trips_per_job = 15, patience_seconds = 600;

typedef struct {
    gint64 number;
    GPtrArray *errands; /* NULL for one that has been withdrawn */
    guint misses;       /* audits in a row that did not find it in the queue */
} job;

typedef struct {
    at_site base;
    at_caller *caller;
    at_blobs *blobs;
    at_lab_device kind;
    void (*tell)(const char *news);
    GQueue waiting, jobs; /* each with the oldest first */
    gint64 next_number;
    double round_trip, trial_seconds; /* the longest of the pool's, and a moving mean */
    double trouble_since;             /* NAN while there are a tracker and devices */
    double send_after;
    guint blob_losses; /* in a row */
} lab_site;

static void job_free(job *j) {
    g_ptr_array_unref(j->errands);
    g_free(j);
}

static gboolean is_wanted(const job *j) {
    for (guint i = 0; i < j->errands->len; i++)
        if (g_ptr_array_index(j->errands, i))
            return TRUE;
    return FALSE;
}

static void post(at_site *self, at_errand *errand) {
    g_queue_push_tail(&((lab_site *)self)->waiting, errand);
}

static void withdraw(at_site *self, at_errand *errand) {
    lab_site *site = (lab_site *)self;
    g_queue_remove(&site->waiting, errand);
    guint place = 0;
    for (GList *link = site->jobs.head; link; link = link->next)
        if (g_ptr_array_find(((job *)link->data)->errands, errand, &place))
            g_ptr_array_index(((job *)link->data)->errands, place) = NULL;
}

static void call_roll(lab_site *site) {
    while (site->jobs.head && !is_wanted(site->jobs.head->data))
        job_free(g_queue_pop_head(&site->jobs));
    at_caller_call(site->caller,
                   site->jobs.head ? ((job *)site->jobs.head->data)->number : site->next_number);
}

static void rest(at_site *self) {
    if (((lab_site *)self)->jobs.head)
        call_roll((lab_site *)self);
}

static void take_back(lab_site *site, GList *link, guint losses) {
    job *j = link->data;
    for (guint i = j->errands->len; i-- > 0;) {
        at_errand *errand = g_ptr_array_index(j->errands, i);
        if (errand) {
            errand->losses += losses;
            g_queue_push_head(&site->waiting, errand);
        }
    }
    g_queue_delete_link(&site->jobs, link);
    job_free(j);
}

static gboolean take_results(lab_site *site, job *j, const json_t *results, GError **error) {
    for (guint i = 0; i < CLAMP(json_array_size(results), 1, j->errands->len); i++) {
        at_errand *errand = g_ptr_array_index(j->errands, i);
        if (!errand)
            continue;
        if (!at_wire_read_results(json_array_get(results, i), errand, error))
            return FALSE;
        errand->is_done = TRUE;
        g_ptr_array_index(j->errands, i) = NULL;
        double seconds = at_errand_entrant(errand, 0)->result->run_seconds;
        if (at_subject_is_measured(errand->subject) && isnan(errand->heat_seconds))
            site->trial_seconds =
                isnan(site->trial_seconds) ? seconds : 0.9 * site->trial_seconds + 0.1 * seconds;
    }
    site->blob_losses = 0;
    return TRUE;
}

static int has_other_number(gconstpointer j, gconstpointer number) {
    return ((const job *)j)->number != *(const gint64 *)number;
}

static gboolean take_reply(lab_site *site, const json_t *reply, GError **error) {
    gint64 number = json_integer_value(json_object_get(reply, "job"));
    GList *link = g_queue_find_custom(&site->jobs, &number, has_other_number);
    if (!link)
        return TRUE;
    const json_t *losses = json_object_get(reply, "losses");
    if (json_object_get(reply, "refusal") && is_wanted(link->data))
        return at_fail(error, "the worker %.100s: %.1000s", at_json_text_at(reply, "from"),
                       at_json_text_at(reply, "refusal"));
    if (json_is_true(json_object_get(reply, "lacks_blob"))) {
        at_blobs_forget(site->blobs);
        if (++site->blob_losses > MOST_BLOB_LOSSES + site->base.backlog)
            return at_fail(error, "the workers cannot get libraries from the tracker; see its log");
    } else if (!losses && !take_results(site, link->data, json_object_get(reply, "results"), error))
        return FALSE;
    take_back(site, link, CLAMP(json_integer_value(losses), 0, G_MAXINT8));
    return TRUE;
}

static char *job_subject(const lab_site *site, const char *number) {
    return g_strconcat(AT_JOB_PREFIX, site->kind.pool, ".", site->caller->link->id, ".", number,
                       NULL);
}

/* A job that was just sent, or just done, is missing once for no reason. */
static void audit(lab_site *site) {
    g_autofree char *ours = job_subject(site, "*");
    g_autoptr(jsStreamInfo) info = NULL;
    jsErrCode code = 0;
    if (js_GetStreamInfo(&info, site->caller->link->jetstream, AT_JOB_STREAM,
                         &(jsOptions){.Stream.Info.SubjectsFilter = ours}, &code) &&
        code != JSStreamNotFoundErr)
        return;
    const jsStreamStateSubjects *queued = info ? info->State.Subjects : NULL;
    for (GList *link = site->jobs.head; link; link = link->next)
        ((job *)link->data)->misses++;
    for (int i = 0; queued && i < queued->Count; i++) {
        gint64 number = g_ascii_strtoll(strrchr(queued->List[i].Subject, '.') + 1, NULL, 10);
        GList *link = g_queue_find_custom(&site->jobs, &number, has_other_number);
        if (link)
            ((job *)link->data)->misses = 0;
    }
    for (GList *link = site->jobs.tail, *earlier; link; link = earlier) {
        earlier = link->prev;
        if (((job *)link->data)->misses >= MOST_MISSES)
            take_back(site, link, 0);
    }
}

static guint errands_per_job(const lab_site *site) {
    double count = MAX(least_job_seconds, trips_per_job * site->round_trip) / site->trial_seconds;
    return count > 1 ? (guint)MIN(count, AT_MOST_ERRANDS) : 1;
}

/* Returns how many there are. */
static guint count_devices(lab_site *site) {
    g_autoptr(GPtrArray) devices = at_caller_devices(site->caller);
    guint count = 0;
    site->round_trip = site->caller->link->round_trip;
    for (guint i = 0; i < devices->len; i++) {
        const at_lab_device *d = g_ptr_array_index(devices, i);
        if (strcmp(d->pool, site->kind.pool) != 0 || d->state == AT_OFFLINE)
            continue;
        site->round_trip = MAX(site->round_trip, MIN(d->round_trip, 1));
        site->base.memory = MIN(site->base.memory, d->memory);
        count++;
    }
    site->base.devices = MAX(count, 1);
    return count;
}

static gboolean watch_lab(lab_site *site, GError **error) {
    const at_link *link = site->caller->link;
    gboolean is_well = count_devices(site) && at_link_is_up(link);
    g_autofree char *trouble =
        at_link_is_up(link) ? g_strdup_printf("the workers of '%s' have gone", site->kind.key)
                            : g_strdup_printf("the tracker at %s is unreachable", link->servers);
    if (is_well != (isnan(site->trouble_since) != 0)) {
        g_autofree char *news =
            g_strdup_printf("%s; waiting up to %.0f minutes", trouble, patience_seconds / 60);
        site->tell(is_well ? "the lab is back" : news);
        site->trouble_since = is_well ? NAN : at_seconds();
    }
    return at_link_check(link, error) &&
           (!(at_seconds() - site->trouble_since > patience_seconds) ||
            at_fail(error, "%s; the trials so far are in the log", trouble));
}

/* One that may have ended a worker goes alone, so that no other gets the blame. */
static gboolean can_share_job(const at_errand *errand, const at_errand *first) {
    return errand->subject == first->subject && isnan(errand->heat_seconds) && !errand->losses;
}

static gboolean is_oversized(gpointer unused, gpointer bytes, gpointer also_unused) {
    (void)unused, (void)also_unused;
    return bytes && g_bytes_get_size(bytes) > AT_MOST_BLOB_BYTES;
}

static gboolean is_too_large(const at_errand *errand) {
    for (guint i = 0; i < errand->entrants->len; i++) {
        const at_entrant *e = at_errand_entrant(errand, i);
        if (e->invocation ? g_hash_table_find(e->invocation->files, is_oversized, NULL) != NULL
                          : is_oversized(NULL, e->library, NULL))
            return TRUE;
    }
    return is_oversized(NULL, errand->subject->inputs, NULL);
}

static gboolean send_job(lab_site *site, guint most, GError **error) {
    job *j = g_new(job, 1);
    *j = (job){site->next_number++, g_ptr_array_new()};
    g_queue_push_tail(&site->jobs, j);
    const at_errand *first = g_queue_peek_head(&site->waiting);
    do {
        if (is_too_large(g_queue_peek_head(&site->waiting)))
            return at_refuse(error,
                             "a compiled kernel, its --input files together, and each file of a "
                             "program may have up to %d MiB in a lab",
                             AT_MOST_BLOB_BYTES >> 20);
        g_ptr_array_add(j->errands, g_queue_pop_head(&site->waiting));
    } while (j->errands->len < most && site->waiting.head && can_share_job(first, first) &&
             can_share_job(site->waiting.head->data, first));
    json_t *message = at_wire_write_job(j->errands, site->blobs);
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, j->number),
                    *subject = job_subject(site, number);
    if (message)
        at_link_send(site->caller->link, subject, message);
    else {
        take_back(site, site->jobs.tail, 0);
        site->send_after = at_seconds() + AT_CALL_SECONDS / 2;
    }
    return TRUE;
}

/* A short job goes only to a device that would otherwise be idle. */
static gboolean send_jobs(lab_site *site, GError **error) {
    guint full = errands_per_job(site), devices = site->base.devices;
    site->base.backlog = (JOBS_PER_DEVICE * devices + 1) * full;
    while (site->waiting.head && at_seconds() >= site->send_after &&
           at_link_is_up(site->caller->link)) {
        guint idle = devices - MIN(devices, site->jobs.length), waiting = site->waiting.length;
        if (site->jobs.length >= JOBS_PER_DEVICE * devices || (!idle && waiting < full))
            break;
        if (!send_job(site, idle ? MIN(full, (waiting + idle - 1) / idle) : full, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean attend(at_site *self, GError **error) {
    lab_site *site = (lab_site *)self;
    for (json_t *next; (next = at_caller_next(site->caller));) {
        g_autoptr(json_t) reply = next;
        if (!take_reply(site, reply, error))
            return FALSE;
    }
    if (at_seconds() - site->caller->called_at >= AT_CALL_SECONDS) {
        call_roll(site);
        if (!watch_lab(site, error))
            return FALSE;
        if (site->jobs.head && at_link_is_up(site->caller->link))
            audit(site);
    }
    return send_jobs(site, error);
}

static void free_site(at_site *self) {
    lab_site *site = (lab_site *)self;
    g_queue_clear(&site->waiting);
    g_queue_clear_full(&site->jobs, (GDestroyNotify)job_free);
    at_blobs_free(site->blobs);
    at_caller_close(site->caller);
    g_free(site);
}

at_site *at_lab_site_open(const at_lab_file *lab, const char *key, void (*tell)(const char *news),
                          GError **error) {
    g_autoptr(at_caller) caller =
        !key || at_check_lab_key(key, error) ? at_caller_open(lab, error) : NULL;
    at_lab_device kind;
    g_autofree char *remark = NULL;
    if (!caller || !at_choose_devices(caller, key, &kind, &remark, error))
        return NULL;
    if (remark)
        tell(remark);
    lab_site *site = g_new(lab_site, 1);
    *site = (lab_site){{kind.cpu, kind.cores, kind.memory, .news = caller->news, post, withdraw,
                        attend, rest, free_site, kind.gpus},
                       .blobs = at_blobs_new(caller->link),
                       kind,
                       tell,
                       .next_number = 1,
                       .trial_seconds = NAN,
                       NAN};
    site->caller = g_steal_pointer(&caller);
    count_devices(site);
    return &site->base;
}
