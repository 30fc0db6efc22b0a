#include "measure/runner/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

bool system_take_streams(FILE **requests, FILE **replies) {
    int in = dup(STDIN_FILENO), out = dup(STDOUT_FILENO);
    if (in < 0 || out < 0)
        return false;
    *requests = fdopen(in, "rb");
    *replies = fdopen(out, "wb");
    return *requests && *replies && freopen("/dev/null", "r", stdin) &&
           dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && setvbuf(stdout, NULL, _IONBF, 0) == 0;
}

/* One thread to a core, and no spinning for long after a kernel, when compilers need the cores. */
void system_settle_in(const char *folder) {
    static const char *const settings[][2] = {{"OMP_PROC_BIND", "true"},
                                              {"OMP_PLACES", "threads"},
                                              {"KMP_BLOCKTIME", "2"},
                                              {"GOMP_SPINCOUNT", "100000"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 1);
    if (folder && chdir(folder) != 0)
        perror(folder);
}

int system_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

double system_memory(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)system_page_size();
}

/* The limit is on writable pages, so that guards are free. statm's sixth number counts those. */
void system_limit_memory(double bytes) {
    char text[256] = "", *cursor = text;
    FILE *statm = fopen("/proc/self/statm", "r");
    double pages = 0;
    if (statm && fgets(text, sizeof text, statm))
        for (int i = 0; i < 6; i++)
            pages = strtod(cursor, &cursor);
    if (statm)
        (void)fclose(statm);
    rlim_t limit = (rlim_t)(pages * (double)system_page_size() + bytes);
    setrlimit(RLIMIT_DATA, &(struct rlimit){limit, limit});
}

void system_limit_time(unsigned seconds) {
    alarm(seconds);
}

uint64_t system_ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

double system_tick_cost(void) {
    return 1e-6;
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
