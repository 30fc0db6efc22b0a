/* One spelling for what CUDA and OpenCL C spell differently. A kernel starts with
 * `KERNEL void __launch_bounds__(THREADS) name(GLOBAL float *x)`. */
#pragma once

#if IS_CUDA
#define KERNEL __global__
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__ __align__(16)
#define IN_SHARED
#define BARRIER __syncthreads()
#define THREAD_X ((int)threadIdx.x)
#define THREAD_Y ((int)threadIdx.y)
#define THREAD_Z ((int)threadIdx.z)
#define BLOCK_X ((int)blockIdx.x)
#define BLOCK_Y ((int)blockIdx.y)
#define BLOCK_Z ((int)blockIdx.z)
#else
#define __launch_bounds__(threads) __attribute__((reqd_work_group_size(threads, 1, 1)))
#define KERNEL __kernel
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local __attribute__((aligned(16)))
#define IN_SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD_X ((int)get_local_id(0))
#define THREAD_Y ((int)get_local_id(1))
#define THREAD_Z ((int)get_local_id(2))
#define BLOCK_X ((int)get_group_id(0))
#define BLOCK_Y ((int)get_group_id(1))
#define BLOCK_Z ((int)get_group_id(2))
#endif
