#include "rpc/link.h"

#include "host/terminal.h"
#include "measure/process.h"
#include "templates/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsOptions, natsOptions_Destroy)

enum { PING_MS = 2000, MISSED_PINGS = 3, ATTEMPT_MS = 3000, RETRY_MS = 250, ANSWER_MS = 4000 };
enum { CLUSTER_REPLICAS = 3, MOST_STORED_BYTES = 256 << 20 };

/* Enough for a tracker that was started just before. */
static const double connect_seconds = 3;
static const double job_seconds = 24 * 3600, blob_seconds = 900;

/* Without this, the library prints them. None needs more than the reconnection that follows. */
static void ignore_error(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *data) {
    (void)connection, (void)subscription, (void)status, (void)data;
}

static natsOptions *options_for(const at_lab_file *lab, GError **error) {
    g_autoptr(natsOptions) o = NULL;
    if (natsOptions_Create(&o) || natsOptions_SetSecure(o, true) ||
        natsOptions_SetServers(o, (const char **)lab->servers, (int)g_strv_length(lab->servers)) ||
        (lab->certificate && natsOptions_SetCATrustedCertificates(o, lab->certificate)) ||
        (lab->server_name && natsOptions_SetExpectedHostname(o, lab->server_name)) ||
        (lab->user ? natsOptions_SetUserInfo(o, lab->user, lab->secret)
                   : natsOptions_SetToken(o, lab->secret))) {
        at_refuse(error, "the lab file cannot be used: %s", nats_GetLastError(NULL));
        return NULL;
    }
    natsOptions_SetName(o, "autotune");
    natsOptions_SetTimeout(o, ATTEMPT_MS);
    natsOptions_SetWriteDeadline(o, (int64_t)PING_MS * MISSED_PINGS);
    natsOptions_SetPingInterval(o, PING_MS);
    natsOptions_SetMaxPingsOut(o, MISSED_PINGS);
    natsOptions_SetMaxReconnect(o, -1);
    natsOptions_SetReconnectWait(o, RETRY_MS);
    natsOptions_SetReconnectJitter(o, RETRY_MS, 4 * (int64_t)RETRY_MS);
    natsOptions_SetFailRequestsOnDisconnect(o, true);
    natsOptions_SetSendAsap(o, true);
    natsOptions_SetErrorHandler(o, ignore_error, NULL);
    return g_steal_pointer(&o);
}

static gboolean explain(const at_link *link, natsStatus status, GError **error) {
    if (status == NATS_CONNECTION_AUTH_FAILED)
        return at_fail(error,
                       "the tracker at %s refuses the lab file's secret; get its present lab.json",
                       link->servers);
    if (status == NATS_SSL_ERROR)
        return at_fail(error,
                       "the certificate at %s is not the one that the lab file trusts; check the "
                       "address, or get the present lab.json (%s)",
                       link->servers, nats_GetLastError(NULL));
    if (status == NATS_SECURE_CONNECTION_WANTED)
        return at_fail(error, "the server at %s has no TLS, which a lab needs", link->servers);
    return at_fail(error,
                   "the tracker at %s is unreachable (%s); check that it runs, and its --host",
                   link->servers, natsStatus_GetText(status));
}

static gboolean connect_link(at_link *link, natsOptions *options, GError **error) {
    double end = at_seconds() + connect_seconds;
    natsStatus status = NATS_OK;
    while ((status = natsConnection_Connect(&link->connection, options)) &&
           status != NATS_CONNECTION_AUTH_FAILED && at_seconds() < end)
        g_usleep(1000 * (gulong)g_random_int_range(RETRY_MS / 4, RETRY_MS));
    return !status || explain(link, status, error);
}

at_link *at_link_open(const at_lab_file *lab, GError **error) {
    at_host_survive_closed_sockets(); /* OpenSSL writes to its sockets plainly */
    g_autoptr(at_link) link = g_new(at_link, 1);
    *link = (at_link){.subscriptions =
                          g_ptr_array_new_with_free_func((GDestroyNotify)natsSubscription_Destroy),
                      g_ptr_array_new(),
                      g_strjoinv(", ", lab->servers),
                      g_uuid_string_random(),
                      ANSWER_MS * 1e-3};
    g_autoptr(natsOptions) options = options_for(lab, error);
    if (!options || !connect_link(link, options, error))
        return NULL;
    natsConnection_JetStream(&link->jetstream, link->connection, &(jsOptions){.Wait = ANSWER_MS});
    int64_t nanoseconds = 0;
    for (int i = 0; i < 2 && !natsConnection_GetRTT(link->connection, &nanoseconds); i++)
        link->round_trip = MIN(link->round_trip, (double)nanoseconds * 1e-9);
    return g_steal_pointer(&link);
}

