/* A microcontroller's board: a folder with board.ini, board.c and board.ld, or one that is built
 * in.
 */
#pragma once

#include "templates/platform.h"

#define AT_FIRMWARE_MARK "{firmware}"

typedef struct {
    char *folder; /* a built-in one's lies among the runner's sources */
    gboolean is_builtin;
    at_cpu cpu;
    char *cc;  /* with its flags: builds and links the firmware */
    char *run; /* flashes and runs that, and talks to it over standard input and output */
} at_board;

at_board *at_board_read(const char *name, GError **error);
void at_board_free(at_board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_board, at_board_free)
