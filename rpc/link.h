/* A connection to a lab's servers, which mends itself, and the subjects and streams on them:
 *
 *   autotune.roll                    users call, and each worker answers
 *   autotune.user.USER               those answers, and results
 *   autotune.job.POOL.USER.NUMBER    a work queue; a pool is the workers of one key and kind
 *   autotune.blob.NAME.CHUNK         libraries
 *
 * The streams are in memory. What a server loses, the user who still needs it sends again. */
#pragma once

#include "rpc/lab_file.h"
#include "templates/value.h"

#include <nats/nats.h>

#define AT_JOB_STREAM "AUTOTUNE_JOBS"
#define AT_BLOB_STREAM "AUTOTUNE_BLOBS"
#define AT_ROLL_SUBJECT "autotune.roll"
#define AT_USER_PREFIX "autotune.user."
#define AT_JOB_PREFIX "autotune.job."
#define AT_BLOB_PREFIX "autotune.blob."

#define AT_NANOSECONDS(seconds) ((int64_t)((seconds) * 1e9))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsMsg, natsMsg_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jsStreamInfo, jsStreamInfo_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jsConsumerInfo, jsConsumerInfo_Destroy)

typedef struct {
    natsConnection *connection;
    jsCtx *jetstream;
    GPtrArray *subscriptions;
    GPtrArray *listeners; /* threads */
    char *servers;        /* for messages */
    char *id;             /* random */
    double round_trip;    /* seconds */
} at_link;

/* Gives up within seconds. A process has one link at a time. */
at_link *at_link_open(const at_lab_file *lab, GError **error);

/* Returns once no listener runs any more. */
void at_link_close(at_link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_link, at_link_close)

static inline gboolean at_link_is_up(const at_link *link) {
    return natsConnection_Status(link->connection) == NATS_CONN_STATUS_CONNECTED;
}

/* FALSE once it has stopped mending itself, as it does when the secret has changed. */
gboolean at_link_check(const at_link *link, GError **error);

/* Makes the streams, unless they are there. */
gboolean at_link_prepare(const at_link *link, GError **error);

/* `listener` runs on a thread of its own, and only borrows each message. */
typedef void at_listener(natsMsg *message, void *data);
void at_link_listen(at_link *link, const char *subject, at_listener *listener, void *data);

/* Takes over `message`. It may never arrive. */
void at_link_send(const at_link *link, const char *subject, json_t *message);
