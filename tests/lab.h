/* Labs of real processes, which end with the test. */
#pragma once

#include "tests/suite.h"

#include <signal.h>

#define TINY "--task dense --shape m=1,n=1,k=1 --threads 1"

typedef struct {
    GArray *processes;
    int port;
    GPid tracker;
} test_lab;

/* Skips the test in a build without the lab. */
gboolean lacks_lab(void);

/* With no process yet. It sets $AUTOTUNE_LAB to lab/lab.json. */
test_lab lab_new(void);

/* With a tracker, and so many workers of the key "board". */
test_lab lab_start(int workers);

void lab_stop(test_lab *lab);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(test_lab, lab_stop)

/* Runs one command in the background, with its output in NAME.out and NAME.err. */
GPid lab_run(test_lab *lab, const char *name, const char *command);

/* These wait until it is ready. `prefix` comes before the command. */
void lab_start_tracker(test_lab *lab, const char *prefix, const char *options);
GPid lab_start_worker(test_lab *lab, const char *prefix, const char *options);

/* Waits for its end, and returns its exit status; -1 for a signal. */
int lab_await(test_lab *lab, GPid process);
void lab_kill(test_lab *lab, GPid process);

int free_port(void);

/* Until a line of sh succeeds. */
void wait_until(const char *condition);
