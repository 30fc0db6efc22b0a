/* What code for a GPU depends on. It is a part of at_cpu, so it needs libc alone. */
#pragma once

typedef enum { AT_NO_GPU, AT_CUDA, AT_OPENCL, AT_GPU_APIS } at_gpu_api;

typedef struct {
    at_gpu_api api;
    int arch;      /* 90 for sm_90; 0 in OpenCL */
    int cpu_lanes; /* floats in a vector, if the device is a CPU; else 0 */
    int units;
    int threads, shared_bytes; /* the most for a block */
} at_gpu;
