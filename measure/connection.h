/* Talking to one runner process; runner/main.c has the protocol. */
#pragma once

#include "measure/process.h"
#include "templates/cpu.h"
#include "templates/trial.h"

typedef struct at_connection at_connection;

typedef struct {
    at_status status; /* a runner that died or hung is AT_CRASH or AT_TIMEOUT */
    char *text;       /* what follows the first word of the reply, or the reason */
} at_reply;

static inline void at_reply_clear(at_reply *reply) {
    g_clear_pointer(&reply->text, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_reply, at_reply_clear)

/* Starts `argv` on `cores`, and waits for its greeting. */
at_connection *at_connection_open(const char *const *argv, const cpu_set_t *cores,
                                  at_scratch *scratch, const at_waiter *waiter, GError **error);
void at_connection_close(at_connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_connection, at_connection_close)

const at_cpu *at_connection_cpu(const at_connection *connection);

/* These fail only when the wait is cancelled. After that, or a reply that is not AT_OK, the
 * connection is good only for closing. */

/* `line` has no line end. `payload` may be NULL. */
gboolean at_connection_ask(at_connection *connection, const char *line, GBytes *payload,
                           double timeout, at_reply *reply, GError **error);

/* The bytes that follow a reply. */
GBytes *at_connection_receive(at_connection *connection, gsize size, GError **error);

/* Loads `library` unless it is there already. The reply is its number. */
gboolean at_connection_load(at_connection *connection, GBytes *library, at_reply *reply,
                            GError **error);

/* Libraries cannot be unloaded, so after many of them it is time for a new runner. */
gboolean at_connection_is_full(const at_connection *connection);
