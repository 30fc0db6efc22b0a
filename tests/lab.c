#include "tests/lab.h"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { POLL_US = 20000, MOST_POLLS = 6000 };

gboolean lacks_lab(void) {
    gboolean is_left_out = strstr(shell("autotune devices")->err, "has no lab") != NULL;
    if (is_left_out)
        g_test_skip("needs a build with the lab");
    return is_left_out;
}

int free_port(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    g_assert(probe >= 0);
    g_assert_cmpint(bind(probe, (struct sockaddr *)&address, size), ==, 0);
    g_assert_cmpint(getsockname(probe, (struct sockaddr *)&address, &size), ==, 0);
    close(probe);
    return ntohs(address.sin_port);
}

static void give_up(const char *what) {
    g_error("%s\n%s", what, shell("tail -n 15 *.err")->out);
}

void wait_until(const char *condition) {
    if (shell("for i in $(seq 1200); do { %s; } 2>/dev/null && exit; sleep 0.05; done; exit 1",
              condition)
            ->status)
        give_up(format("it never came true: %s", condition));
}

test_lab lab_new(void) {
    g_setenv("AUTOTUNE_LAB", "lab/lab.json", TRUE);
    return (test_lab){g_array_new(FALSE, FALSE, sizeof(GPid)), free_port()};
}

static void end_with_the_suite(gpointer unused) {
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

GPid lab_run(test_lab *lab, const char *name, const char *command) {
    g_unlink(format("%s.err", name));
    const char *argv[] = {"/bin/sh", "-c", format("exec %s >%s.out 2>%s.err", command, name, name),
                          NULL};
    GPid process = 0;
    g_assert_true(g_spawn_async(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                end_with_the_suite, NULL, &process, NULL));
    g_array_append_val(lab->processes, process);
    return process;
}

int lab_await(test_lab *lab, GPid process) {
    int status = 0;
    for (int i = 0; !waitpid(process, &status, WNOHANG); i++, g_usleep(POLL_US))
        if (i == MOST_POLLS)
            give_up("a process does not end");
    for (guint i = 0; i < lab->processes->len; i++)
        if (g_array_index(lab->processes, GPid, i) == process)
            g_array_remove_index(lab->processes, i);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void lab_kill(test_lab *lab, GPid process) {
    kill(process, SIGKILL);
    lab_await(lab, process);
}

void lab_start_tracker(test_lab *lab, const char *prefix, const char *options) {
    lab->tracker =
        lab_run(lab, "tracker",
                format("%s autotune tracker --dir lab --port %d %s", prefix, lab->port, options));
    wait_until("grep -q 'Server is ready' tracker.err");
}

GPid lab_start_worker(test_lab *lab, const char *prefix, const char *options) {
    static int count;
    const char *name = format("worker%d", ++count);
    GPid worker = lab_run(lab, name, format("%s autotune worker --key board %s", prefix, options));
    wait_until(format("grep -q offering %s.err", name));
    return worker;
}

test_lab lab_start(int workers) {
    test_lab lab = lab_new();
    lab_start_tracker(&lab, "", "");
    for (int i = 0; i < workers; i++)
        lab_start_worker(&lab, "", "");
    return lab;
}

void lab_stop(test_lab *lab) {
    while (lab->processes->len)
        lab_kill(lab, g_array_index(lab->processes, GPid, lab->processes->len - 1));
    g_array_unref(lab->processes);
    g_unsetenv("AUTOTUNE_LAB");
}
