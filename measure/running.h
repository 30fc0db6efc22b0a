/* One command of a user's program, watched until it ends, hangs or floods us with output. */
#pragma once

#include "measure/process.h"
#include "templates/trial.h"

typedef struct {
    const char *step, *timeout_option; /* for messages: "the run", "--timeout" */
    at_process_options process;
    char *const *variables; /* NAME=VALUE, on top of its environment */
    double timeout;
} at_command_options;

typedef struct {
    const char *step, *timeout_option;
    at_process *process; /* NULL if it could not be started */
    at_stopwatch watch;
    double timeout, seconds;
    /* Once it has ended: AT_OK, AT_RUN_ERROR, AT_CRASH, AT_TIMEOUT or AT_ENDLESS_OUTPUT. */
    at_status status;
    char *failure;
} at_running;

at_running *at_running_start(at_scratch *scratch, const at_command_options *options);

/* Whether it has ended. Does not wait. */
gboolean at_running_poll(at_running *running);

/* FALSE only if the wait was cancelled. */
gboolean at_running_finish(at_running *running, const at_waiter *waiter, GError **error);

/* `reason`, then the start and the end of its output. */
char *at_running_explain(const at_running *running, const char *reason);

void at_running_free(at_running *running);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_running, at_running_free)
