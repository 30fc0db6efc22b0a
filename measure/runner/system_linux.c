#include "measure/runner/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

size_t system_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

unsigned char *system_map(size_t size) {
    unsigned char *region = mmap(NULL, size + 2 * (size_t)SYSTEM_GUARD_BYTES, PROT_NONE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED)
        return NULL;
    if (mprotect(region + SYSTEM_GUARD_BYTES, size, PROT_READ | PROT_WRITE) == 0)
        return region + SYSTEM_GUARD_BYTES;
    system_unmap(region + SYSTEM_GUARD_BYTES, size);
    return NULL;
}

void system_unmap(unsigned char *pages, size_t size) {
    munmap(pages - SYSTEM_GUARD_BYTES, size + 2 * (size_t)SYSTEM_GUARD_BYTES);
}

void system_protect(unsigned char *pages, size_t size, bool writable) {
    mprotect(pages, size, PROT_READ | (writable ? PROT_WRITE : 0));
}

static void (*explain_fault)(const void *address);

static void handle_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    if (info->si_code > 0 && info->si_code != SI_KERNEL)
        explain_fault(info->si_addr);
    (void)raise(number);
}

void system_on_fault(void (*explain)(const void *address)) {
    explain_fault = explain;
    struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
}

/* LLVM's OpenMP runtime notes each process in /dev/shm, and a killed one would leave that behind.
 */
static void remove_openmp_note(void *library) {
    int (*start_runtime)(void) = (int (*)(void))dlsym(library, "omp_get_max_threads");
    char name[64];
    if (start_runtime && start_runtime() &&
        snprintf(name, sizeof name, "/__KMP_REGISTERED_LIB_%d_%u", getpid(), getuid()) > 0)
        shm_unlink(name);
}

/* The descriptor stays open: the loader knows libraries by path, so no two may share one. */
void *system_load(const void *image, size_t size, const char **reason) {
    int file = memfd_create("kernel", MFD_CLOEXEC);
    char path[32];
    if (file < 0 || write(file, image, size) != (ssize_t)size ||
        snprintf(path, sizeof path, "/proc/self/fd/%d", file) < 0) {
        *reason = strerror(errno);
        return NULL;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library)
        remove_openmp_note(library);
    else
        *reason = dlerror();
    return library;
}

void *system_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

#if defined(__x86_64__)
#include <cpuid.h>

void system_evict(const void *data, size_t size) {
    static int unordered = -1; /* CLFLUSHOPT, which is many times faster on some CPUs */
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (unordered < 0)
        unordered = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx >> 23 & 1;
    for (const char *line = data; line < (const char *)data + size; line += 64)
        if (unordered)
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
