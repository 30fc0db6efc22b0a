#include "measure/process.h"

#include "templates/error.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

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
    const struct rlimit no_core_dumps = {0, 0};
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &no_core_dumps);
    if (options->most_memory > 0 && options->most_memory < 0x1p62)
        setrlimit(RLIMIT_DATA,
                  &(struct rlimit){(rlim_t)options->most_memory, (rlim_t)options->most_memory});
    if (options->cores)
        sched_setaffinity(0, sizeof(cpu_set_t), options->cores);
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
    int channel[2] = {-1, -1}, messages[2];
    if (!g_unix_open_pipe(messages, FD_CLOEXEC, error))
        return NULL;
    gboolean started = !options->talks ||
                       socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0 ||
                       at_fail(error, "cannot make a socket: %s", g_strerror(errno));
    g_autoptr(at_process) process = g_new(at_process, 1);
    *process = (at_process){scratch,
                            0,
                            0,
                            channel[0],
                            messages[0],
                            g_string_new(NULL),
                            options->most_said ? options->most_said : MAX_SAID};
    if (options->input)
        channel[1] = open(options->input, O_RDONLY | O_CLOEXEC);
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
        if (process->said->len < process->most_said)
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

/* Returns whether there were any. */
static gboolean kill_marked(const char *mark) {
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    gboolean has_found = FALSE;
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        g_autofree char *path = g_build_filename("/proc", name, "environ", NULL), *variables = NULL;
        gsize size = 0;
        if (g_ascii_isdigit(*name) && g_file_get_contents(path, &variables, &size, NULL) &&
            memmem(variables, size, mark, strlen(mark)))
            has_found |= kill((pid_t)g_ascii_strtoll(name, NULL, 10), SIGKILL) == 0;
    }
    return has_found;
}

/* A daemon that has let go of its output, such as a compiler's cache, may outlive a proper end. */
void at_process_stop(at_process *process) {
    if (!process->pid)
        return;
    gboolean is_cut_short = !has_exited(process);
    kill(-process->pid, SIGKILL);
    at_scratch_forget(process->scratch, process->pid);
    while (waitpid(process->pid, &process->status, 0) < 0 && errno == EINTR) {
    }
    process->pid = 0;
    take_messages(process);
    for (int i = 0; process->mark && (is_cut_short || process->messages >= 0) && i < MOST_SWEEPS &&
                    kill_marked(process->mark);
         i++)
        g_usleep(1000);
}

void at_process_free(at_process *process) {
    at_process_stop(process);
    if (process->channel >= 0)
        close(process->channel);
    if (process->messages >= 0)
        close(process->messages);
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

char *at_process_describe_end(const at_process *process) {
    if (!WIFSIGNALED(process->status))
        return g_strdup_printf("exit status %d", WEXITSTATUS(process->status));
    int number = WTERMSIG(process->status);
    return g_strdup_printf("signal %d (%s)", number, g_strsignal(number));
}
