/* All that the runner asks of its operating system, or of a board without one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A board has little memory and no guards, and its timer does not count time. */
#ifndef SYSTEM_IS_BOARD
#define SYSTEM_IS_BOARD 0
#endif

#ifdef __linux__
#define SYSTEM_HAS_GPUS 1
#else
#define SYSTEM_HAS_GPUS 0
#endif

/* Takes over standard input and output, so that a kernel reads nothing and prints to standard
 * error.
 */
bool system_take_streams(FILE **requests, FILE **replies);

/* Moves to `folder` unless it is NULL, and chooses the settings of OpenMP. */
void system_settle_in(const char *folder);

/* Those that this process may use, and the bytes that the device has. */
int system_cores(void);
double system_memory(void);

/* The process may get so many bytes more, and dies in so many seconds (0: never). */
void system_limit_memory(double bytes);
void system_limit_time(unsigned seconds);

/* Since some fixed moment; and what each counts for: milliseconds, or 1 in a board's unit. */
uint64_t system_ticks(void);
double system_tick_cost(void);

static inline double system_seconds(void) {
    return (double)system_ticks() * system_tick_cost() * 1e-3;
}

size_t system_page_size(void);

/* `size` bytes, in whole pages, between two regions of SYSTEM_GUARD_BYTES that fault; or NULL. */
enum { SYSTEM_GUARD_BYTES = 1 << 24 };
unsigned char *system_map(size_t size);
void system_unmap(unsigned char *pages, size_t size);
void system_protect(unsigned char *pages, size_t size, bool writable);

/* Calls `explain` when an access to memory faults, before the process dies of it. */
void system_on_fault(void (*explain)(const void *address));

/* Loads a shared library from memory. Returns NULL and sets `*reason` if it cannot. */
void *system_load(const void *image, size_t size, const char **reason);
void *system_symbol(void *library, const char *name);

/* Takes a buffer out of every cache. */
void system_evict(const void *data, size_t size);
