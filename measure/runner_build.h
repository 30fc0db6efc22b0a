/* Building the runner for another platform, from the sources that this program holds. */
#pragma once

#include "measure/board.h"
#include "measure/errand.h"
#include "measure/process.h"

/* Returns the path of the program, in `scratch`. */
char *at_runner_build(at_platform platform, at_scratch *scratch, const at_waiter *waiter,
                      GError **error);

/* A board can load nothing, so the runner is linked anew with each kernel. */
typedef struct {
    at_board *board;
    at_scratch *scratch;
    const at_waiter *waiter;
    char *runner, *script;
    char *path; /* of the one that was linked last */
} at_firmware;

/* Takes over `board`, and links the runner by itself. */
at_firmware *at_firmware_new(at_board *board, at_scratch *scratch, const at_waiter *waiter,
                             GError **error);
void at_firmware_free(at_firmware *firmware);

/* Either may be NULL. If the entrant does not fit or link, its trial fails, and that is no error.
 */
gboolean at_firmware_link(const at_firmware *firmware, GBytes *harness, const at_entrant *entrant,
                          GError **error);
