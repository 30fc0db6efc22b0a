/* Vectors of VECTOR_LANES floats. They are the compiler's own type, so + - * work on them, with a
 * scalar on either side too, and a * b + c becomes one instruction. */
#pragma once

#pragma autotune require HAS_VECTOR_TYPES
#include "basics.h"

/* For a loop whose count is a constant once its function is inlined. */
#if defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
/* When such a loop runs once, clang may pass the hint on to the loop around it, and complain. */
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define UNROLL _Pragma("GCC unroll 64")
#endif
#define NO_UNROLL _Pragma("GCC unroll 1")

/* `name` is that of a constant which is 0 or 1. */
#define UNROLL_IF(name) UNROLL_IF_VALUE(name)
#define UNROLL_IF_VALUE(value) UNROLL_IF_##value
#define UNROLL_IF_0 NO_UNROLL
#define UNROLL_IF_1 UNROLL

/* Keeps the compiler from holding earlier loads in registers that are better used for sums. */
#define FORGET_LOADS() __asm__ volatile("" : : : "memory")

/* Has a vector computed by now, and not after a branch, for which its operands would spill. */
#if HAS_AVX2
#define SETTLE(vector) __asm__ volatile("" : "+v"(vector))
#elif HAS_NEON
#define SETTLE(vector) __asm__ volatile("" : "+w"(vector))
#else
#define SETTLE(vector) (void)(vector)
#endif

/* Calls `routine(rows, columns, ...)` with a tile's size as constants, so that each of up to four
 * sizes gets code of its own. */
#define WITH_SIZES(routine, rows, last_rows, at_last_rows, columns, last_columns, at_last_columns, \
                   ...)                                                                            \
    do {                                                                                           \
        int fewer_rows = last_rows != rows && (at_last_rows);                                      \
        int fewer_columns = last_columns != columns && (at_last_columns);                          \
        if (last_rows != rows && last_columns != columns && fewer_rows && fewer_columns)           \
            routine(last_rows, last_columns, __VA_ARGS__);                                         \
        else if (last_rows != rows && fewer_rows)                                                  \
            routine(last_rows, columns, __VA_ARGS__);                                              \
        else if (last_columns != columns && fewer_columns)                                         \
            routine(rows, last_columns, __VA_ARGS__);                                              \
        else                                                                                       \
            routine(rows, columns, __VA_ARGS__);                                                   \
    } while (0)

typedef struct {
    int i, j;
} place_in_tile;

/* The shorter side runs fastest, so that only its operands need registers of their own. */
INLINE place_in_tile nth_in_tile(int n, int rows, int columns) {
    return rows < columns ? (place_in_tile){n % rows, n / rows}
                          : (place_in_tile){n / columns, n % columns};
}

typedef float vec __attribute__((vector_size(4 * VECTOR_LANES)));
typedef float vec_unaligned __attribute__((vector_size(4 * VECTOR_LANES), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * VECTOR_LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * VECTOR_LANES)));

INLINE vec vec_splat(float value) {
    return value - (vec){0};
}

