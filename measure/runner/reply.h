/* The runner's answers: a line that starts with "ok", or with the name of a failure. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

/* For a size_t, since newlib may lack %zu. */
#define SIZE PRIuPTR

void reply_to(FILE *stream);

/* Writes one line. */
#ifdef __MINGW_PRINTF_FORMAT
__attribute__((format(__MINGW_PRINTF_FORMAT, 1, 2)))
#else
__attribute__((format(printf, 1, 2)))
#endif
void reply(const char *format, ...);
void reply_bytes(const void *bytes, size_t size);

/* Replies, and is false. */
#define reject(...) (reply(__VA_ARGS__), false)
