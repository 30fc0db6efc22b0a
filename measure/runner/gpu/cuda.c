/* CUDA's driver API. Launches are gathered into a graph between two events, because a small kernel
 * takes less time than the host needs to launch it. Their stream keeps order with the default one,
 * which does the copying. */
#include "measure/runner/gpu/cuda_api.h"
#include "measure/runner/gpu/driver.h"
#include "measure/runner/gpu/support.h"

#include <stdio.h>
#include <string.h>

enum { CUDA_CONSTANTS(GPU_CONSTANT) };

static struct {
    CUDA_CALLS(GPU_POINTER)
} cuda;

static struct {
    int device, version;
    void *stream, *start, *end;
    bool is_timing;
} now;

static const char remedy[] =
    "install NVIDIA's driver, 520 or later (on Debian: apt install nvidia-driver "
    "libcuda1), or give a container the GPU with --gpus all";

static const char *name_of(int result) {
    const char *name = NULL;
    return cuda.cuGetErrorName(result, &name) == 0 && name ? name : "an unknown error";
}

static void check(int result, const char *call) {
    if (result)
        gpu_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? "out_of_memory" : "crash", "%s gave %s (%d)",
                 call, name_of(result), result);
}
#define CALL(name, ...) check(cuda.name(__VA_ARGS__), #name)

static int device_attribute(int which) {
    int value = 0;
    CALL(cuDeviceGetAttribute, &value, which, now.device);
    return value;
}

