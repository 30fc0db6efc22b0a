#include "measure/runner/reply.h"

#include <stdarg.h>
#include <stdlib.h>

static FILE *replies;

void reply_to(FILE *stream) {
    replies = stream;
}

void reply_bytes(const void *bytes, size_t size) {
    if (fwrite(bytes, 1, size, replies) != size || fflush(replies) != 0)
        _Exit(1); /* nobody is listening any more */
}

void reply(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(replies, format, arguments);
    va_end(arguments);
    reply_bytes("\n", 1);
}
