/* The parts of OpenCL 1.2 that are used, so that building does not need it. Handles are void *. A
 * test compares these lists with Khronos's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define OPENCL_CALLS(X)                                                                            \
    X(int, clGetPlatformIDs, unsigned, void **, unsigned *)                                        \
    X(int, clGetDeviceIDs, void *, uint64_t, unsigned, void **, unsigned *)                        \
    X(int, clGetDeviceInfo, void *, unsigned, size_t, void *, size_t *)                            \
    X(void *, clCreateContext, const intptr_t *, unsigned, void *const *, void *, void *, int *)   \
    X(void *, clCreateCommandQueue, void *, void *, uint64_t, int *)                               \
    X(void *, clCreateProgramWithSource, void *, unsigned, const char **, const size_t *, int *)   \
    X(void *, clCreateProgramWithBinary, void *, unsigned, void *const *, const size_t *,          \
      const char **, int *, int *)                                                                 \
    X(int, clBuildProgram, void *, unsigned, void *const *, const char *, void *, void *)          \
    X(int, clGetProgramBuildInfo, void *, void *, unsigned, size_t, void *, size_t *)              \
    X(int, clGetProgramInfo, void *, unsigned, size_t, void *, size_t *)                           \
    X(void *, clCreateKernel, void *, const char *, int *)                                         \
    X(int, clGetKernelInfo, void *, unsigned, size_t, void *, size_t *)                            \
    X(int, clGetKernelWorkGroupInfo, void *, void *, unsigned, size_t, void *, size_t *)           \
    X(int, clSetKernelArg, void *, unsigned, size_t, const void *)                                 \
    X(void *, clCreateBuffer, void *, uint64_t, size_t, void *, int *)                             \
    X(void *, clCreateSubBuffer, void *, uint64_t, unsigned, const void *, int *)                  \
    X(int, clReleaseMemObject, void *)                                                             \
    X(int, clEnqueueFillBuffer, void *, void *, const void *, size_t, size_t, size_t, unsigned,    \
      void *const *, void **)                                                                      \
    X(int, clEnqueueWriteBuffer, void *, void *, unsigned, size_t, size_t, const void *, unsigned, \
      void *const *, void **)                                                                      \
    X(int, clEnqueueReadBuffer, void *, void *, unsigned, size_t, size_t, void *, unsigned,        \
      void *const *, void **)                                                                      \
    X(int, clEnqueueNDRangeKernel, void *, void *, unsigned, const size_t *, const size_t *,       \
      const size_t *, unsigned, void *const *, void **)                                            \
    X(int, clWaitForEvents, unsigned, void *const *)                                               \
    X(int, clGetEventProfilingInfo, void *, unsigned, size_t, void *, size_t *)                    \
    X(int, clReleaseEvent, void *)

#define OPENCL_CONSTANTS(X)                                                                        \
    X(CL_COMPILER_NOT_AVAILABLE, -3)                                                               \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                        \
    X(CL_OUT_OF_HOST_MEMORY, -6)                                                                   \
    X(CL_INVALID_BUFFER_SIZE, -61)                                                                 \
    X(CL_TRUE, 1)                                                                                  \
    X(CL_DEVICE_TYPE_CPU, 2)                                                                       \
    X(CL_DEVICE_TYPE_GPU, 4)                                                                       \
    X(CL_DEVICE_TYPE_ACCELERATOR, 8)                                                               \
    X(CL_DEVICE_TYPE, 0x1000)                                                                      \
    X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                         \
    X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                                       \
    X(CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005)                                                       \
    X(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, 0x101E)                                                     \
    X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)                                                            \
    X(CL_DEVICE_NAME, 0x102B)                                                                      \
    X(CL_DRIVER_VERSION, 0x102D)                                                                   \
    X(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, 0x103A)                                                 \
    X(CL_QUEUE_PROFILING_ENABLE, 2)                                                                \
    X(CL_MEM_READ_WRITE, 1)                                                                        \
    X(CL_BUFFER_CREATE_TYPE_REGION, 0x1220)                                                        \
    X(CL_PROGRAM_BINARY_SIZES, 0x1165)                                                             \
    X(CL_PROGRAM_BINARIES, 0x1166)                                                                 \
    X(CL_PROGRAM_BUILD_LOG, 0x1183)                                                                \
    X(CL_KERNEL_NUM_ARGS, 0x1191)                                                                  \
    X(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0)                                                           \
    X(CL_KERNEL_LOCAL_MEM_SIZE, 0x11B2)                                                            \
    X(CL_PROFILING_COMMAND_START, 0x1282)                                                          \
    X(CL_PROFILING_COMMAND_END, 0x1283)
