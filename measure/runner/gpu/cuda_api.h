/* The parts of CUDA's driver and of NVRTC that are used, so that building needs neither. Handles
 * are void *. A test compares these lists with NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* CUlaunchAttribute, for one whose value is an int. */
typedef struct {
    int id;
    char before[4];
    int value;
    char after[60];
} __attribute__((aligned(8))) cuda_attribute;

/* CUlaunchConfig */
typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    cuda_attribute *attributes;
    unsigned attribute_count;
} cuda_launch;

#define CUDA_CALLS(X)                                                                              \
    X(int, cuInit, unsigned)                                                                       \
    X(int, cuGetErrorName, int, const char **)                                                     \
    X(int, cuDriverGetVersion, int *)                                                              \
    X(int, cuDeviceGetCount, int *)                                                                \
    X(int, cuDeviceGet, int *, int)                                                                \
    X(int, cuDeviceGetName, char *, int, int)                                                      \
    X(int, cuDeviceGetAttribute, int *, int, int)                                                  \
    X(int, cuDevicePrimaryCtxRetain, void **, int)                                                 \
    X(int, cuCtxSetCurrent, void *)                                                                \
    X(int, cuModuleLoadData, void **, const void *)                                                \
    X(int, cuModuleGetFunction, void **, void *, const char *)                                     \
    X(int, cuModuleGetGlobal_v2, uint64_t *, size_t *, void *, const char *)                       \
    X(int, cuFuncGetAttribute, int *, int, void *)                                                 \
    X(int, cuFuncSetAttribute, void *, int, int)                                                   \
    X(int, cuMemAlloc_v2, uint64_t *, size_t)                                                      \
    X(int, cuMemFree_v2, uint64_t)                                                                 \
    X(int, cuMemsetD8_v2, uint64_t, unsigned char, size_t)                                         \
    X(int, cuMemcpyHtoD_v2, uint64_t, const void *, size_t)                                        \
    X(int, cuMemcpyDtoH_v2, void *, uint64_t, size_t)                                              \
    X(int, cuLaunchKernelEx, const cuda_launch *, void *, void **, void **)                        \
    X(int, cuStreamCreate, void **, unsigned)                                                      \
    X(int, cuStreamSynchronize, void *)                                                            \
    X(int, cuStreamBeginCapture_v2, void *, int)                                                   \
    X(int, cuStreamEndCapture, void *, void **)                                                    \
    X(int, cuGraphInstantiateWithFlags, void **, void *, unsigned long long)                       \
    X(int, cuGraphUpload, void *, void *)                                                          \
    X(int, cuGraphLaunch, void *, void *)                                                          \
    X(int, cuGraphExecDestroy, void *)                                                             \
    X(int, cuGraphDestroy, void *)                                                                 \
    X(int, cuEventCreate, void **, unsigned)                                                       \
    X(int, cuEventRecordWithFlags, void *, void *, unsigned)                                       \
    X(int, cuEventElapsedTime, float *, void *, void *)

#define CUDA_CONSTANTS(X)                                                                          \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                 \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                   \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                                                \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                                                       \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)                                          \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                   \
    X(CU_EVENT_RECORD_EXTERNAL, 1)                                                                 \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                           \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                                    \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                                  \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                      \
    X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                                               \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)

#define NVRTC_CALLS(X)                                                                             \
    X(int, nvrtcVersion, int *, int *)                                                             \
    X(const char *, nvrtcGetErrorString, int)                                                      \
    X(int, nvrtcCreateProgram, void **, const char *, const char *, int, const char *const *,      \
      const char *const *)                                                                         \
    X(int, nvrtcAddNameExpression, void *, const char *)                                           \
    X(int, nvrtcCompileProgram, void *, int, const char *const *)                                  \
    X(int, nvrtcGetProgramLogSize, void *, size_t *)                                               \
    X(int, nvrtcGetProgramLog, void *, char *)                                                     \
    X(int, nvrtcGetLoweredName, void *, const char *, const char **)                               \
    X(int, nvrtcGetCUBINSize, void *, size_t *)                                                    \
    X(int, nvrtcGetCUBIN, void *, char *)
