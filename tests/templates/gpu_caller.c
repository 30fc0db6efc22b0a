/* Calls the emitted kernel `gpu`, as C for OpenCL or as CUDA, and compares it with the emitted
 * kernel `cpu`. The command line defines the counts INPUTS, WEIGHTS and OUTPUTS, and PACKS. Without
 * WEIGHTS, the kernels take just an input and an output. */
#include "cpu.h"
#include "gpu.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) ((call) ? (puts(#call), exit(1)) : (void)0)

#ifdef __CUDACC__
static cudaStream_t stream;
#define CALL(name, ...) CHECK(name(__VA_ARGS__, stream))
typedef float *memory;

static void start(void) {
    CHECK(cudaStreamCreate(&stream));
}

static memory copy_of(void *values, size_t size) {
    memory copy = NULL;
    CHECK(cudaMalloc(&copy, size) || cudaMemcpy(copy, values, size, cudaMemcpyDefault));
    return copy;
}

static void read_back(memory from, float *to, size_t size) {
    CHECK(cudaMemcpy(to, from, size, cudaMemcpyDefault));
}
#else
static cl_context context;
static cl_command_queue queue;
static cl_program program;
#define CALL(name, ...) CHECK(name(program, __VA_ARGS__, queue))
typedef cl_mem memory;

static void start(void) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    CHECK(!(program = gpu_build(queue, NULL)));
}

static memory copy_of(void *values, size_t size) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, values, NULL);
}

static void read_back(memory from, float *to, size_t size) {
    CHECK(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, size, to, 0, NULL, NULL));
}
#endif

static float *random_floats(size_t count) {
    float *values = (float *)malloc((count + 1) * sizeof *values);
    for (size_t i = 0; i <= count; i++)
        values[i] = (float)(rand() % 2001 - 1000) / 1000;
    return values;
}

#define COPY(values, count) copy_of(values, ((count) + 1) * sizeof(float))
#define ROOM(bytes) COPY(random_floats(bytes), bytes)

int main(void) {
    float *input = random_floats(INPUTS), *expected = random_floats(OUTPUTS),
          *found = random_floats(OUTPUTS), largest = 0, error = 0;
    start();
    memory output = COPY(found, OUTPUTS);
#ifndef WEIGHTS
    cpu(input, expected);
    CALL(gpu, COPY(input, INPUTS), output);
#elif PACKS
    float *weights = random_floats(WEIGHTS), *bias = random_floats(OUTPUTS),
          *packed = random_floats(cpu_packed_size());
    memory packed_there = ROOM(gpu_packed_size());
    cpu_pack(weights, packed);
    cpu(input, packed, bias, expected, random_floats(cpu_workspace_size()));
    CALL(gpu_pack, COPY(weights, WEIGHTS), packed_there);
    CALL(gpu, COPY(input, INPUTS), packed_there, COPY(bias, OUTPUTS), output,
         ROOM(gpu_workspace_size()));
#else
    float *weights = random_floats(WEIGHTS);
    cpu(input, weights, expected, random_floats(cpu_workspace_size()));
    CALL(gpu, COPY(input, INPUTS), COPY(weights, WEIGHTS), output, ROOM(gpu_workspace_size()));
#endif
    read_back(output, found, OUTPUTS * sizeof(float));
    for (int i = 0; i < OUTPUTS; i++) {
        largest = fmaxf(largest, fabsf(expected[i]));
        error = fmaxf(error, isnan(found[i]) ? INFINITY : fabsf(found[i] - expected[i]));
    }
    CHECK(largest == 0 || error > 1e-4 * largest);
    puts("right");
    return 0;
}