static void start_driver(void) {
    gpu_open_library(&(gpu_library){(const char *[]){"libcuda.so.1", NULL},
                                    (const char *[]){"/usr/lib/wsl/lib", NULL}, remedy,
                                    (const char *[]){CUDA_CALLS(GPU_NAME) NULL}},
                     &cuda);
    int result = cuda.cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        gpu_fail("load_error",
                 "libcuda.so.1 is the toolkit's stub; take its folder out of "
                 "LD_LIBRARY_PATH, and %s",
                 remedy);
    if (result == CUDA_ERROR_NO_DEVICE)
        gpu_fail("load_error",
                 "libcuda.so.1 sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    if (result)
        gpu_fail("load_error",
                 "libcuda.so.1 does not start (%s), as when it is not of the kernel "
                 "module's version; reboot after an update, or %s",
                 name_of(result), remedy);
    CALL(cuDriverGetVersion, &now.version);
}

static void open_device(const char *choice, gpu_device *d) {
    start_driver();
    char names[GPU_MOST_DEVICES][GPU_NAME_BYTES];
    int count = 0, devices[GPU_MOST_DEVICES];
    CALL(cuDeviceGetCount, &count);
    count = count < GPU_MOST_DEVICES ? count : GPU_MOST_DEVICES;
    for (int i = 0; i < count; i++) {
        CALL(cuDeviceGet, &devices[i], i);
        CALL(cuDeviceGetName, names[i], GPU_NAME_BYTES, devices[i]);
    }
    int chosen = gpu_choose(names, count, choice);
    now.device = devices[chosen];
    void *context = NULL;
    CALL(cuDevicePrimaryCtxRetain, &context, now.device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuStreamCreate, &now.stream, 0);
    CALL(cuEventCreate, &now.start, 0);
    CALL(cuEventCreate, &now.end, 0);
    int usual = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        most = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    *d = (gpu_device){.version = now.version / 1000,
                      .arch = 10 * device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                              device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                      .units = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                      .threads = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                      .block = {device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                                device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                                device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
                      .shared_bytes = most > usual ? most : usual,
                      .cache_bytes = device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
    (void)snprintf(d->name, sizeof d->name, "%s", names[chosen]);
}

static int kernel_attribute(const gpu_kernel *kernel, int which) {
    int value = 0;
    CALL(cuFuncGetAttribute, &value, which, kernel->handle);
    return value;
}

/* The copy is aligned, as an ELF file in memory must be. */
static void load(gpu_program *program) {
    void *image = memcpy(gpu_allocate_on_host(program->size), program->code, program->size);
    int result = cuda.cuModuleLoadData(&program->module, image);
    if (result && result != CUDA_ERROR_OUT_OF_MEMORY)
        gpu_fail("load_error",
                 "libcuda.so.1, for CUDA %d.%d, does not load what libnvrtc built (%s)",
                 now.version / 1000, now.version % 1000 / 10, name_of(result));
    check(result, "cuModuleLoadData");
    for (gpu_kernel *k = program->kernels; k < program->kernels + program->count; k++) {
        CALL(cuModuleGetFunction, &k->handle, program->module, k->name);
        k->threads = kernel_attribute(k, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
        k->shared_bytes = kernel_attribute(k, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
        k->registers = kernel_attribute(k, CU_FUNC_ATTRIBUTE_NUM_REGS);
    }
}

static gpu_memory allocate(size_t size) {
    gpu_memory address = 0;
    CALL(cuMemAlloc_v2, &address, size);
    return address;
}

static gpu_memory part(gpu_memory whole, size_t offset, size_t size) {
    (void)size;
    return whole + offset;
}

static void release(gpu_memory whole, gpu_memory its_part) {
    (void)its_part;
    CALL(cuMemFree_v2, whole);
}

static void fill(gpu_memory whole, size_t offset, size_t size, unsigned char byte) {
    CALL(cuMemsetD8_v2, whole + offset, byte, size);
}

static void copy_in(gpu_memory whole, size_t offset, size_t size, const void *from) {
    CALL(cuMemcpyHtoD_v2, whole + offset, from, size);
}

static void copy_out(gpu_memory whole, size_t offset, size_t size, void *to) {
    CALL(cuMemcpyDtoH_v2, to, whole + offset, size);
}

static void write_constant(const gpu_program *program, const char *name, size_t size,
                           const void *from) {
    gpu_memory address = 0;
    size_t room = 0;
    if (cuda.cuModuleGetGlobal_v2(&address, &room, program->module, name) || room < size)
        gpu_fail("build_error", "it has no __constant__ %s of %zu bytes", name, size);
    copy_in(address, 0, size, from);
}

static void launch(const gpu_kernel *kernel, const int64_t sizes[AT_LAUNCH_SIZES],
                   const gpu_arguments *arguments) {
    const int64_t *grid = sizes + AT_LAUNCH_GRID, *block = sizes + AT_LAUNCH_BLOCK;
    if (sizes[AT_LAUNCH_SHARED])
        CALL(cuFuncSetAttribute, kernel->handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
             (int)sizes[AT_LAUNCH_SHARED]);
    bool is_first = !now.is_timing;
    if (is_first) {
        CALL(cuStreamBeginCapture_v2, now.stream, CU_STREAM_CAPTURE_MODE_RELAXED);
        CALL(cuEventRecordWithFlags, now.start, now.stream, CU_EVENT_RECORD_EXTERNAL);
    }
    now.is_timing = true;
    cuda_attribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .value = 1};
    const cuda_launch how = {{grid[0], grid[1], grid[2]},
                             {block[0], block[1], block[2]},
                             sizes[AT_LAUNCH_SHARED],
                             now.stream,
                             &early,
                             sizes[AT_LAUNCH_EARLY] && !is_first};
    CALL(cuLaunchKernelEx, &how, kernel->handle, (void **)arguments->values, NULL);
}

static double finish(void) {
    float milliseconds = 0;
    void *graph = NULL, *runnable = NULL;
    now.is_timing = false;
    CALL(cuEventRecordWithFlags, now.end, now.stream, CU_EVENT_RECORD_EXTERNAL);
    CALL(cuStreamEndCapture, now.stream, &graph);
    CALL(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    CALL(cuGraphUpload, runnable, now.stream);
    CALL(cuGraphLaunch, runnable, now.stream);
    CALL(cuStreamSynchronize, now.stream);
    CALL(cuGraphExecDestroy, runnable);
    CALL(cuGraphDestroy, graph);
    CALL(cuEventElapsedTime, &milliseconds, now.start, now.end);
    return milliseconds;
}

const gpu_driver gpu_cuda = {
    "cuda",  open_device, gpu_compile_with_nvrtc, load,   allocate, part, release, fill,
    copy_in, copy_out,    write_constant,         launch, finish};
