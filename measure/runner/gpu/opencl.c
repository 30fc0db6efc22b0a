/* OpenCL, through its loader and one queue that runs in order. */
#include "measure/runner/gpu/driver.h"
#include "measure/runner/gpu/opencl_api.h"
#include "measure/runner/gpu/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { OPENCL_CONSTANTS(GPU_CONSTANT) };
enum { MOST_PLATFORMS = 16, MOST_DIMENSIONS = 16, INFO_BYTES = 1024 };

static struct {
    OPENCL_CALLS(GPU_POINTER)
} cl;

static struct {
    void *device, *context, *queue;
    void *first, *last; /* the events of the launches that are being timed */
    int result;
} now;

static void check(int result, const char *call) {
    bool lacks_memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                        result == CL_OUT_OF_HOST_MEMORY || result == CL_INVALID_BUFFER_SIZE;
    if (result)
        gpu_fail(lacks_memory ? "out_of_memory" : "crash", "%s gave the error %d", call, result);
}
#define CALL(name, ...) check(cl.name(__VA_ARGS__), #name)

static void *check_made(void *object, const char *call) {
    check(now.result, call);
    return object;
}
#define MAKE(name, ...) check_made(cl.name(__VA_ARGS__, &now.result), #name)
#define ASK(device, which, variable)                                                               \
    CALL(clGetDeviceInfo, device, which, sizeof(variable), &(variable), NULL)

/* GPUs come first. */
static int list_devices(void *devices[GPU_MOST_DEVICES]) {
    static const int types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU};
    void *platforms[MOST_PLATFORMS];
    unsigned platform_count = 0, count = 0;
    if (cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count))
        return 0;
    for (size_t t = 0; t < sizeof types / sizeof *types; t++)
        for (unsigned p = 0, found = 0; p < platform_count && p < MOST_PLATFORMS; p++)
            if (count < GPU_MOST_DEVICES &&
                !cl.clGetDeviceIDs(platforms[p], types[t], GPU_MOST_DEVICES - count,
                                   devices + count, &found))
                count = count + found < GPU_MOST_DEVICES ? count + found : GPU_MOST_DEVICES;
    return (int)count;
}

static void describe(gpu_device *d) {
    char version[INFO_BYTES];
    size_t block[MOST_DIMENSIONS] = {0};
    uint64_t type = 0, shared = 0, cache = 0;
    ASK(now.device, CL_DRIVER_VERSION, version);
    ASK(now.device, CL_DEVICE_TYPE, type);
    ASK(now.device, CL_DEVICE_MAX_COMPUTE_UNITS, d->units);
    ASK(now.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, d->threads);
    ASK(now.device, CL_DEVICE_MAX_WORK_ITEM_SIZES, block);
    ASK(now.device, CL_DEVICE_LOCAL_MEM_SIZE, shared);
    ASK(now.device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, cache);
    if (type & CL_DEVICE_TYPE_CPU)
        ASK(now.device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, d->cpu_lanes);
    d->version = (int)strtol(version, NULL, 10);
    d->shared_bytes = shared;
    d->cache_bytes = cache;
    for (int axis = 0; axis < 3; axis++)
        d->block[axis] = block[axis];
}

static void open_device(const char *choice, gpu_device *d) {
    gpu_open_library(
        &(gpu_library){(const char *[]){"libOpenCL.so.1", "libOpenCL.so", NULL},
                       (const char *[]){NULL},
                       "install an OpenCL loader (on Debian: apt install ocl-icd-libopencl1)",
                       (const char *[]){OPENCL_CALLS(GPU_NAME) NULL}},
        &cl);
    void *devices[GPU_MOST_DEVICES];
    char names[GPU_MOST_DEVICES][GPU_NAME_BYTES], name[INFO_BYTES];
    int count = list_devices(devices);
    const char *vendors = getenv("OCL_ICD_VENDORS");
    if (!count)
        gpu_fail("load_error",
                 "libOpenCL.so.1 finds no device through the .icd files in %s; install "
                 "the GPU's OpenCL driver (on Debian: nvidia-opencl-icd, mesa-opencl-icd or "
                 "intel-opencl-icd; for the CPU, pocl-opencl-icd)",
                 vendors ? vendors : "/etc/OpenCL/vendors");
    for (int i = 0; i < count; i++) {
        ASK(devices[i], CL_DEVICE_NAME, name);
        (void)snprintf(names[i], GPU_NAME_BYTES, "%.*s", GPU_NAME_BYTES - 1, name);
    }
    int chosen = gpu_choose(names, count, choice);
    now.device = devices[chosen];
    now.context = MAKE(clCreateContext, NULL, 1, &now.device, NULL, NULL);
    now.queue = MAKE(clCreateCommandQueue, now.context, now.device, CL_QUEUE_PROFILING_ENABLE);
    (void)snprintf(d->name, sizeof d->name, "%s", names[chosen]);
    describe(d);
}

