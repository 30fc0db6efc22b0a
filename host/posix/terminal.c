#include "host/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

guint at_host_terminal_columns(void) {
    struct winsize window;
    return !isatty(STDERR_FILENO)                                            ? 0
           : ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col
                                                                             : G_MAXUINT;
}

static void note_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

void at_catch_interrupts(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

gboolean at_is_interrupted(void) {
    return interrupted;
}

void at_host_survive_file_limits(void) {
    (void)signal(SIGXFSZ, SIG_IGN);
}

void at_host_survive_closed_sockets(void) {
    (void)signal(SIGPIPE, SIG_IGN);
}
