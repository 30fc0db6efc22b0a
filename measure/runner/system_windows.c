#include "measure/runner/system.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <windows.h>

enum { MOST_INDIRECT = 16 };

static const char library_prefix[] = "autotune-kernel-";

bool system_take_streams(FILE **requests, FILE **replies) {
    for (int stream = 0; stream < 3; stream++)
        _setmode(stream, _O_BINARY);
    *requests = _fdopen(_dup(0), "rb");
    *replies = _fdopen(_dup(1), "wb");
    return *requests && *replies && freopen("NUL", "r", stdin) && _dup2(2, 1) == 0 &&
           setvbuf(stdout, NULL, _IONBF, 0) == 0 && setvbuf(stderr, NULL, _IONBF, 0) == 0;
}

static const char *temporary_path(const char *prefix, const char *name) {
    static char path[2 * MAX_PATH];
    DWORD length = GetTempPathA(MAX_PATH, path);
    (void)snprintf(path + length, sizeof path - length, "%s%s", prefix, name);
    return path;
}

/* A library cannot be removed while it is loaded, so each runner clears up after the dead ones. */
static void remove_old_libraries(void) {
    WIN32_FIND_DATAA file;
    HANDLE search = FindFirstFileA(temporary_path(library_prefix, "*.dll"), &file);
    for (bool has_more = search != INVALID_HANDLE_VALUE; has_more;
         has_more = FindNextFileA(search, &file)) {
        DWORD id = strtoul(file.cFileName + strlen(library_prefix), NULL, 10);
        HANDLE owner = id == GetCurrentProcessId() ? NULL : OpenProcess(SYNCHRONIZE, FALSE, id);
        if (owner)
            CloseHandle(owner);
        else
            DeleteFileA(temporary_path("", file.cFileName));
    }
    FindClose(search);
}

void system_settle_in(const char *folder) {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    _putenv("OMP_PROC_BIND=true");
    remove_old_libraries();
    if (folder)
        SetCurrentDirectoryA(folder);
}

int system_cores(void) {
    DWORD_PTR own = 1, all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
    return __builtin_popcountll(own);
}

double system_memory(void) {
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    return GlobalMemoryStatusEx(&memory) ? (double)memory.ullTotalPhys : 0;
}

void system_limit_memory(double bytes) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_PROCESS_MEMORY,
                                                   .ProcessMemoryLimit = (SIZE_T)bytes};
    HANDLE job = CreateJobObjectA(NULL, NULL);
    if (SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits))
        AssignProcessToJobObject(job, GetCurrentProcess());
}

static void CALLBACK end_at_once(void *unused, BOOLEAN has_fired) {
    (void)unused, (void)has_fired;
    TerminateProcess(GetCurrentProcess(), 1);
}

void system_limit_time(unsigned seconds) {
    static HANDLE timer;
    if (timer)
        DeleteTimerQueueTimer(NULL, timer, NULL);
    timer = NULL;
    if (seconds && seconds < INFINITE / 1000)
        CreateTimerQueueTimer(&timer, NULL, end_at_once, NULL, 1000 * seconds, 0, 0);
}

uint64_t system_ticks(void) {
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    return (uint64_t)now.QuadPart;
}

double system_tick_cost(void) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    return 1e3 / (double)frequency.QuadPart;
}

size_t system_page_size(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwPageSize;
}

unsigned char *system_map(size_t size) {
    unsigned char *region =
        VirtualAlloc(NULL, size + 2 * (size_t)SYSTEM_GUARD_BYTES, MEM_RESERVE, PAGE_NOACCESS);
    unsigned char *pages =
        region ? VirtualAlloc(region + SYSTEM_GUARD_BYTES, size, MEM_COMMIT, PAGE_READWRITE) : NULL;
    if (region && !pages)
        VirtualFree(region, 0, MEM_RELEASE);
    return pages;
}

void system_unmap(unsigned char *pages, size_t size) {
    (void)size;
    VirtualFree(pages - SYSTEM_GUARD_BYTES, 0, MEM_RELEASE);
}

void system_protect(unsigned char *pages, size_t size, bool writable) {
    DWORD before = 0;
    VirtualProtect(pages, size, writable ? PAGE_READWRITE : PAGE_READONLY, &before);
}

static void (*explain_fault)(const void *address);

static LONG WINAPI handle_fault(EXCEPTION_POINTERS *fault) {
    const EXCEPTION_RECORD *record = fault->ExceptionRecord;
    if (record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION)
        explain_fault(
            (const void *)record->ExceptionInformation[1]); // NOLINT(performance-no-int-to-ptr)
    else if (record->ExceptionCode == EXCEPTION_ILLEGAL_INSTRUCTION)
        (void)fputs("Illegal instruction\n", stderr);
    else
        (void)fprintf(stderr, "exception %#lx\n", record->ExceptionCode);
    end_at_once(NULL, FALSE);
    return EXCEPTION_EXECUTE_HANDLER;
}

void system_on_fault(void (*explain)(const void *address)) {
    explain_fault = explain;
    SetUnhandledExceptionFilter(handle_fault);
}

/* Windows says only that some module is missing. This follows the imports to the one that is. */
static void blame(const char *path, const char *name, int depth, char *reason, size_t size) {
    HMODULE module =
        LoadLibraryExA(path, NULL, LOAD_LIBRARY_AS_IMAGE_RESOURCE | LOAD_LIBRARY_AS_DATAFILE);
    const char *base = (const char *)module - (uintptr_t)module % 4; /* the low bits are flags */
    const IMAGE_NT_HEADERS *headers =
        module ? (const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew) : NULL;
    if (!headers || headers->FileHeader.Machine != IMAGE_FILE_MACHINE_AMD64) {
        (void)snprintf(reason, size, "%s is for another architecture or word size", name);
        return;
    }
    DWORD imports =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (const IMAGE_IMPORT_DESCRIPTOR *import = (const void *)(base + imports);
         imports && import->Name; import++) {
        const char *needed = base + import->Name;
        char found[MAX_PATH];
        if (LoadLibraryA(needed))
            continue;
        if (!SearchPathA(NULL, needed, NULL, sizeof found, found, NULL))
            (void)snprintf(reason, size, "%s, which %s needs, was not found", needed, name);
        else if (depth < MOST_INDIRECT)
            blame(found, needed, depth + 1, reason, size);
        return;
    }
    (void)snprintf(reason, size, "%s cannot start, or calls a function that its libraries lack",
                   name);
}

void *system_load(const void *image, size_t size, const char **reason) {
    static char text[2 * MAX_PATH];
    static int count;
    (void)snprintf(text, sizeof text, "%lu-%d.dll", GetCurrentProcessId(), count++);
    const char *path = temporary_path(library_prefix, text);
    FILE *file = fopen(path, "wb");
    bool is_written = file && fwrite(image, 1, size, file) == size;
    *reason = "the device's folder for temporary files cannot be written";
    if (!file || fclose(file) != 0 || !is_written)
        return NULL;
    HMODULE library = LoadLibraryA(path);
    if (!library)
        blame(path, "the kernel", 0, text, sizeof text);
    *reason = text;
    return library;
}

void *system_symbol(void *library, const char *name) {
    return (void *)GetProcAddress(library, name);
}
