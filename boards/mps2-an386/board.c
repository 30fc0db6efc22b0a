/* Start-up, a timer, and bytes to and from the host by semihosting. */
#include "measure/runner/board.h"

#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address)) // NOLINT(performance-no-int-to-ptr)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define FAULT_STATUS REGISTER(0xE000ED28)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)

enum { TICK_NS = 40, INSTRUCTION_NS = 128 };
enum { FULL_ACCESS_TO_FLOATS = 0xF << 20, UNDEFINED_INSTRUCTION = 1 << 16, BUS_FAULTS = 0xFF00 };
enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026 };
enum { FOR_READING = 1, FOR_WRITING = 5 };

extern char board_stack_top[], board_data_start[], board_data_end[], board_data_image[];

static uintptr_t input, output;

static uintptr_t ask_host(uintptr_t operation, uintptr_t argument) {
    register uintptr_t first __asm__("r0") = operation, second __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(first) : "r"(second) : "memory");
    return first;
}

static uintptr_t open_console(uintptr_t mode) {
    return ask_host(SYS_OPEN, (uintptr_t)(uintptr_t[]){(uintptr_t)":tt", mode, 3});
}

/* Returns how many of the bytes were not moved. */
static size_t move(uintptr_t operation, uintptr_t stream, const void *bytes, size_t count) {
    return ask_host(operation, (uintptr_t)(uintptr_t[]){stream, (uintptr_t)bytes, count});
}

size_t board_read(void *bytes, size_t most) {
    return most - move(SYS_READ, input, bytes, most);
}

void board_write(const void *bytes, size_t count) {
    for (size_t left = count; left;)
        left = move(SYS_WRITE, output, (const char *)bytes + count - left, left);
}

/* The timer counts down, and may come round once between two calls: 1.3e9 instructions. */
uint64_t board_count(void) {
    static uint64_t ticks;
    ticks += (uint32_t)(~TIMER_VALUE - (uint32_t)ticks);
    return (ticks * TICK_NS + INSTRUCTION_NS / 2) / INSTRUCTION_NS;
}

void board_stop(void) {
    for (;;)
        ask_host(SYS_EXIT, APPLICATION_EXIT);
}

void board_reset(void) {
    COPROCESSOR_ACCESS |= FULL_ACCESS_TO_FLOATS;
    __asm__ volatile("dsb; isb" : : : "memory");
    memcpy(board_data_start, board_data_image, board_data_end - board_data_start);
    memset(board_data_end, 0, board_heap_start - board_data_end);
    input = open_console(FOR_READING);
    output = open_console(FOR_WRITING);
    TIMER_RELOAD = UINT32_MAX;
    TIMER_CONTROL = 1;
    board_run();
}

static void handle_fault(void) {
    board_fault(FAULT_STATUS & UNDEFINED_INSTRUCTION ? "Illegal instruction"
                : FAULT_STATUS & BUS_FAULTS          ? "it reached an address that has no memory"
                                                     : "it caused a fault");
}

/* Faults that have no handler of their own become the last of these. */
__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*nonmaskable)(void), (*hard_fault)(void);
} vectors = {board_stack_top, board_reset, handle_fault, handle_fault};
