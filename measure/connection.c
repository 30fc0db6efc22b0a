#include "measure/connection.h"

#include "measure/runner/abi.h"
#include "templates/error.h"

#include <errno.h>
#include <sys/socket.h>

enum { ROUTINE_SECONDS = 60, MAX_LIBRARIES = 200, MAX_REASON = 1000 };

struct at_connection {
    at_process *process;
    const at_waiter *waiter;
    at_cpu cpu;
    GString *inbox;
    GHashTable *libraries; /* from their bytes to their numbers, as text */
};

typedef enum { DONE, ENDED, TIMED_OUT, CANCELLED } outcome;

/* One thread to a core, and no spinning for long after a kernel, when compilers need the cores. */
static char **runner_environment(void) {
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    g_auto(GStrv) ours = g_get_environ();
    for (char **variable = ours; *variable; variable++)
        if (!g_str_has_prefix(*variable, "OMP_") && !g_str_has_prefix(*variable, "KMP_") &&
            !g_str_has_prefix(*variable, "GOMP_"))
            g_strv_builder_add(variables, *variable);
    g_strv_builder_add_many(variables, "OMP_PROC_BIND=true", "OMP_PLACES=threads",
                            "KMP_BLOCKTIME=2", "GOMP_SPINCOUNT=100000", NULL);
    return g_strv_builder_end(variables);
}

static gboolean has_arrived(const at_connection *c, gsize size) {
    return size ? c->inbox->len >= size : memchr(c->inbox->str, '\n', c->inbox->len) != NULL;
}

/* Sends `outbox`, and receives `size` bytes, or a line if that is 0. */
static outcome exchange(at_connection *c, const GString *outbox, gsize size, double timeout,
                        GError **error) {
    gsize sent = 0, length = outbox ? outbox->len : 0;
    for (double waited = 0; !has_arrived(c, size);) {
        int channel = c->process->channel;
        ssize_t moved =
            sent < length ? send(channel, outbox->str + sent, length - sent, MSG_NOSIGNAL) : 0;
        sent += MAX(moved, 0);
        GPollFD fds[] = {{channel, G_IO_IN | (sent < length ? G_IO_OUT : 0), 0},
                         {c->process->messages, G_IO_IN, 0}};
        if (!at_wait(fds, 2, c->waiter, &waited, error))
            return CANCELLED;
        if (waited > timeout)
            return TIMED_OUT;
        char chunk[1 << 16];
        moved = recv(channel, chunk, sizeof chunk, 0);
        if (moved > 0)
            g_string_append_len(c->inbox, chunk, moved);
        else if (moved == 0 || (errno != EAGAIN && errno != EINTR) || at_process_poll(c->process))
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
    g_autoptr(GString) outbox = g_string_append_c(g_string_new(line), '\n');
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

gboolean at_connection_load(at_connection *c, GBytes *library, at_reply *reply, GError **error) {
    const char *number = g_hash_table_lookup(c->libraries, library);
    if (number) {
        at_reply_clear(reply);
        *reply = (at_reply){AT_OK, g_strdup(number)};
        return TRUE;
    }
    g_autofree char *line = g_strdup_printf("load %" G_GSIZE_FORMAT, g_bytes_get_size(library));
    if (!at_connection_ask(c, line, library, ROUTINE_SECONDS, reply, error))
        return FALSE;
    if (reply->status == AT_OK)
        g_hash_table_insert(c->libraries, g_bytes_ref(library), g_strdup(reply->text));
    return TRUE;
}

gboolean at_connection_is_full(const at_connection *c) {
    return g_hash_table_size(c->libraries) >= MAX_LIBRARIES;
}

static gboolean read_greeting(at_connection *c, const char *program, GError **error) {
    outcome result = exchange(c, NULL, 0, ROUTINE_SECONDS, error);
    if (result == CANCELLED)
        return FALSE;
    g_autofree char *line = result == DONE ? take_line(c) : describe_death(c);
    g_auto(GStrv) words = g_strsplit(line, " ", 5);
    if (g_strv_length(words) != 5 || strcmp(words[0], "runner") != 0 ||
        g_ascii_strtoll(words[1], NULL, 10) != AT_RUNNER_PROTOCOL)
        return at_fail(error, "%s is not this version's runner (%s); install autotune again",
                       program, line);
    c->cpu.arch = g_ascii_strtoll(words[2], NULL, 10);
    c->cpu.features = g_ascii_strtoull(words[3], NULL, 10);
    g_strlcpy(c->cpu.model, words[4], sizeof c->cpu.model);
    return TRUE;
}

at_connection *at_connection_open(const char *const *argv, const cpu_set_t *cores,
                                  at_scratch *scratch, const at_waiter *waiter, GError **error) {
    g_auto(GStrv) environment = runner_environment();
    at_process *process =
        at_process_start(scratch, &(at_process_options){argv, environment, cores, TRUE}, error);
    if (!process)
        return NULL;
    g_autoptr(at_connection) c = g_new(at_connection, 1);
    *c = (at_connection){process, waiter, .inbox = g_string_new(NULL),
                         g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_bytes_unref, g_free)};
    return read_greeting(c, argv[0], error) ? g_steal_pointer(&c) : NULL;
}

void at_connection_close(at_connection *c) {
    at_process_free(c->process);
    g_hash_table_unref(c->libraries);
    g_string_free(c->inbox, TRUE);
    g_free(c);
}

const at_cpu *at_connection_cpu(const at_connection *c) {
    return &c->cpu;
}