static void build(gpu_program *p) {
    p->module = p->is_binary ? MAKE(clCreateProgramWithBinary, now.context, 1, &now.device,
                                    &p->size, &p->code, NULL)
                             : MAKE(clCreateProgramWithSource, now.context, 1, &p->code, &p->size);
    int result = cl.clBuildProgram(p->module, 1, &now.device, p->flags, NULL, NULL);
    if (!result)
        return;
    size_t size = 0;
    CALL(clGetProgramBuildInfo, p->module, now.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = gpu_allocate_on_host(size);
    CALL(clGetProgramBuildInfo, p->module, now.device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    gpu_fail_to_build(log, result == CL_COMPILER_NOT_AVAILABLE
                               ? "the OpenCL driver has no compiler"
                               : "it does not build; check --cflags");
}

static void compile(gpu_program *p, const char *choice) {
    if (!now.queue)
        open_device(choice, &(gpu_device){0});
    build(p);
    CALL(clGetProgramInfo, p->module, CL_PROGRAM_BINARY_SIZES, sizeof p->size, &p->size, NULL);
    p->code = gpu_allocate_on_host(p->size);
    CALL(clGetProgramInfo, p->module, CL_PROGRAM_BINARIES, sizeof p->code, &p->code, NULL);
}

static void load(gpu_program *p) {
    build(p);
    for (gpu_kernel *k = p->kernels; k < p->kernels + p->count; k++) {
        uint64_t shared = 0;
        k->handle = cl.clCreateKernel(p->module, k->name, &now.result);
        if (now.result)
            gpu_fail("build_error", "it has no kernel %s", k->name);
        CALL(clGetKernelInfo, k->handle, CL_KERNEL_NUM_ARGS, sizeof k->parameters, &k->parameters,
             NULL);
        CALL(clGetKernelWorkGroupInfo, k->handle, now.device, CL_KERNEL_WORK_GROUP_SIZE,
             sizeof k->threads, &k->threads, NULL);
        CALL(clGetKernelWorkGroupInfo, k->handle, now.device, CL_KERNEL_LOCAL_MEM_SIZE,
             sizeof shared, &shared, NULL);
        k->shared_bytes = shared;
    }
}

static void *object_of(gpu_memory memory) {
    return (void *)(uintptr_t)memory; // NOLINT(performance-no-int-to-ptr)
}

static gpu_memory allocate(size_t size) {
    return (uintptr_t)MAKE(clCreateBuffer, now.context, CL_MEM_READ_WRITE, size, NULL);
}

static gpu_memory part(gpu_memory whole, size_t offset, size_t size) {
    const size_t region[] = {offset, size ? size : 1};
    return (uintptr_t)MAKE(clCreateSubBuffer, object_of(whole), CL_MEM_READ_WRITE,
                           CL_BUFFER_CREATE_TYPE_REGION, region);
}

static void release(gpu_memory whole, gpu_memory its_part) {
    CALL(clReleaseMemObject, object_of(its_part));
    CALL(clReleaseMemObject, object_of(whole));
}

static void fill(gpu_memory whole, size_t offset, size_t size, unsigned char byte) {
    const uint32_t word = byte * 0x01010101U;
    CALL(clEnqueueFillBuffer, now.queue, object_of(whole), &word,
         (offset | size) % sizeof word ? 1 : sizeof word, offset, size, 0, NULL, NULL);
}

static void copy_in(gpu_memory whole, size_t offset, size_t size, const void *from) {
    CALL(clEnqueueWriteBuffer, now.queue, object_of(whole), CL_TRUE, offset, size, from, 0, NULL,
         NULL);
}

static void copy_out(gpu_memory whole, size_t offset, size_t size, void *to) {
    CALL(clEnqueueReadBuffer, now.queue, object_of(whole), CL_TRUE, offset, size, to, 0, NULL,
         NULL);
}

static void set_arguments(const gpu_kernel *kernel, const gpu_arguments *a, size_t shared) {
    if ((unsigned)kernel->parameters != a->count + (shared > 0))
        gpu_fail("build_error", "%s takes %d arguments, but is given %u%s", kernel->name,
                 kernel->parameters, a->count, shared ? " and its shared memory" : "");
    for (unsigned i = 0; i < a->count; i++)
        if (cl.clSetKernelArg(kernel->handle, i, a->sizes[i], a->values[i]))
            gpu_fail("build_error", "argument %u of %s has another type than was declared", i + 1,
                     kernel->name);
    if (shared)
        CALL(clSetKernelArg, kernel->handle, a->count, shared, NULL);
}

static void launch(const gpu_kernel *kernel, const int64_t sizes[AT_LAUNCH_SIZES],
                   const gpu_arguments *arguments) {
    size_t global[3], local[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = sizes[AT_LAUNCH_BLOCK + axis];
        global[axis] = sizes[AT_LAUNCH_GRID + axis] * local[axis];
    }
    set_arguments(kernel, arguments, sizes[AT_LAUNCH_SHARED]);
    if (now.last != now.first)
        CALL(clReleaseEvent, now.last);
    CALL(clEnqueueNDRangeKernel, now.queue, kernel->handle, 3, NULL, global, local, 0, NULL,
         &now.last);
    now.first = now.first ? now.first : now.last;
}

static double finish(void) {
    uint64_t start = 0, end = 0;
    CALL(clWaitForEvents, 1, &now.last);
    CALL(clGetEventProfilingInfo, now.first, CL_PROFILING_COMMAND_START, sizeof start, &start,
         NULL);
    CALL(clGetEventProfilingInfo, now.last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    if (now.last != now.first)
        CALL(clReleaseEvent, now.last);
    CALL(clReleaseEvent, now.first);
    now.first = now.last = NULL;
    return (double)(end - start) * 1e-6;
}

const gpu_driver gpu_opencl = {"opencl", open_device, compile,  load, allocate, part,  release,
                               fill,     copy_in,     copy_out, NULL, launch,   finish};
