#include "templates/cpu.h"

#include "templates/cpu_probe.h"

#include <stdio.h>
#include <string.h>

enum { EAX, EBX, ECX, EDX };
enum { YMM = 0x06, ZMM = 0xE6 };

const at_feature at_features[] = {
    {"sse3", AT_LINUX_X86_64, NULL, 1, 0, ECX, 0, 0},
    {"ssse3", AT_LINUX_X86_64, "sse3", 1, 0, ECX, 9, 0},
    {"sse4.1", AT_LINUX_X86_64, "ssse3", 1, 0, ECX, 19, 0},
    {"sse4.2", AT_LINUX_X86_64, "sse4.1", 1, 0, ECX, 20, 0},
    {"popcnt", AT_LINUX_X86_64, NULL, 1, 0, ECX, 23, 0},
    {"avx", AT_LINUX_X86_64, "sse4.2", 1, 0, ECX, 28, YMM},
    {"f16c", AT_LINUX_X86_64, "avx", 1, 0, ECX, 29, YMM},
    {"fma", AT_LINUX_X86_64, "avx", 1, 0, ECX, 12, YMM},
    {"avx2", AT_LINUX_X86_64, "avx", 7, 0, EBX, 5, YMM},
    {"bmi", AT_LINUX_X86_64, NULL, 7, 0, EBX, 3, 0},
    {"bmi2", AT_LINUX_X86_64, NULL, 7, 0, EBX, 8, 0},
    {"avxvnni", AT_LINUX_X86_64, "avx2", 7, 1, EAX, 4, YMM},
    {"avx512f", AT_LINUX_X86_64, "avx2", 7, 0, EBX, 16, ZMM},
    {"avx512cd", AT_LINUX_X86_64, "avx512f", 7, 0, EBX, 28, ZMM},
    {"avx512dq", AT_LINUX_X86_64, "avx512f", 7, 0, EBX, 17, ZMM},
    {"avx512bw", AT_LINUX_X86_64, "avx512f", 7, 0, EBX, 30, ZMM},
    {"avx512vl", AT_LINUX_X86_64, "avx512f", 7, 0, EBX, 31, ZMM},
    {"avx512vnni", AT_LINUX_X86_64, "avx512f", 7, 0, ECX, 11, ZMM},
    {"avx512vbmi", AT_LINUX_X86_64, "avx512bw", 7, 0, ECX, 1, ZMM},
    {"avx512vbmi2", AT_LINUX_X86_64, "avx512bw", 7, 0, ECX, 6, ZMM},
    {"avx512bf16", AT_LINUX_X86_64, "avx512bw", 7, 1, EAX, 5, ZMM},
    {"neon", AT_LINUX_AARCH64, NULL, 0, 0, 0, 1, 0},
    {"fullfp16", AT_LINUX_AARCH64, "neon", 0, 0, 0, 10, 0},
    {"dotprod", AT_LINUX_AARCH64, "neon", 0, 0, 0, 20, 0},
    {"sve", AT_LINUX_AARCH64, "fullfp16", 0, 0, 0, 22, 0},
    {"i8mm", AT_LINUX_AARCH64, "neon", 0, 0, 1, 13, 0},
    {"bf16", AT_LINUX_AARCH64, "neon", 0, 0, 1, 14, 0},
    {0},
};

#if defined(__x86_64__)
#ifdef _WIN32
const at_platform at_own_platform = AT_WINDOWS_X86_64;
#else
const at_platform at_own_platform = AT_LINUX_X86_64;
#endif

/* Hypervisors give CPUs of many generations one brand, so the family and model go with it. */
static void describe(char *model, size_t size) {
    unsigned words[13] = {0};
    for (unsigned i = 0; i < 12; i++)
        words[i] = autotune_cpuid(0x80000002 + i / 4, 0, i % 4);
    const char *brand = (const char *)words + strspn((const char *)words, " ");
    int length = (int)strlen(brand);
    while (length && brand[length - 1] == ' ')
        length--;
    unsigned signature = autotune_cpuid(1, 0, EAX);
    int is_atom =
        (autotune_cpuid(7, 0, EDX) >> 15 & 1) && autotune_cpuid(0x1A, 0, EAX) >> 24 == 0x20;
    (void)snprintf(model, size, "%.*s (family %u, model %u%s)", length, brand,
                   (signature >> 8 & 15) + (signature >> 20 & 255),
                   (signature >> 4 & 15) + (signature >> 12 & 0xF0),
                   is_atom ? ", efficiency core" : "");
}

#elif defined(__aarch64__) && defined(__linux__)
const at_platform at_own_platform = AT_LINUX_AARCH64;

static void describe(char *model, size_t size) {
    unsigned long id = 0;
    if (getauxval(AT_HWCAP) & HWCAP_CPUID) /* the system lets programs read MIDR_EL1 */
        __asm__("mrs %0, midr_el1" : "=r"(id));
    (void)snprintf(model, size, "AArch64 (implementer 0x%02lx, part 0x%03lx)", id >> 24 & 0xFF,
                   id >> 4 & 0xFFF);
}

#else

#if defined(__riscv) && __riscv_xlen == 64
const at_platform at_own_platform = AT_LINUX_RISCV64;
#else
const at_platform at_own_platform = AT_UNLISTED;
#endif

static void describe(char *model, size_t size) {
    (void)snprintf(model, size, "unidentified");
}
#endif

void at_cpu_detect(at_cpu *cpu) {
    *cpu = (at_cpu){.platform = at_own_platform};
    for (const at_feature *f = at_features; f->name; f++)
        if (f->platform == at_instruction_set(at_own_platform) &&
            autotune_cpu_has(f->leaf, f->subleaf, f->word, f->bit, f->state))
            cpu->features |= (at_feature_set)1 << (f - at_features);
    describe(cpu->model, sizeof cpu->model);
}
