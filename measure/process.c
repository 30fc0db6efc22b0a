#include "measure/process.h"

#include "templates/error.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { TICK_MS = 100, MAX_SAID = 1 << 16, READS_PER_POLL = 64 };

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

static void set_up_child(gpointer cores) {
    const struct rlimit no_core_dumps = {0, 0};
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &no_core_dumps);
    if (cores)
        sched_setaffinity(0, sizeof(cpu_set_t), cores);
}

static gboolean spawn(at_process *process, const at_process_options *options, int channel,
                      int messages, GError **error) {
    g_auto(GStrv) environment =
        g_environ_setenv(options->environment ? g_strdupv(options->environment) : g_get_environ(),
                         "TMPDIR", at_scratch_folder(process->scratch), TRUE);
    return g_spawn_async_with_fds(NULL, (char **)options->argv, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, set_up_child,
                                  (gpointer)options->cores, &process->pid, channel,
                                  options->talks ? channel : messages, messages, error);
}

at_process *at_process_start(at_scratch *scratch, const at_process_options *options,
                             GError **error) {
    int channel[2] = {-1, -1}, messages[2];
    if (!g_unix_open_pipe(messages, FD_CLOEXEC, error))
        return NULL;
    gboolean started = !options->talks ||
                       socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0 ||
                       at_fail(error, "cannot make a socket: %s", g_strerror(errno));
    g_autoptr(at_process) process = g_new(at_process, 1);
    *process = (at_process){scratch, 0, 0, channel[0], messages[0], g_string_new(NULL)};
    started = started && spawn(process, options, channel[1], messages[1], error);
    close(messages[1]);
    if (channel[1] >= 0)
        close(channel[1]);
    if (!started)
        return NULL;
    at_scratch_watch(scratch, process->pid);
    g_unix_set_fd_nonblocking(process->messages, TRUE, NULL);
    if (options->talks)
        g_unix_set_fd_nonblocking(process->channel, TRUE, NULL);
    return g_steal_pointer(&process);
}

static void take_messages(at_process *process) {
    char chunk[4096];
    for (int i = 0; i < READS_PER_POLL && process->messages >= 0; i++) {
        ssize_t got = read(process->messages, chunk, sizeof chunk);
        if (got < 0)
            return;
        if (process->said->len < MAX_SAID)
            g_string_append_len(process->said, chunk, got);
        if (got == 0) {
            close(process->messages);
            process->messages = -1;
        }
    }
}

static gboolean has_exited(const at_process *process) {
    siginfo_t info = {0};
    return waitid(P_PID, process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

gboolean at_process_poll(at_process *process) {
    gboolean was_open = process->messages >= 0;
    take_messages(process);
    /* Its streams close a moment before it can be waited for; don't spend a whole tick on that. */
    for (int i = 0; was_open && process->messages < 0 && process->pid && i < 200; i++)
        if (!has_exited(process))
            g_usleep(100);
    if (process->pid && has_exited(process))
        at_process_stop(process);
    return !process->pid;
}

void at_process_stop(at_process *process) {
    if (!process->pid)
        return;
    kill(-process->pid, SIGKILL);
    at_scratch_forget(process->scratch, process->pid);
    while (waitpid(process->pid, &process->status, 0) < 0 && errno == EINTR) {
    }
    process->pid = 0;
    take_messages(process);
}

void at_process_free(at_process *process) {
    at_process_stop(process);
    if (process->channel >= 0)
        close(process->channel);
    if (process->messages >= 0)
        close(process->messages);
    g_string_free(process->said, TRUE);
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

char *at_process_describe_end(const at_process *process) {
    if (!WIFSIGNALED(process->status))
        return g_strdup_printf("exit status %d", WEXITSTATUS(process->status));
    int number = WTERMSIG(process->status);
    return g_strdup_printf("signal %d (%s)", number, g_strsignal(number));
}
