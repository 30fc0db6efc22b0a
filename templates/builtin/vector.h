/* Vectors of VECTOR_LANES floats. They are the compiler's own type, so + - * work on them, with a
 * scalar on either side too, and a * b + c becomes one instruction. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))

/* For a loop whose count is a constant once its function is inlined. */
#if defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 64")
#endif
#define NO_UNROLL _Pragma("GCC unroll 1")

typedef ptrdiff_t idx;

INLINE idx lesser(idx a, idx b) {
    return a < b ? a : b;
}

INLINE idx greater(idx a, idx b) {
    return a > b ? a : b;
}

typedef float vec __attribute__((vector_size(4 * VECTOR_LANES)));
typedef float vec_unaligned __attribute__((vector_size(4 * VECTOR_LANES), aligned(4)));
typedef int32_t ivec __attribute__((vector_size(4 * VECTOR_LANES)));

INLINE vec vec_splat(float value) {
    return value - (vec){0};
}

INLINE vec vec_load(const float *from) {
    return *(const vec_unaligned *)from;
}

INLINE void vec_store(float *to, vec value) {
    *(vec_unaligned *)to = value;
}

/* `mask` is the result of a comparison. */
INLINE vec vec_select(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

/* These two touch only the first `count` lanes in memory, 0 < count <= VECTOR_LANES. They use the
 * compilers' built-ins, since <immintrin.h> would double the time that a kernel takes to build. */
INLINE vec vec_load_first(const float *from, idx count) {
    if (count == VECTOR_LANES)
        return vec_load(from);
    vec value = {0};
#if VECTOR_LANES == 16
#ifdef __AVX512F__
    return __builtin_ia32_loadups512_mask(from, value, (uint16_t)((1U << count) - 1));
#endif
#elif VECTOR_LANES == 8
#ifdef __AVX__
    return __builtin_ia32_maskloadps256((const vec *)from,
                                        (vec){0, 1, 2, 3, 4, 5, 6, 7} < (float)count);
#endif
#endif
    for (idx lane = 0; lane < count; lane++)
        value[lane] = from[lane];
    return value;
}

INLINE void vec_store_first(float *to, vec value, idx count) {
    if (count == VECTOR_LANES) {
        vec_store(to, value);
        return;
    }
#if VECTOR_LANES == 16
#ifdef __AVX512F__
    __builtin_ia32_storeups512_mask(to, value, (uint16_t)((1U << count) - 1));
    return;
#endif
#elif VECTOR_LANES == 8
#ifdef __AVX__
    __builtin_ia32_maskstoreps256((vec *)to, (vec){0, 1, 2, 3, 4, 5, 6, 7} < (float)count, value);
    return;
#endif
#endif
    for (idx lane = 0; lane < count; lane++)
        to[lane] = value[lane];
}

/* Asks for the cache line `bytes` past `base`, which need not exist, in the second level. */
INLINE void prefetch(const void *base, idx bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 2);
}

INLINE void copy_floats(float *to, const float *from, idx count) {
    idx i = 0;
    for (; i + VECTOR_LANES <= count; i += VECTOR_LANES)
        vec_store(to + i, vec_load(from + i));
    if (i < count)
        vec_store_first(to + i, vec_load_first(from + i, count - i), count - i);
}

INLINE void clear_floats(float *to, idx count) {
    for (idx i = 0; i < count; i += VECTOR_LANES)
        vec_store_first(to + i, vec_splat(0), lesser(VECTOR_LANES, count - i));
}
