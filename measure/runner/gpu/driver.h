/* All that the runner asks of CUDA or OpenCL. A function that fails replies and ends the process,
 * since a GPU's context cannot be trusted after an error. */
#pragma once

#include "measure/runner/abi.h"

#include <stdbool.h>

typedef struct {
    char name[128];
    int version; /* the major one of its driver */
    int arch;    /* 90 for sm_90; 0 in OpenCL */
    int units;
    int cpu_lanes; /* floats in a vector if it is a CPU, else 0 */
    size_t threads, block[3], shared_bytes, cache_bytes;
} gpu_device;

typedef struct {
    const char *name;
    void *handle;
    size_t threads, shared_bytes; /* the most for a block; what it declares by itself */
    int registers, parameters;    /* 0 where the driver does not tell */
} gpu_kernel;

/* It points into the text that it was read from. */
typedef struct gpu_program {
    const char *id, *flags, *code;
    size_t size;
    bool is_binary;
    int count;
    gpu_kernel kernels[AT_GPU_LAUNCHES];
    void *module;
    struct gpu_program *next;
} gpu_program;

/* A buffer object, or an address. */
typedef uint64_t gpu_memory;

typedef struct {
    unsigned count;
    const void *values[AT_RUNNER_ARGUMENTS + 1];
    size_t sizes[AT_RUNNER_ARGUMENTS + 1];
} gpu_arguments;

typedef struct {
    const char *name;

    /* `choice` is as gpu_choose takes it. */
    void (*open)(const char *choice, gpu_device *device);

    /* Turns a program's source into its binary, and its kernels' names into those there. It opens
     * what it needs. */
    void (*compile)(gpu_program *program, const char *choice);

    /* Sets its module, and fills in its kernels. */
    void (*load)(gpu_program *program);

    gpu_memory (*allocate)(size_t size);
    /* What a kernel is given to reach `size` bytes from `offset`. */
    gpu_memory (*part)(gpu_memory whole, size_t offset, size_t size);
    void (*release)(gpu_memory whole, gpu_memory part);
    void (*fill)(gpu_memory whole, size_t offset, size_t size, unsigned char byte);
    void (*write)(gpu_memory whole, size_t offset, size_t size, const void *from);
    void (*read)(gpu_memory whole, size_t offset, size_t size, void *to);
    /* To a variable of the program. */
    void (*write_constant)(const gpu_program *program, const char *name, size_t size,
                           const void *from);

    /* `sizes` are a launch's part of a plan. */
    void (*launch)(const gpu_kernel *kernel, const int64_t sizes[AT_LAUNCH_SIZES],
                   const gpu_arguments *arguments);
    /* Waits for the launches since its last call, and returns their milliseconds on the device. */
    double (*finish)(void);
} gpu_driver;

extern const gpu_driver gpu_cuda, gpu_opencl;

void gpu_compile_with_nvrtc(gpu_program *program, const char *choice);

/* As in "13.0". */
void gpu_print_nvrtc_version(void);