/* Eight bytes, over and over. */
INLINE vec vec_splat_pair(const void *from) {
    typedef int64_t pairs __attribute__((vector_size(4 * VECTOR_LANES)));
    int64_t pair;
    __builtin_memcpy(&pair, from, sizeof pair);
    return (vec)(pair + (pairs){0});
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

/* Lane i is lane sources[i] of `value`. Without AVX2, this is fast only for constant sources. */
INLINE vec vec_shuffle(vec value, ivec sources) {
    vec result = value;
#if HAS_AVX2
    __asm__("vpermps %1, %2, %0" : "=v"(result) : "v"(value), "v"(sources));
#else
    UNROLL
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        result[lane] = value[sources[lane]];
#endif
    return result;
}

/* Both keep a NaN. */
INLINE vec vec_at_least(vec value, float bound) {
    return vec_select(value < bound, vec_splat(bound), value);
}

INLINE vec vec_at_most(vec value, float bound) {
    return vec_select(value > bound, vec_splat(bound), value);
}

INLINE vec vec_from_ivec(ivec value) {
    return __builtin_convertvector(value, vec);
}

INLINE ivec ivec_from_vec(vec value) {
    return __builtin_convertvector(value, ivec);
}

/* Where a mask costs nothing, a count that varies is not worth a branch. */
#if VECTOR_LANES == 16
#define IS_WHOLE(count) (__builtin_constant_p(count) && (count) == VECTOR_LANES)
#else
#define IS_WHOLE(count) ((count) == VECTOR_LANES)
#endif

/* These two touch only the first `count` lanes in memory, 0 < count <= VECTOR_LANES. They use the
 * compilers' built-ins, since <immintrin.h> would double the time that a kernel takes to build. */
INLINE vec vec_load_first(const float *from, idx count) {
    if (IS_WHOLE(count))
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
    __builtin_memcpy(&value, from, sizeof *from * count);
    return value;
}

/* The lanes that `mask` picks of the vector at base[at], whose others need not exist, and are 0. */
INLINE vec vec_load_where(const float *base, idx at, ivec mask) {
    const float *from = (const float *)((uintptr_t)base + (uintptr_t)at * sizeof *base);
    vec value = {0};
#if VECTOR_LANES == 16
#ifdef __AVX512F__
    return __builtin_ia32_loadups512_mask(from, value,
                                          __builtin_ia32_cmpd512_mask(mask, (ivec){0}, 4, 0xffff));
#endif
#elif VECTOR_LANES == 8
#ifdef __AVX__
    return __builtin_ia32_maskloadps256((const vec *)from, mask);
#endif
#endif
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        value[lane] = mask[lane] ? from[lane] : 0;
    return value;
}

INLINE void vec_store_first(float *to, vec value, idx count) {
    if (IS_WHOLE(count)) {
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
    __builtin_memcpy(to, &value, sizeof *to * count);
}

/* Asks for the cache line `bytes` past `base`, which need not exist, in the second level. */
INLINE void prefetch(const void *base, idx bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 2);
}

/* The same for the first level. */
INLINE void prefetch_near(const void *base, idx bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 3);
}

/* That for `count` places which lie `pitch` bytes apart. */
INLINE void prefetch_each(const void *base, idx first, idx pitch, int count) {
    UNROLL
    for (int n = 0; n < count; n++)
        prefetch_near(base, first + n * pitch);
}

INLINE void copy_floats(float *to, const float *from, idx count) {
    idx i = 0;
    for (; i + VECTOR_LANES <= count; i += VECTOR_LANES)
        vec_store(to + i, vec_load(from + i));
    if (i < count)
        vec_store_first(to + i, vec_load_first(from + i, count - i), count - i);
}

typedef int8_t bytes __attribute__((vector_size(VECTOR_LANES)));
typedef char plain_bytes __attribute__((vector_size(VECTOR_LANES)));

/* A lane for each of `count` signed bytes, and the low byte of each of `count` lanes. */
INLINE ivec ivec_load_bytes(const int8_t *from, idx count) {
    bytes value = {0};
    if (IS_WHOLE(count))
        __builtin_memcpy(&value, from, sizeof value);
    else
#if VECTOR_LANES == 16 && HAS_AVX512BW && HAS_AVX512VL
        value = (bytes)__builtin_ia32_loaddquqi128_mask((const void *)from, (plain_bytes)value,
                                                        (uint16_t)((1U << count) - 1));
#else
        __builtin_memcpy(&value, from, count);
#endif
    return __builtin_convertvector(value, ivec);
}

/* A lane for each of `count` groups of four bytes, at most VECTOR_LANES bytes in all. The other
 * lanes hold anything. */
