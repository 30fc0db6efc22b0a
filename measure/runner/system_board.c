/* The system of a board, on newlib. Nothing can be loaded: the firmware holds one harness and one
 * variant. */
#include "measure/runner/board.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

enum { PAGE_BYTES = 64 };

extern char at_harness[] __attribute__((weak)), at_variant[] __attribute__((weak));

int main(int argc, char **argv);

void board_run(void) {
    main(0, (char *[]){NULL});
    board_stop();
}

void board_fault(const char *what) {
    reply("crash %s", what);
    board_stop();
}

/* What newlib calls. Only replies reach the host, since there is one line for all. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
enum { REQUESTS = 3, REPLIES };

int _read(int stream, void *bytes, size_t most) {
    return stream == REQUESTS ? (int)board_read(bytes, most) : 0;
}

int _write(int stream, const void *bytes, size_t count) {
    if (stream == REPLIES)
        board_write(bytes, count);
    return (int)count;
}

void *_sbrk(ptrdiff_t bytes) {
    static char *top = board_heap_start;
    if (bytes > board_heap_end - top) {
        errno = ENOMEM;
        return (void *)-1; // NOLINT(performance-no-int-to-ptr)
    }
    top += bytes;
    return top - bytes;
}

_Noreturn void _exit(int status) {
    (void)status;
    board_stop();
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

bool system_take_streams(FILE **requests, FILE **replies) {
    *requests = fdopen(REQUESTS, "r");
    *replies = fdopen(REPLIES, "w");
    return *requests && *replies;
}

void system_settle_in(const char *folder) {
    (void)folder;
}

int system_cores(void) {
    return 1;
}

double system_memory(void) {
    return (double)(board_heap_end - board_heap_start);
}

void system_limit_memory(double bytes) {
    (void)bytes;
}

/* The host ends the command that runs the firmware. */
void system_limit_time(unsigned seconds) {
    (void)seconds;
}

uint64_t system_ticks(void) {
    return board_count();
}

double system_tick_cost(void) {
    return 1;
}

size_t system_page_size(void) {
    return PAGE_BYTES;
}

unsigned char *system_map(size_t size) {
    return memalign(PAGE_BYTES, size);
}

void system_unmap(unsigned char *pages, size_t size) {
    (void)size;
    free(pages);
}

void system_protect(unsigned char *pages, size_t size, bool writable) {
    (void)pages, (void)size, (void)writable;
}

void system_on_fault(void (*explain)(const void *address)) {
    (void)explain;
}

void *system_load(const void *image, size_t size, const char **reason) {
    (void)image, (void)size, (void)reason;
    return board_heap_start;
}

void *system_symbol(void *library, const char *name) {
    (void)library;
    return strcmp(name, "at_harness") == 0 ? at_harness : at_variant;
}

void system_evict(const void *data, size_t size) {
    (void)data, (void)size;
}
