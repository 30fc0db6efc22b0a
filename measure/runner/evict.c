#include "measure/runner/system.h"

#if defined(__x86_64__)
#include <cpuid.h>

void system_evict(const void *data, size_t size) {
    static int unordered = -1; /* CLFLUSHOPT, which is many times faster on some CPUs */
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (unordered < 0)
        unordered = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx >> 23 & 1;
    for (const char *line = data; line < (const char *)data + size; line += 64)
        if (unordered) // NOLINT(bugprone-branch-clone): it does not read assembly
            __asm__ volatile("clflushopt %0" : : "m"(*line));
        else
            __asm__ volatile("clflush %0" : : "m"(*line));
    __asm__ volatile("mfence" : : : "memory");
}
#elif defined(__aarch64__)
void system_evict(const void *data, size_t size) {
    for (const char *line = data; line < (const char *)data + size; line += 64)
        __asm__ volatile("dc civac, %0" : : "r"(line));
    __asm__ volatile("dsb ish" : : : "memory");
}
#else
void system_evict(const void *data, size_t size) {
    static unsigned char larger_than_the_caches[32 << 20];
    (void)data, (void)size;
    for (size_t i = 0; i < sizeof larger_than_the_caches; i += 64)
        ((volatile unsigned char *)larger_than_the_caches)[i]++;
}
#endif