INLINE ivec ivec_load_quads(const int8_t *from, idx count) {
    int32_t quads __attribute__((vector_size(VECTOR_LANES))) = {0};
    __builtin_memcpy(&quads, from, 4 * count);
    ivec lanes;
    UNROLL
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        lanes[lane] = quads[lane % (VECTOR_LANES / 4)];
    return lanes;
}

INLINE plain_bytes low_bytes(ivec lanes) {
#if VECTOR_LANES == 8 && HAS_AVX2
    /* Compilers shuffle each half by itself. */
    __asm__("vpshufb %1, %0, %0" : "+x"(lanes) : "x"(0x0c080400 + (ivec){0}));
    int32_t halves __attribute__((vector_size(8))) = {lanes[0], lanes[4]};
    return (plain_bytes)halves;
#else
    return __builtin_convertvector(lanes, plain_bytes);
#endif
}

INLINE void ivec_store_bytes(int8_t *to, ivec lanes, idx count) {
    plain_bytes value = low_bytes(lanes);
    if (IS_WHOLE(count))
        __builtin_memcpy(to, &value, sizeof value);
    else
#if VECTOR_LANES == 16 && HAS_AVX512BW && HAS_AVX512VL
        __builtin_ia32_storedquqi128_mask((void *)to, value, (uint16_t)((1U << count) - 1));
#else
        __builtin_memcpy(to, &value, count);
#endif
}

#if VECTOR_LANES == 16
#define ZIP_LANES(i)                                                                               \
    i, i + 16, i + 1, i + 17, i + 2, i + 18, i + 3, i + 19, i + 4, i + 20, i + 5, i + 21, i + 6,   \
        i + 22, i + 7, i + 23
#define EVERY_OTHER(i)                                                                             \
    i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14, i + 16, i + 18, i + 20, i + 22, i + 24, \
        i + 26, i + 28, i + 30
#elif VECTOR_LANES == 8
#define ZIP_LANES(i) i, i + 8, i + 1, i + 9, i + 2, i + 10, i + 3, i + 11
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14
#else
#define ZIP_LANES(i) i, i + 4, i + 1, i + 5
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6
#endif

#if defined(__clang__)
#define PICK_LANES(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define PICK_LANES(a, b, lanes) __builtin_shuffle(a, b, (ivec){lanes})
#endif

/* Lanes of `a` and `b` by turns, from lane `first` of each on. */
#define ZIP(a, b, first) PICK_LANES(a, b, ZIP_LANES(first))

/* Each round of zips rotates the bits of an element's row and lane by one. */
INLINE void vec_transpose(vec rows[VECTOR_LANES]) {
    UNROLL
    for (int round = 0; round < __builtin_ctz(VECTOR_LANES); round++) {
        vec zipped[VECTOR_LANES];
        UNROLL
        for (int i = 0; i < VECTOR_LANES / 2; i++) {
            zipped[2 * i] = ZIP(rows[i], rows[i + VECTOR_LANES / 2], 0);
            zipped[2 * i + 1] = ZIP(rows[i], rows[i + VECTOR_LANES / 2], VECTOR_LANES / 2);
        }
        UNROLL
        for (int i = 0; i < VECTOR_LANES; i++)
            rows[i] = zipped[i];
    }
}

INLINE void fold_rows(vec rows[], int half) {
    UNROLL
    for (int i = 0; i < half; i++)
        rows[i] = ZIP(rows[i], rows[i + half], 0) + ZIP(rows[i], rows[i + half], VECTOR_LANES / 2);
}

/* Lane i of the result is the sum of the lanes of rows[i]. Uses up `rows`. */
INLINE vec vec_totals(vec rows[VECTOR_LANES]) {
#if VECTOR_LANES == 16
    fold_rows(rows, 8);
#endif
#if VECTOR_LANES >= 8
    fold_rows(rows, 4);
#endif
    fold_rows(rows, 2);
    fold_rows(rows, 1);
    return rows[0];
}
