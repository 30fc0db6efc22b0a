#include "host/child.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void at_host_lead_group(double most_memory) {
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (most_memory > 0 && most_memory < 0x1p62)
        setrlimit(RLIMIT_DATA, &(struct rlimit){(rlim_t)most_memory, (rlim_t)most_memory});
}

void at_host_leave_session(void) {
    setsid();
}

gboolean at_host_has_exited(GPid child) {
    siginfo_t info = {0};
    return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

void at_host_kill_group(GPid leader) {
    kill(-leader, SIGKILL);
}

at_ending at_host_reap(GPid child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFSIGNALED(status) ? (at_ending){WTERMSIG(status), TRUE, WTERMSIG(status) == SIGXFSZ}
                               : (at_ending){WEXITSTATUS(status)};
}

int at_host_own_id(void) {
    return getpid();
}

void at_host_become(const char *const *argv) {
    execv(argv[0], (char *const *)argv);
}
