#include "rpc/worker.h"

#include "rpc/answerer.h"
#include "rpc/wire.h"
#include "templates/error.h"

#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(jsMsgMetaData, jsMsgMetaData_Destroy)

/* A pending fetch does not outlive a reconnection, so it is short. */
enum { FETCH_MS = 1000, PAUSE_MS = 200, MOST_LOSSES = 3, MOST_WORKERS = 4096 };

/* A job is another worker's once this one has been silent for the lease. */
static const double lease_seconds = 5, beat_seconds = 1;
static const double idle_seconds = 3, join_seconds = 20, pool_seconds = 3600;

/* Where trials turn out slower than a job was sized for, the rest of it goes back to be shared. */
static const double most_job_seconds = 0.2, most_job_trips = 30;

/* How long to wait for the call of a job's user: having just begun to listen, and otherwise. */
static const double first_call_seconds = 1.5, late_call_seconds = 0.1;

typedef struct {
    const at_worker_options *options;
    at_site *site;
    at_link *link;
    at_answerer *answerer;
    at_blobs *blobs;
    natsSubscription *queue;
    at_lab_device device;
    double listening_since, joined_at, worked_at;

    /* The job under way. */
    natsMsg *message;
    char **address; /* the tokens of its subject, from the pool on */
    double beaten_at;
} worker;

enum { POOL, USER, NUMBER, ADDRESS_TOKENS };

