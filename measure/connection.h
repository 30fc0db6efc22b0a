/* Talking to one runner process; runner/main.c has the protocol. */
#pragma once

#include "measure/runner_build.h"

typedef struct at_connection at_connection;

typedef struct {
    at_status status; /* a runner that died or hung is AT_CRASH or AT_TIMEOUT */
    char *text;       /* what follows the first word of the reply, or the reason */
} at_reply;

static inline void at_reply_clear(at_reply *reply) {
    g_clear_pointer(&reply->text, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(at_reply, at_reply_clear)

/* How to start a runner. */
typedef struct {
    char **argv;
    GBytes *image;         /* if not NULL, `argv` starts a shell, which is sent this program */
    at_scratch *scratch;   /* holds what `argv` names; may be NULL */
    at_firmware *firmware; /* what `argv` flashes, if it starts a board */
    at_platform platform;  /* as far as it is known before a greeting */
    gboolean has_launcher;
    const char *cpus; /* these four are as in at_local_options, with infinity for no limit */
    gboolean is_confined;
    double most_seconds, most_memory;
    const at_waiter *waiter;
    const char *gpu;
} at_launch;

/* As much of ours as what it starts may see. */
char **at_launch_environment(const at_launch *launch);

typedef struct {
    at_cpu cpu;
    int cores;
    double memory; /* bytes that it can get */
} at_greeting;

/* Starts one, in a folder of its own, on as many cores as `threads` (0: all), and waits for its
 * greeting. */
at_connection *at_connection_open(const at_launch *launch, int threads, GError **error);
void at_connection_close(at_connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_connection, at_connection_close)

const at_greeting *at_connection_greeting(const at_connection *connection);

/* These fail only when the wait is cancelled. After that, or a reply that is not AT_OK, the
 * connection is good only for closing. */

/* `line` has no line end. `payload` may be NULL. */
gboolean at_connection_ask(at_connection *connection, const char *line, GBytes *payload,
                           double timeout, at_reply *reply, GError **error);

/* The bytes that follow a reply. */
GBytes *at_connection_receive(at_connection *connection, gsize size, GError **error);

/* Candidates run there from then on. */
gboolean at_connection_open_gpu(at_connection *connection, at_gpu_api api, at_reply *reply,
                                GError **error);

/* Loads `library` unless it is there already. The reply is its number. */
gboolean at_connection_load(at_connection *connection, GBytes *library, at_reply *reply,
                            GError **error);

/* Libraries cannot be unloaded, so after many of them it is time for a new runner. */
gboolean at_connection_is_full(const at_connection *connection);
