/* A buffer that notices accesses outside it. One of its ends lies against memory that faults, and
 * a known pattern surrounds it as far as the pages reach. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    AT_END,    /* against the guard after it, to within its alignment */
    AT_START,  /* against the guard before it, and so aligned to a page */
    MISALIGNED /* as little aligned as its type allows */
} placement;

typedef struct buffer {
    const char *name;
    unsigned char *data;
    size_t size;
    unsigned char *pages;
    size_t capacity;
    struct buffer *next; /* of all that have been placed */
} buffer;

/* `b` starts zeroed and lives for good. It keeps its pages where they are enough. Replies if it
 * fails. */
bool buffer_place(buffer *b, const char *name, size_t size, size_t alignment, placement where);

void buffer_protect(const buffer *b, bool writable);

/* Replies if the pattern around the buffer has changed. */
bool buffer_check_margins(const buffer *b);

/* Says on standard error which buffer a faulting address belongs to, or lies beside. */
void buffer_explain_fault(const void *address);
