/* What a CPU can do. The runner is built with this file, so it needs libc alone. */
#pragma once

#include "templates/gpu.h"

#include <stdint.h>

/* An instruction set, and the system that programs run under. platform.h has the facts of each. */
typedef enum {
    AT_UNLISTED,
    AT_LINUX_X86_64,
    AT_LINUX_AARCH64,
    AT_LINUX_RISCV64,
    AT_WINDOWS_X86_64,
    AT_CORTEX_M4,
    AT_OTHER_BOARD,
    AT_PLATFORMS
} at_platform;

/* The first with the same instructions, under which features and CPUs are listed. */
static inline at_platform at_instruction_set(at_platform platform) {
    return platform == AT_WINDOWS_X86_64 ? AT_LINUX_X86_64 : platform;
}

/* What this program was built for. */
extern const at_platform at_own_platform;

/* Bit i stands for at_features[i]. */
typedef uint64_t at_feature_set;

typedef struct {
    const char *name; /* LLVM's */
    at_platform platform;
    const char *needs; /* the feature that it builds on, or NULL */
    /* Where the CPU announces it. x86: a leaf, subleaf and register (0 for eax) of CPUID, and the
     * register state in XCR0 that the system must save. Arm: `word` is 0 for HWCAP, 1 for HWCAP2.
     */
    unsigned leaf, subleaf, word, bit, state;
} at_feature;

/* Each comes after the one that it needs. A NULL name ends the table. */
extern const at_feature at_features[];

typedef struct {
    at_platform platform;
    at_feature_set features;
    char model[128]; /* with the type of core, where one chip has several */
    at_gpu gpu;      /* if it has an API, that is what measures, and the model is its name */
} at_cpu;

/* Describes the core that the caller is running on. */
void at_cpu_detect(at_cpu *cpu);