/* Closing first stops the deliveries: a subscription that is destroyed during one can crash. */
void at_link_close(at_link *link) {
    if (at_link_is_up(link))
        natsConnection_FlushTimeout(link->connection, RETRY_MS);
    natsConnection_Close(link->connection);
    for (guint i = 0; i < link->listeners->len; i++)
        g_thread_join(link->listeners->pdata[i]);
    g_ptr_array_unref(link->listeners);
    g_ptr_array_unref(link->subscriptions);
    jsCtx_Destroy(link->jetstream);
    natsConnection_Destroy(link->connection);
    nats_CloseAndWait(ANSWER_MS);
    nats_Open(-1); /* left closed, version 3.4 frees at exit what OpenSSL then frees again */
    g_free(link->servers);
    g_free(link->id);
    g_free(link);
}

gboolean at_link_check(const at_link *link, GError **error) {
    if (!natsConnection_IsClosed(link->connection))
        return TRUE;
    const char *reason = NULL;
    natsStatus status = natsConnection_GetLastError(link->connection, &reason);
    return status == NATS_CONNECTION_AUTH_FAILED
               ? explain(link, status, error)
               : at_fail(error, "the tracker at %s has ended the connection: %s", link->servers,
                         reason);
}

static gboolean prepare_stream(const at_link *link, jsStreamConfig config, const char *subjects,
                               GError **error) {
    config.Subjects = &subjects;
    config.SubjectsLen = 1;
    config.Storage = js_MemoryStorage;
    config.MaxBytes = MOST_STORED_BYTES;
    config.MaxMsgsPerSubject = 1;
    config.Replicas = CLUSTER_REPLICAS;
    jsErrCode code = 0;
    g_autoptr(jsStreamInfo) info = NULL;
    natsStatus status = js_GetStreamInfo(&info, link->jetstream, config.Name, NULL, &code);
    if (code == JSStreamNotFoundErr)
        status = js_AddStream(NULL, link->jetstream, &config, NULL, &code);
    config.Replicas = 1;
    if (code == JSStreamReplicasNotSupportedErr)
        status = js_AddStream(NULL, link->jetstream, &config, NULL, &code);
    return !status || at_fail(error, "JetStream does not work at %s: %s", link->servers,
                              nats_GetLastError(NULL));
}

gboolean at_link_prepare(const at_link *link, GError **error) {
    return prepare_stream(link,
                          (jsStreamConfig){AT_BLOB_STREAM, .MaxAge = AT_NANOSECONDS(blob_seconds)},
                          AT_BLOB_PREFIX ">", error) &&
           prepare_stream(link,
                          (jsStreamConfig){AT_JOB_STREAM, .Retention = js_WorkQueuePolicy,
                                           .MaxAge = AT_NANOSECONDS(job_seconds)},
                          AT_JOB_PREFIX ">", error);
}

typedef struct {
    natsSubscription *subscription;
    at_listener *listener;
    void *data;
} listening;

static gpointer deliver(gpointer argument) {
    g_autofree listening *l = argument;
    while (natsSubscription_IsValid(l->subscription)) {
        g_autoptr(natsMsg) message = NULL;
        if (!natsSubscription_NextMsg(&message, l->subscription, G_MAXINT))
            l->listener(message, l->data);
    }
    return NULL;
}

/* The library's own threads cannot be joined, and a message that one destroys late is leaked. */
void at_link_listen(at_link *link, const char *subject, at_listener *listener, void *data) {
    listening l = {NULL, listener, data};
    natsConnection_SubscribeSync(&l.subscription, link->connection, subject);
    g_ptr_array_add(link->subscriptions, l.subscription);
    g_ptr_array_add(link->listeners, g_thread_new("listener", deliver, g_memdup2(&l, sizeof l)));
}

void at_link_send(const at_link *link, const char *subject, json_t *message) {
    g_autofree char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    if (at_link_is_up(link))
        natsConnection_PublishString(link->connection, subject, text);
}
