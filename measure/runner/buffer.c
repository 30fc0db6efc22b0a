#include "measure/runner/buffer.h"

#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <stdint.h>
#include <string.h>

/* As floats the pattern is NaN, so reading it spoils the result. */
enum { MARGIN_BYTES = SYSTEM_IS_BOARD ? 64 : 4096, PATTERN = 0xFF };

/* With no guard to end at, there is a margin after a buffer too. */
enum { LAST_MARGIN = SYSTEM_IS_BOARD ? MARGIN_BYTES : 0 };

static buffer *placed;

static size_t margin(ptrdiff_t room) {
    return room < MARGIN_BYTES ? (size_t)room : MARGIN_BYTES;
}

static size_t margin_before(const buffer *b) {
    return margin(b->data - b->pages);
}

static size_t margin_after(const buffer *b) {
    return margin(b->pages + b->capacity - (b->data + b->size));
}

static bool reserve(buffer *b, size_t size) {
    size_t page = system_page_size(),
           needed = (size + MARGIN_BYTES + LAST_MARGIN + page - 1) / page * page;
    if (b->pages && needed <= b->capacity) {
        buffer_protect(b, true);
        return true;
    }
    if (b->pages)
        system_unmap(b->pages, b->capacity);
    b->pages = system_map(needed);
    b->capacity = needed;
    return b->pages != NULL;
}

bool buffer_place(buffer *b, const char *name, size_t size, size_t alignment, placement where) {
    if (!b->name) {
        b->next = placed;
        placed = b;
    }
    b->name = name;
    if (size > SIZE_MAX / 2 || !reserve(b, size))
        return reject("out_of_memory there is no room for %" SIZE " bytes of %s", size, name);
    b->size = size;
    b->data =
        b->pages + (where == AT_END     ? (b->capacity - LAST_MARGIN - size) / alignment * alignment
                    : where == AT_START ? 0
                                        : alignment);
    memset(b->data - margin_before(b), PATTERN, margin_before(b));
    memset(b->data + size, PATTERN, margin_after(b));
    return true;
}

void buffer_protect(const buffer *b, bool writable) {
    system_protect(b->pages, b->capacity, writable);
}

static bool is_pattern(const unsigned char *bytes, size_t size) {
    return size == 0 || (bytes[0] == PATTERN && memcmp(bytes, bytes + 1, size - 1) == 0);
}

bool buffer_check_margins(const buffer *b) {
    if (!is_pattern(b->data - margin_before(b), margin_before(b)))
        return reject("wrong_result nan it wrote before the start of %s", b->name);
    return is_pattern(b->data + b->size, margin_after(b)) ||
           reject("wrong_result nan it wrote past the end of %s", b->name);
}

void buffer_explain_fault(const void *address) {
    uintptr_t at = (uintptr_t)address;
    for (const buffer *b = placed; b; b = b->next) {
        uintptr_t start = (uintptr_t)b->data, end = start + b->size;
        if (!b->pages || at + SYSTEM_GUARD_BYTES < (uintptr_t)b->pages ||
            at >= (uintptr_t)b->pages + b->capacity + SYSTEM_GUARD_BYTES)
            continue;
        if (at < start)
            (void)fprintf(stderr, "it reached %" SIZE " bytes before the start of %s\n",
                          (size_t)(start - at), b->name);
        else if (at >= end)
            (void)fprintf(stderr, "it reached %" SIZE " bytes past the end of %s\n",
                          (size_t)(at - end + 1), b->name);
        else
            (void)fprintf(stderr, "it wrote to %s, which is read-only\n", b->name);
        return;
    }
    (void)fprintf(stderr, "it reached the address %#" PRIxPTR ", far from any buffer\n",
                  (size_t)at);
}
