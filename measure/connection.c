#include "measure/connection.h"

#include "host/channel.h"
#include "measure/cores.h"
#include "measure/diagnosis.h"
#include "measure/runner/abi.h"
#include "templates/error.h"
#include "templates/gpu_target.h"

#include <math.h>

enum {
    ROUTINE_SECONDS = 60,
    GRACE_SECONDS = 5,
    MAX_LIBRARIES = 200,
    MAX_REASON = 1000,
    MOST_CHATTER = 200
};

struct at_connection {
    const at_launch *launch;
    at_scratch *scratch;
    at_process *process;
    at_greeting greeting;
    GString *inbox;
    GHashTable *libraries; /* from their bytes to their numbers, as text */
};

typedef enum { DONE, ENDED, TIMED_OUT, CANCELLED } outcome;

/* The runner chooses OpenMP's settings. A launcher needs to find its keys and its device. */
char **at_launch_environment(const at_launch *launch) {
    g_autoptr(GRegex) passed_on = g_regex_new(
        !launch->is_confined ? "^(?!OMP_|GOMP_|KMP_)"
        : launch->has_launcher
            ? "^((LD_LIBRARY_)?PATH|HOME|SSH_AUTH_SOCK|ANDROID_SERIAL|QEMU_\\w+|WINE\\w+)="
            : "^((LD_LIBRARY_)?PATH|CUDA_(VISIBLE_DEVICES|DEVICE_ORDER)|(OCL_ICD|POCL)_\\w+)=",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    g_auto(GStrv) ours = g_get_environ();
    for (char **variable = ours; *variable; variable++)
        if (g_regex_match(passed_on, *variable, 0, NULL))
            g_strv_builder_add(variables, *variable);
    return g_strv_builder_end(variables);
}

static gboolean has_arrived(const at_connection *c, gsize size) {
    return size ? c->inbox->len >= size : memchr(c->inbox->str, '\n', c->inbox->len) != NULL;
}

/* Sends `outbox`, and receives `size` bytes, or a line if that is 0. */
static outcome exchange(at_connection *c, const GString *outbox, gsize size, double timeout,
                        GError **error) {
    gsize sent = 0, length = outbox ? outbox->len : 0;
    for (at_stopwatch watch = at_stopwatch_start(); !has_arrived(c, size);) {
        int channel = c->process->channel;
        sent += sent < length ? at_host_send(channel, outbox->str + sent, length - sent) : 0;
        GPollFD fds[] = {{channel, G_IO_IN | (sent < length ? G_IO_OUT : 0), 0},
                         {c->process->messages, G_IO_IN, 0}};
        if (!at_wait(fds, 2, c->launch->waiter, error))
            return CANCELLED;
        if (at_stopwatch_read(&watch) > timeout)
            return TIMED_OUT;
        char chunk[1 << 16];
        gssize moved = at_host_receive(channel, chunk, sizeof chunk);
        if (moved > 0)
            g_string_append_len(c->inbox, chunk, moved);
        else if (moved == 0 || at_process_poll(c->process))
            return ENDED;
    }
    return DONE;
}

static char *take_line(at_connection *c) {
    gsize length = (char *)memchr(c->inbox->str, '\n', c->inbox->len) - c->inbox->str;
    char *line = g_strndup(c->inbox->str, length);
    g_string_erase(c->inbox, 0, (gssize)length + 1);
    return line;
}

/* How the runner ended, and the last that it said. */
static char *describe_death(at_connection *c) {
    const at_waiter patient = {0};
    at_process_wait(c->process, 1, &patient, NULL);
    g_autofree char *end = at_process_describe_end(c->process);
    const GString *said = c->process->said;
    g_autofree char *last =
        g_strstrip(g_strdup(said->str + said->len - MIN(said->len, MAX_REASON)));
    return g_strconcat(end, *last ? ": " : "", g_strdelimit(last, "\n", ' '), NULL);
}

gboolean at_connection_ask(at_connection *c, const char *line, GBytes *payload, double timeout,
                           at_reply *reply, GError **error) {
    timeout = MIN(timeout, c->launch->most_seconds);
    g_autoptr(GString) outbox = g_string_new(NULL);
    g_string_printf(outbox, "%.0f %s\n", timeout < G_MAXINT32 ? timeout + GRACE_SECONDS : 0, line);
    if (payload)
        g_string_append_len(outbox, g_bytes_get_data(payload, NULL),
                            (gssize)g_bytes_get_size(payload));
    at_process_poll(c->process);
    g_string_truncate(c->process->said, 0);
    at_reply_clear(reply);
    switch (exchange(c, outbox, 0, timeout, error)) {
    case CANCELLED: return FALSE;
    case ENDED: *reply = (at_reply){AT_CRASH, describe_death(c)}; return TRUE;
    case TIMED_OUT:
        *reply = (at_reply){AT_TIMEOUT, g_strdup_printf("no result after %.3g s", timeout)};
        return TRUE;
    default: break;
    }
    g_autofree char *answer = take_line(c);
    g_auto(GStrv) parts = g_strsplit(answer, " ", 2);
    at_status status = parts[0] && parts[1] ? at_status_from_name(parts[0]) : AT_STATUSES;
    *reply = status == AT_STATUSES ? (at_reply){AT_CRASH, g_strdup("it garbled the runner's reply")}
                                   : (at_reply){status, g_strdup(parts[1])};
    return TRUE;
}

GBytes *at_connection_receive(at_connection *c, gsize size, GError **error) {
    outcome result = size ? exchange(c, NULL, size, ROUTINE_SECONDS, error) : DONE;
    if (result != DONE && result != CANCELLED)
        at_fail(error, "the runner stopped in the middle of a reply");
    if (result != DONE)
        return NULL;
    GBytes *bytes = g_bytes_new(c->inbox->str, size);
    g_string_erase(c->inbox, 0, (gssize)size);
    return bytes;
}

gboolean at_connection_open_gpu(at_connection *c, at_gpu_api api, at_reply *reply, GError **error) {
    g_autofree char *line = g_strdup_printf("gpu %s %.100s", at_gpu_api_names[api], c->launch->gpu);
    return at_connection_ask(c, g_strdelimit(line, "\n", ' '), NULL, ROUTINE_SECONDS, reply, error);
}

gboolean at_connection_load(at_connection *c, GBytes *library, at_reply *reply, GError **error) {
    const char *number = g_hash_table_lookup(c->libraries, library);
    if (number) {
        at_reply_clear(reply);
        *reply = (at_reply){AT_OK, g_strdup(number)};
        return TRUE;
    }
    GBytes *sent = c->launch->firmware ? NULL : library;
    g_autofree char *line = g_strdup_printf("load %zu", sent ? g_bytes_get_size(sent) : 0);
    if (!at_connection_ask(c, line, sent, ROUTINE_SECONDS, reply, error))
        return FALSE;
    if (reply->status == AT_OK)
        g_hash_table_insert(c->libraries, g_bytes_ref(library), g_strdup(reply->text));
    return TRUE;
}

gboolean at_connection_is_full(const at_connection *c) {
    return g_hash_table_size(c->libraries) >= MAX_LIBRARIES;
}

/* Sends `outbox`, which may be NULL, and returns the rest of the next line that starts with `word`.
 * Others are a login's chatter. */
static char *await_line(at_connection *c, const GString *outbox, const char *word, GError **error) {
    outcome result = exchange(c, outbox, 0, ROUTINE_SECONDS, error);
    for (int i = 0; result == DONE && i < MOST_CHATTER; i++) {
        g_autofree char *line = take_line(c);
        if (g_str_has_prefix(line, word))
            return g_strdup(line + strlen(word));
        result = exchange(c, NULL, 0, ROUTINE_SECONDS, error);
    }
    g_autofree char *command = g_strjoinv(" ", c->launch->argv);
    g_autofree char *end = result == CANCELLED ? NULL : describe_death(c);
    g_autofree char *diagnosis = end ? at_diagnose(end, c->launch->platform) : NULL;
    if (end)
        at_fail(error, "%s did not start a runner: %s", command, diagnosis ? diagnosis : end);
    return NULL;
}

/* The shell must have read its script before the program follows. */
static char *greet_through_shell(at_connection *c, GError **error) {
    gsize size = 0;
    const char *image = g_bytes_get_data(c->launch->image, &size);
    g_autoptr(GString) outbox = g_string_new(NULL);
    g_string_printf(
        outbox,
        "trap : HUP; d=$(mktemp -d) && echo ready && head -c %zu >\"$d/runner\" && "
        "chmod +x \"$d/runner\" && "
        "env %s TMPDIR=\"$d\" \"$d/runner\" --in-tmpdir; s=$?; rm -rf \"$d\"; exit $s\n",
        size, c->launch->is_confined ? "-i LD_LIBRARY_PATH=\"$LD_LIBRARY_PATH\"" : "");
    g_autofree char *ready = await_line(c, outbox, "ready", error);
    g_string_append_len(g_string_truncate(outbox, 0), image, (gssize)size);
    return ready ? await_line(c, outbox, "runner ", error) : NULL;
}

static gboolean read_greeting(at_connection *c, const at_cores *cores, GError **error) {
    g_autofree char *line =
        c->launch->image ? greet_through_shell(c, error) : await_line(c, NULL, "runner ", error);
    if (!line)
        return FALSE;
    g_auto(GStrv) words = g_strsplit(line, " ", 6);
    if (g_strv_length(words) != 6 || g_ascii_strtoll(words[0], NULL, 10) != AT_RUNNER_PROTOCOL ||
        g_ascii_strtoull(words[1], NULL, 10) >= AT_PLATFORMS)
        return at_fail(error, "the runner is another version's; install autotune again");
    at_greeting *g = &c->greeting;
    *g = (at_greeting){{g_ascii_strtoll(words[1], NULL, 10), g_ascii_strtoull(words[2], NULL, 10)},
                       (int)g_ascii_strtoll(words[3], NULL, 10),
                       fmin(g_ascii_strtod(words[4], NULL), c->launch->most_memory)};
    g_strlcpy(g->cpu.model, words[5], sizeof g->cpu.model);
    if (c->launch->firmware)
        g->cpu = c->launch->firmware->board->cpu;
    if (!c->launch->has_launcher) { /* a container may get less than the machine has */
        g->cores = cores->threads;
        g->memory = fmin(g->memory, at_available_memory());
    }
    return TRUE;
}

at_connection *at_connection_open(const at_launch *launch, int threads, GError **error) {
    at_cores cores;
    if (!at_cores_plan(launch->cpus, threads, &cores, error))
        return NULL;
    g_autoptr(at_connection) c = g_new(at_connection, 1);
    *c = (at_connection){launch, at_scratch_new(error), .inbox = g_string_new(NULL),
                         g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_bytes_unref, g_free)};
    g_auto(GStrv) environment = at_launch_environment(launch);
    at_process_options how = {(const char *const *)launch->argv, environment, &cores.measuring,
                              TRUE};
    c->process = c->scratch ? at_process_start(c->scratch, &how, error) : NULL;
    return c->process && read_greeting(c, &cores, error) ? g_steal_pointer(&c) : NULL;
}

void at_connection_close(at_connection *c) {
    if (c->process && c->launch->image && at_host_end_sending(c->process->channel))
        at_process_wait(c->process, 1, &(at_waiter){0}, NULL); /* for the shell to clear up */
    g_clear_pointer(&c->process, at_process_free);
    g_clear_pointer(&c->scratch, at_scratch_free);
    g_hash_table_unref(c->libraries);
    g_string_free(c->inbox, TRUE);
    g_free(c);
}

const at_greeting *at_connection_greeting(const at_connection *c) {
    return &c->greeting;
}
