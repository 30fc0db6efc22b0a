#include "measure/runner/reply.h"

#include <stdarg.h>
#include <unistd.h>

static FILE *replies;

bool reply_open(void) {
    replies = fdopen(dup(STDOUT_FILENO), "wb");
    return replies && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
           setvbuf(stdout, NULL, _IONBF, 0) == 0;
}

void reply_bytes(const void *bytes, size_t size) {
    if (fwrite(bytes, 1, size, replies) != size || fflush(replies) != 0)
        _exit(1); /* nobody is listening any more */
}

void reply(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(replies, format, arguments);
    va_end(arguments);
    reply_bytes("\n", 1);
}
