#include "templates/cpu.h"

#include <stdio.h>
#include <string.h>

enum { EAX, EBX, ECX, EDX };
enum { YMM = 0x06, ZMM = 0xE6 };

const at_feature at_features[] = {
    {"sse3", AT_ARCH_X86_64, NULL, 1, 0, ECX, 0, 0},
    {"ssse3", AT_ARCH_X86_64, "sse3", 1, 0, ECX, 9, 0},
    {"sse4.1", AT_ARCH_X86_64, "ssse3", 1, 0, ECX, 19, 0},
    {"sse4.2", AT_ARCH_X86_64, "sse4.1", 1, 0, ECX, 20, 0},
    {"popcnt", AT_ARCH_X86_64, NULL, 1, 0, ECX, 23, 0},
    {"avx", AT_ARCH_X86_64, "sse4.2", 1, 0, ECX, 28, YMM},
    {"f16c", AT_ARCH_X86_64, "avx", 1, 0, ECX, 29, YMM},
    {"fma", AT_ARCH_X86_64, "avx", 1, 0, ECX, 12, YMM},
    {"avx2", AT_ARCH_X86_64, "avx", 7, 0, EBX, 5, YMM},
    {"bmi", AT_ARCH_X86_64, NULL, 7, 0, EBX, 3, 0},
    {"bmi2", AT_ARCH_X86_64, NULL, 7, 0, EBX, 8, 0},
    {"avxvnni", AT_ARCH_X86_64, "avx2", 7, 1, EAX, 4, YMM},
    {"avx512f", AT_ARCH_X86_64, "avx2", 7, 0, EBX, 16, ZMM},
    {"avx512cd", AT_ARCH_X86_64, "avx512f", 7, 0, EBX, 28, ZMM},
    {"avx512dq", AT_ARCH_X86_64, "avx512f", 7, 0, EBX, 17, ZMM},
    {"avx512bw", AT_ARCH_X86_64, "avx512f", 7, 0, EBX, 30, ZMM},
    {"avx512vl", AT_ARCH_X86_64, "avx512f", 7, 0, EBX, 31, ZMM},
    {"avx512vnni", AT_ARCH_X86_64, "avx512f", 7, 0, ECX, 11, ZMM},
    {"avx512vbmi", AT_ARCH_X86_64, "avx512bw", 7, 0, ECX, 1, ZMM},
    {"avx512vbmi2", AT_ARCH_X86_64, "avx512bw", 7, 0, ECX, 6, ZMM},
    {"avx512bf16", AT_ARCH_X86_64, "avx512bw", 7, 1, EAX, 5, ZMM},
    {"neon", AT_ARCH_AARCH64, NULL, 0, 0, 0, 1, 0},
    {"fullfp16", AT_ARCH_AARCH64, "neon", 0, 0, 0, 10, 0},
    {"dotprod", AT_ARCH_AARCH64, "neon", 0, 0, 0, 20, 0},
    {"sve", AT_ARCH_AARCH64, "fullfp16", 0, 0, 0, 22, 0},
    {"i8mm", AT_ARCH_AARCH64, "neon", 0, 0, 1, 13, 0},
    {"bf16", AT_ARCH_AARCH64, "neon", 0, 0, 1, 14, 0},
    {0},
};

#if defined(__x86_64__)
#include <cpuid.h>

static const at_arch this_arch = AT_ARCH_X86_64;

static unsigned cpuid(unsigned leaf, unsigned subleaf, unsigned word) {
    unsigned words[4] = {0};
    __get_cpuid_count(leaf, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]);
    return words[word];
}

static int is_present(const at_feature *feature) {
    unsigned saved = 0, high = 0;
    if (cpuid(1, 0, ECX) >> 27 & 1) /* OSXSAVE */
        __asm__("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
    return (saved & feature->state) == feature->state &&
           (cpuid(feature->leaf, feature->subleaf, feature->word) >> feature->bit & 1);
}

/* Hypervisors give CPUs of many generations one brand, so the family and model go with it. */
static void describe(char *model, size_t size) {
    unsigned words[13] = {0};
    for (unsigned i = 0; i < 12; i++)
        words[i] = cpuid(0x80000002 + i / 4, 0, i % 4);
    const char *brand = (const char *)words + strspn((const char *)words, " ");
    int length = (int)strlen(brand);
    while (length && brand[length - 1] == ' ')
        length--;
    unsigned signature = cpuid(1, 0, EAX);
    int is_atom = (cpuid(7, 0, EDX) >> 15 & 1) && cpuid(0x1A, 0, EAX) >> 24 == 0x20;
    (void)snprintf(model, size, "%.*s (family %u, model %u%s)", length, brand,
                   (signature >> 8 & 15) + (signature >> 20 & 255),
                   (signature >> 4 & 15) + (signature >> 12 & 0xF0),
                   is_atom ? ", efficiency core" : "");
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

static const at_arch this_arch = AT_ARCH_AARCH64;

static int is_present(const at_feature *feature) {
    return (int)(getauxval(feature->word ? AT_HWCAP2 : AT_HWCAP) >> feature->bit & 1);
}

static void describe(char *model, size_t size) {
    unsigned long id = 0;
    if (getauxval(AT_HWCAP) & HWCAP_CPUID) /* the system lets programs read MIDR_EL1 */
        __asm__("mrs %0, midr_el1" : "=r"(id));
    (void)snprintf(model, size, "AArch64 (implementer 0x%02lx, part 0x%03lx)", id >> 24 & 0xFF,
                   id >> 4 & 0xFFF);
}

#else

#if defined(__riscv) && __riscv_xlen == 64
static const at_arch this_arch = AT_ARCH_RISCV64;
#else
static const at_arch this_arch = AT_ARCH_OTHER;
#endif

static int is_present(const at_feature *feature) {
    (void)feature;
    return 0;
}

static void describe(char *model, size_t size) {
    (void)snprintf(model, size, "unidentified");
}
#endif

void at_cpu_detect(at_cpu *cpu) {
    *cpu = (at_cpu){.arch = this_arch};
    for (int i = 0; at_features[i].name; i++)
        if (at_features[i].arch == this_arch && is_present(&at_features[i]))
            cpu->features |= (at_feature_set)1 << i;
    describe(cpu->model, sizeof cpu->model);
}
