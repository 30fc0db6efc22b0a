/* Notes each run in FOLDER/runs, with its worker and runner. At A = 5 it stalls the first time, so
 * that a test can strike in mid-trial; or with DEADLY, kills its worker every time. */
#pragma autotune task dense
#pragma autotune knob A 1..24 runtime
#include "plain.h"
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
    int runs = open(FOLDER "/runs", O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(runs, "%d %d %d\n", (int)A, getppid(), getpid());
    close(runs);
#ifdef DEADLY
    if (A == 5)
        kill(getppid(), SIGKILL);
#else
    if (A == 5 && open(FOLDER "/stalled", O_CREAT | O_EXCL, 0600) >= 0)
        while (access(FOLDER "/go", F_OK) != 0)
            usleep(10000);
#endif
    usleep(30000);
    multiply(input, packed, output, 0, W * CO);
}
