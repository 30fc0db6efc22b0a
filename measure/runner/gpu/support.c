#include "measure/runner/gpu/support.h"

#include "measure/runner/reply.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES = 900 };

bool gpu_is_building;

void gpu_fail(const char *status, const char *format, ...) {
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *end = text; (end = strchr(end, '\n'));)
        *end = ' ';
    reply("%s%s%s", gpu_is_building ? "" : status, gpu_is_building ? "" : " ", text);
    _Exit(1);
}

void gpu_fail_to_build(const char *log, const char *otherwise) {
    const char *line = strstr(log, "error");
    while (line && line > log && line[-1] != '\n')
        line--;
    line = line ? line : *log ? log : otherwise;
    gpu_fail("build_error", "%.*s", (int)strcspn(line, "\n"), line);
}

void *gpu_allocate_on_host(size_t size) {
    void *memory = calloc(size + 1, 1);
    if (!memory)
        gpu_fail("out_of_memory", "the host has no room for %zu bytes", size);
    return memory;
}

static void append(char text[TEXT_BYTES], const char *separator, const char *item) {
    size_t used = strlen(text);
    (void)snprintf(text + used, TEXT_BYTES - used, "%s%s", used ? separator : "", item);
}

/* NULL if there is no such file. One that is there and does not load is not passed over. */
static void *try_file(const gpu_library *library, const char *folder, const char *file) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", file);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const char *reason = handle ? "" : dlerror();
    if (!handle && !(strncmp(reason, path, strlen(path)) == 0 && strstr(reason, "No such file")))
        gpu_fail("load_error", "%s does not load (%s); %s", file, reason, library->remedy);
    return handle;
}

static void *find_library(const gpu_library *library) {
    char files[TEXT_BYTES] = "", places[TEXT_BYTES] = "the system's library folders";
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++) {
        append(files, " or ", *file);
        handle = try_file(library, "", *file);
        for (const char *const *folder = library->folders; *folder && !handle; folder++)
            handle = try_file(library, *folder, *file);
    }
    if (handle)
        return handle;
    if (strchr(files, '/'))
        gpu_fail("load_error", "there is no %s; %s", files, library->remedy);
    for (const char *const *folder = library->folders; *folder; folder++)
        append(places, ", ", *folder);
    const char *path = getenv("LD_LIBRARY_PATH");
    gpu_fail("load_error", "%s was not found in %s, or LD_LIBRARY_PATH (%.300s); %s", files, places,
             path && *path ? path : "empty", library->remedy);
}

void gpu_open_library(const gpu_library *library, void *addresses) {
    void *handle = find_library(library);
    for (size_t i = 0; library->calls[i]; i++) {
        void *address = dlsym(handle, library->calls[i]);
        if (!address)
            gpu_fail("load_error", "%s; it is too old, so %s", dlerror(), library->remedy);
        memcpy((char *)addresses + i * sizeof address, &address, sizeof address);
    }
}

int gpu_choose(char names[][GPU_NAME_BYTES], int count, const char *choice) {
    char known[TEXT_BYTES] = "", number[16];
    bool is_number = *choice && strlen(choice) <= 2 && !choice[strspn(choice, "0123456789")];
    for (int i = 0; i < count; i++) {
        (void)snprintf(number, sizeof number, "%d", i);
        if (is_number ? strcmp(number, choice) == 0 : strcasestr(names[i], choice) != NULL)
            return i;
        append(known, "; ", number);
        append(known, ", ", names[i]);
    }
    gpu_fail("load_error", "--gpu %.60s names none of these: %s", choice, known);
}
