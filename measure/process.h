/* Child processes: each in a group of its own, so that Ctrl-C does not reach it and its whole tree
 * can be killed, and each known to the scratch folder's janitor. */
#pragma once

#include "host/child.h"
#include "host/machine.h"
#include "measure/scratch.h"

/* Whoever waits calls this about ten times a second. FALSE ends the wait, as AT_ERROR_CANCELLED. */
typedef struct {
    gboolean (*keep_waiting)(gpointer data); /* may be NULL */
    gpointer data;
} at_waiter;

/* Waits until one of `fds` is ready or a tick has passed. */
gboolean at_wait(GPollFD *fds, guint count, const at_waiter *waiter, GError **error);

double at_seconds(void);

/* For whoever waits, and reads it after each tick. Time in which the whole program was suspended
 * does not count. */
typedef struct {
    double read_at, seconds;
} at_stopwatch;

static inline at_stopwatch at_stopwatch_start(void) {
    return (at_stopwatch){at_seconds(), 0};
}

double at_stopwatch_read(at_stopwatch *watch);

typedef struct {
    const char *const *argv;
    char **environment;       /* NULL: ours. TMPDIR is set to the scratch folder. */
    const at_core_set *cores; /* NULL: ours */
    gboolean talks;           /* over `channel`; otherwise its output joins `said` */
    const char *folder;       /* to run in; NULL: ours */
    const char *input;        /* a file for its standard input, unless it talks; or NULL */
    gsize most_said;          /* 0: enough for a message */
    double most_memory;       /* bytes; 0 or infinity: no limit */
    gboolean is_marked;       /* so that what leaves its group can be found and killed too */
} at_process_options;

typedef struct {
    at_scratch *scratch;
    GPid pid;         /* 0 once it has ended */
    at_ending ending; /* known from then on */
    int channel;      /* its standard input and output; does not block */
    int messages;     /* its standard error; -1 after the end of that */
    GString *said;    /* the start of what came from there */
    gsize most_said;
    char *mark; /* a variable of its environment, or NULL */
} at_process;

at_process *at_process_start(at_scratch *scratch, const at_process_options *options,
                             GError **error);

/* Takes in what it has said, and tells whether it has ended. Does not wait. */
gboolean at_process_poll(at_process *process);

/* Kills it and whatever it started, if they are still there. */
void at_process_stop(at_process *process);

void at_process_free(at_process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_process, at_process_free)

/* Waits for its end, for at most `seconds`. FALSE only if the wait was cancelled. */
gboolean at_process_wait(at_process *process, double seconds, const at_waiter *waiter,
                         GError **error);

/* Starts it, and waits in that way. */
at_process *at_process_run(at_scratch *scratch, const at_process_options *options, double seconds,
                           const at_waiter *waiter, GError **error);

/* "exit status 3", "SIGSEGV (Segmentation fault)" */
char *at_process_describe_end(const at_process *process);
