/* What the drivers share: opening a library, choosing a device, and giving up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Ends the process: with a reply that starts with `status`, or in a builder with a message. */
__attribute__((format(printf, 2, 3))) _Noreturn void gpu_fail(const char *status,
                                                              const char *format, ...);
extern bool gpu_is_building;

/* With the first error in a compiler's log. */
_Noreturn void gpu_fail_to_build(const char *log, const char *otherwise);

typedef struct {
    const char *const *files;   /* the first that exists counts; NULL ends each list */
    const char *const *folders; /* beyond the loader's own */
    const char *remedy;
    const char *const *calls;
} gpu_library;

/* Sets `addresses` to those of its calls. */
void gpu_open_library(const gpu_library *library, void *addresses);

/* For a list of calls as cuda_api.h has them: a struct of pointers, and their names. */
#define GPU_POINTER(result, name, ...) result (*name)(__VA_ARGS__);
#define GPU_NAME(result, name, ...) #name,
#define GPU_CONSTANT(name, value) name = (value),

enum { GPU_MOST_DEVICES = 64, GPU_NAME_BYTES = 128 };

/* The device that `choice` gives the number or a part of the name of; for "", the first. */
int gpu_choose(char names[][GPU_NAME_BYTES], int count, const char *choice);

/* Never NULL. */
void *gpu_allocate_on_host(size_t size);
