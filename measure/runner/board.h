/* Between the runner and a board without an operating system. A board's board.c defines the first
 * four functions, and its board.ld the two ends of the heap. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Waits for at least one byte from the host, and returns how many came; 0 if the host has gone. */
size_t board_read(void *bytes, size_t most);
void board_write(const void *bytes, size_t count);

/* Since some fixed moment, in the unit that board.ini names. */
uint64_t board_count(void);

_Noreturn void board_stop(void);

extern char board_heap_start[], board_heap_end[];

/* For the start-up code to call, once memory and the floating-point unit are ready. */
_Noreturn void board_run(void);

/* For the handlers of faults to call. */
_Noreturn void board_fault(const char *what);
