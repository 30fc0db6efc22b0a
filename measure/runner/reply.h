/* The runner's answers: a line that starts with "ok", or with the name of a failure. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Takes over standard output, so that what a kernel prints goes to standard error. */
bool reply_open(void);

/* Writes one line. */
void reply(const char *format, ...) __attribute__((format(printf, 1, 2)));
void reply_bytes(const void *bytes, size_t size);

/* Replies, and is false. */
#define reject(...) (reply(__VA_ARGS__), false)