static void worker_clear(worker *w) {
    g_clear_pointer(&w->site, at_site_free);
    g_clear_pointer(&w->blobs, at_blobs_free);
    g_clear_pointer(&w->link, at_link_close);
    g_clear_pointer(&w->answerer, at_answerer_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(worker, worker_clear)

static gboolean is_to_go_on(const worker *w) {
    return w->options->device.waiter.keep_waiting(w->options->device.waiter.data);
}

static gint64 job_number(const worker *w) {
    return g_ascii_strtoll(w->address[NUMBER], NULL, 10);
}

static at_demand demand(const worker *w) {
    return at_answerer_demand(w->answerer, w->address[USER], job_number(w));
}

/* If not, the worker was frozen, and so may the runner have been, in the middle of a timing. */
static gboolean holds_lease(const worker *w) {
    return at_seconds() - w->beaten_at < lease_seconds;
}

static gboolean keep_working(gpointer data) {
    worker *w = data;
    if (!w->message)
        return is_to_go_on(w);
    if (holds_lease(w) && at_seconds() - w->beaten_at > beat_seconds && at_link_is_up(w->link)) {
        natsMsg_InProgress(w->message, NULL);
        w->beaten_at = at_seconds();
    }
    return is_to_go_on(w) && holds_lease(w) && demand(w) == AT_WANTED;
}

static gboolean is_wanted(const worker *w) {
    double end = MAX(w->listening_since + first_call_seconds, at_seconds() + late_call_seconds);
    while (demand(w) == AT_USER_SILENT && at_seconds() < end)
        g_usleep(2000);
    return demand(w) == AT_WANTED;
}

static gboolean has_failed(const at_errand *errand) {
    for (guint i = 0; i < errand->entrants->len; i++)
        if (at_errand_entrant(errand, i)->result->status != AT_OK)
            return TRUE;
    return FALSE;
}

/* If the device goes offline, there is a reply as well as an error. It counts as a loss if a kernel
 * was running then. */
static json_t *run_errands(worker *w, const at_lab_job *job, GError **error) {
    g_autoptr(json_t) results = json_array();
    double end = at_seconds() + most_job_seconds + most_job_trips * w->link->round_trip;
    for (guint i = 0; i < job->errands->len && (!i || at_seconds() < end); i++) {
        at_errand *errand = g_ptr_array_index(job->errands, i);
        for (guint e = 0; errand->losses >= MOST_LOSSES && e < errand->entrants->len; e++)
            at_trial_fail(at_errand_entrant(errand, e)->result, AT_CRASH,
                          "%u workers in a row were lost while they ran it", errand->losses);
        if (errand->losses < MOST_LOSSES) {
            w->site->post(w->site, errand);
            if (!w->site->attend(w->site, error))
                return g_error_matches(*error, AT_ERROR, AT_ERROR_OFFLINE)
                           ? json_pack("{si}", "losses", has_failed(errand))
                           : NULL;
        }
        w->device.trials += at_subject_is_measured(&job->subject) && isnan(errand->heat_seconds);
        w->device.failed += has_failed(errand);
        json_array_append_new(results, at_wire_write_results(errand));
    }
    return json_pack("{sO}", "results", results);
}

static guint earlier_deliveries(natsMsg *message) {
    g_autoptr(jsMsgMetaData) meta = NULL;
    return natsMsg_GetMetaData(&meta, message) ? 0 : (guint)meta->NumDelivered - 1;
}

/* Returns the reply, but for its envelope. */
static json_t *work_on(worker *w, GError **error) {
    g_autoptr(json_t) json = at_wire_parse(w->message);
    g_auto(at_lab_job) job = {0};
    if (!at_wire_read_job(json, w->blobs, &(at_waiter){keep_working, w}, &job, error))
        return NULL;
    guint losses = earlier_deliveries(w->message);
    if (job.lacks_blob)
        return json_pack("{sb}", "lacks_blob", TRUE);
    if (losses && job.errands->len > 1)
        return json_pack("{si}", "losses", 1);
    ((at_errand *)g_ptr_array_index(job.errands, 0))->losses += losses;
    return run_errands(w, &job, error);
}

static void report(worker *w, at_device_state state) {
    w->device.state = state;
    at_answerer_update(w->answerer, &w->device);
}

/* A job that was given up is taken off the queue all the same: if its user is alive, the audit
 * sends it again, and it does not count as lost. */
static void serve(worker *w) {
    double start = w->beaten_at = at_seconds();
    report(w, AT_BUSY);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = work_on(w, &error);
    if (error && !g_error_matches(error, AT_ERROR, AT_ERROR_CANCELLED)) {
        w->options->tell(error->message);
        reply = reply ? reply : json_pack("{so}", "refusal", at_json_text(error->message));
    }
    w->device.jobs += reply != NULL;
    w->worked_at = at_seconds();
    w->device.busy_seconds += w->worked_at - start;
    report(w, g_error_matches(error, AT_ERROR, AT_ERROR_OFFLINE) ? AT_OFFLINE : AT_IDLE);
    g_autofree char *subject = g_strconcat(AT_USER_PREFIX, w->address[USER], NULL);
    if (!reply || !holds_lease(w))
        return;
    json_object_update_new(reply, json_pack("{sI so}", "job", (json_int_t)job_number(w), "from",
                                            at_json_text(w->device.name)));
    at_link_send(w->link, subject, at_wire_stamp(g_steal_pointer(&reply)));
}

static void take(worker *w, natsMsg *message) {
    g_auto(GStrv) address =
        g_strsplit(natsMsg_GetSubject(message) + strlen(AT_JOB_PREFIX), ".", -1);
    w->message = message;
    w->address = address;
    w->beaten_at = at_seconds();
    if (g_strv_length(address) == ADDRESS_TOKENS && is_wanted(w))
        serve(w);
    if (holds_lease(w))
        natsMsg_Ack(message, NULL);
    w->message = NULL;
    w->address = NULL;
}

/* Makes the pool's queue, unless it is there. A tracker that has restarted has none. */
static gboolean join(worker *w, GError **error) {
    w->joined_at = at_seconds();
    const char *pool = w->device.pool;
    g_autofree char *subjects = g_strconcat(AT_JOB_PREFIX, pool, ".>", NULL);
    jsConsumerConfig config = {.Durable = pool,
                               .AckPolicy = js_AckExplicit,
                               .AckWait = AT_NANOSECONDS(lease_seconds),
                               .FilterSubject = subjects,
                               .MaxWaiting = MOST_WORKERS,
                               .MaxAckPending = MOST_WORKERS,
                               .InactiveThreshold = AT_NANOSECONDS(pool_seconds)};
    jsSubOptions bound;
    jsSubOptions_Init(&bound);
    bound.Stream = AT_JOB_STREAM;
    bound.Consumer = pool;
    jsCtx *js = w->link->jetstream;
    g_autoptr(jsConsumerInfo) info = NULL;
    natsStatus status = js_GetConsumerInfo(&info, js, AT_JOB_STREAM, pool, NULL, NULL);
    if (status && !at_link_prepare(w->link, error))
        return FALSE;
    status = status ? js_AddConsumer(NULL, js, AT_JOB_STREAM, &config, NULL, NULL) : status;
    if (!status && !w->queue &&
        !(status = js_PullSubscribe(&w->queue, js, subjects, pool, NULL, &bound, NULL)))
        g_ptr_array_add(w->link->subscriptions, w->queue);
    return !status || at_fail(error, "cannot join the queue at %s: %s", w->link->servers,
                              nats_GetLastError(NULL));
}

static void pause_briefly(void) {
    g_usleep(1000 * (gulong)g_random_int_range(PAUSE_MS / 2, PAUSE_MS));
}

static void fetch(worker *w) {
    natsMsgList list = {0};
    natsStatus status = natsSubscription_Fetch(&list, w->queue, 1, FETCH_MS, NULL);
    if (!status)
        take(w, list.Msgs[0]);
    natsMsgList_Destroy(&list);
    if (status && status != NATS_TIMEOUT)
        pause_briefly();
    if (status && (status != NATS_TIMEOUT || at_seconds() - w->joined_at > idle_seconds))
        join(w, NULL);
}

static void try_device(worker *w) {
    at_subject nothing = {(char *)"nothing", .threads = 1};
    g_autoptr(at_errand) errand = at_errand_new(&nothing, NAN);
    w->site->post(w->site, errand);
    if (!w->site->attend(w->site, NULL)) {
        g_usleep(G_USEC_PER_SEC);
        return;
    }
    w->options->tell("the device is back");
    report(w, AT_IDLE);
}

static gboolean work(worker *w, GError **error) {
    for (gboolean was_up = TRUE; is_to_go_on(w) && at_link_check(w->link, error);) {
        gboolean is_up = at_link_is_up(w->link);
        if (is_up != was_up) {
            w->options->tell(is_up ? "the tracker is back"
                                   : "the tracker is unreachable; waiting for it");
            w->listening_since = at_seconds();
            if (is_up)
                join(w, NULL);
        }
        was_up = is_up;
        if (w->device.state == AT_OFFLINE)
            try_device(w);
        else if (is_up)
            fetch(w);
        else
            pause_briefly();
        if (at_seconds() - w->worked_at > idle_seconds)
            w->site->rest(w->site);
    }
    return !is_to_go_on(w);
}

/* A cluster that has just started takes some seconds to choose its leader. */
static gboolean join_at_first(worker *w, GError **error) {
    for (double end = at_seconds() + join_seconds; at_seconds() < end && is_to_go_on(w);
         pause_briefly())
        if (join(w, NULL))
            return TRUE;
    return join(w, error);
}

gboolean at_worker_run(const at_worker_options *options, GError **error) {
    g_auto(worker) w = {options};
    at_local_options device = options->device;
    device.waiter = (at_waiter){keep_working, &w};
    w.site = at_check_lab_key(options->key, error) ? at_local_site_open(&device, error) : NULL;
    w.link = w.site ? at_link_open(options->lab, error) : NULL;
    if (!w.link)
        return FALSE;
    w.device = (at_lab_device){AT_LAB_VERSION, .cpu = w.site->cpu, w.site->cores, w.site->memory,
                               w.link->round_trip};
    w.device.gpus = w.site->gpus;
    g_strlcpy(w.device.key, options->key, sizeof w.device.key);
    g_strlcpy(w.device.name, options->name, sizeof w.device.name);
    at_lab_device_set_pool(&w.device);
    w.blobs = at_blobs_new(w.link);
    if (!join_at_first(&w, error))
        return FALSE;
    w.answerer = at_answerer_new(w.link, &w.device);
    w.listening_since = at_seconds();
    g_autofree char *news =
        g_strdup_printf("offering %d cores of %s as '%s', at %s", w.device.cores,
                        w.device.cpu.model, options->key, w.link->servers);
    options->tell(news);
    return work(&w, error);
}
