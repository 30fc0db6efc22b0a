#include "measure/process.h"

#include "host/channel.h"
#include "templates/error.h"

#include <errno.h>

enum { TICK_MS = 100, MAX_SAID = 1 << 16, READS_PER_POLL = 64, MOST_SWEEPS = 50 };

double at_seconds(void) {
    return (double)g_get_monotonic_time() * 1e-6;
}

double at_stopwatch_read(at_stopwatch *watch) {
    double now = at_seconds();
    watch->seconds += MIN(now - watch->read_at, 2e-3 * TICK_MS);
    watch->read_at = now;
    return watch->seconds;
}

gboolean at_wait(GPollFD *fds, guint count, const at_waiter *waiter, GError **error) {
    if (waiter->keep_waiting && !waiter->keep_waiting(waiter->data)) {
        g_set_error_literal(error, AT_ERROR, AT_ERROR_CANCELLED, "interrupted");
        return FALSE;
    }
    g_poll(fds, count, TICK_MS);
    return TRUE;
}

static void set_up_child(gpointer data) {
    const at_process_options *options = data;
    at_host_lead_group(options->most_memory);
    if (options->cores)
        at_host_set_cores(options->cores);
}

static gboolean spawn(at_process *process, const at_process_options *options, int channel,
                      int messages, GError **error) {
    g_auto(GStrv) environment =
        g_environ_setenv(options->environment ? g_strdupv(options->environment) : g_get_environ(),
                         "TMPDIR", at_scratch_folder(process->scratch), TRUE);
    if (options->is_marked) {
        g_autofree char *id = g_uuid_string_random();
        environment = g_environ_setenv(environment, "AUTOTUNE_PROCESS", id, TRUE);
        process->mark = g_strconcat("AUTOTUNE_PROCESS=", id, NULL);
    }
    return g_spawn_async_with_fds(options->folder, (char **)options->argv, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, set_up_child,
                                  (gpointer)options, &process->pid, channel,
                                  options->talks ? channel : messages, messages, error);
}

at_process *at_process_start(at_scratch *scratch, const at_process_options *options,
                             GError **error) {
    int channel[2] = {-1, -1}, messages[2] = {-1, -1};
    gboolean started =
        (at_host_pipe(messages) && (!options->talks || at_host_pair(channel, FALSE))) ||
        at_fail(error, "cannot make a pipe: %s", g_strerror(errno));
    g_autoptr(at_process) process = g_new(at_process, 1);
    *process = (at_process){scratch,
                            0,
                            {0},
                            channel[0],
                            messages[0],
                            g_string_new(NULL),
                            options->most_said ? options->most_said : MAX_SAID};
    if (options->input)
        channel[1] = at_host_open(options->input);
    started = started && spawn(process, options, channel[1], messages[1], error);
    at_host_close(messages[1]);
    at_host_close(channel[1]);
    if (!started)
        return NULL;
    at_scratch_watch(scratch, process->pid);
    return g_steal_pointer(&process);
}

static void take_messages(at_process *process) {
    char chunk[4096];
    for (int i = 0; i < READS_PER_POLL && process->messages >= 0; i++) {
        gssize got = at_host_receive(process->messages, chunk, sizeof chunk);
        if (got < 0)
            return;
        if (process->said->len < process->most_said)
            g_string_append_len(process->said, chunk, got);
        if (got == 0) {
            at_host_close(process->messages);
            process->messages = -1;
        }
    }
}

gboolean at_process_poll(at_process *process) {
    gboolean was_open = process->messages >= 0;
    take_messages(process);
    /* Its streams close a moment before it can be waited for; don't spend a whole tick on that. */
    for (int i = 0; was_open && process->messages < 0 && process->pid && i < 200; i++)
        if (!at_host_has_exited(process->pid))
            g_usleep(100);
    if (process->pid && at_host_has_exited(process->pid))
        at_process_stop(process);
    return !process->pid;
}

/* A daemon that has let go of its output, such as a compiler's cache, may outlive a proper end. */
void at_process_stop(at_process *process) {
    if (!process->pid)
        return;
    gboolean is_cut_short = !at_host_has_exited(process->pid);
    at_host_kill_group(process->pid);
    at_scratch_forget(process->scratch, process->pid);
    process->ending = at_host_reap(process->pid);
    process->pid = 0;
    take_messages(process);
    for (int i = 0; process->mark && (is_cut_short || process->messages >= 0) && i < MOST_SWEEPS &&
                    at_host_kill_marked(process->mark);
         i++)
        g_usleep(1000);
}

void at_process_free(at_process *process) {
    at_process_stop(process);
    at_host_close(process->channel);
    at_host_close(process->messages);
    g_string_free(process->said, TRUE);
    g_free(process->mark);
    g_free(process);
}

gboolean at_process_wait(at_process *process, double seconds, const at_waiter *waiter,
                         GError **error) {
    for (at_stopwatch watch = at_stopwatch_start();
         !at_process_poll(process) && at_stopwatch_read(&watch) < seconds;)
        if (!at_wait(&(GPollFD){process->messages, G_IO_IN, 0}, 1, waiter, error))
            return FALSE;
    at_process_stop(process);
    return TRUE;
}

at_process *at_process_run(at_scratch *scratch, const at_process_options *options, double seconds,
                           const at_waiter *waiter, GError **error) {
    g_autoptr(at_process) process = at_process_start(scratch, options, error);
    return process && at_process_wait(process, seconds, waiter, error) ? g_steal_pointer(&process)
                                                                       : NULL;
}

char *at_process_describe_end(const at_process *process) {
    int code = process->ending.code;
    return process->ending.is_signal ? g_strdup_printf("signal %d (%s)", code, g_strsignal(code))
                                     : g_strdup_printf("exit status %d", code);
}
