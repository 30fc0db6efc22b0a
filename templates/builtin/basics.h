/* What all built-in code uses, with vectors or without. Whatever a kernel is put into has
 * <stddef.h> and <stdint.h>. */
#pragma once

#if IS_CUDA || IS_OPENCL
#include "gpu.h"

#define INLINE DEVICE
#define NOINLINE DEVICE
#define UNROLL _Pragma("unroll")
#if IS_CUDA
#define TABLE static __device__ const
#else
#define TABLE static __constant
#endif

typedef int idx;
typedef float precise; /* a GPU may have no doubles */
#else
#if HAS_VECTOR_TYPES
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#else
#define INLINE static inline
#define NOINLINE static
#endif
#define TABLE static const

typedef ptrdiff_t idx;
typedef double precise;
#endif

INLINE idx lesser(idx a, idx b) {
    return a < b ? a : b;
}

INLINE idx greater(idx a, idx b) {
    return a > b ? a : b;
}
