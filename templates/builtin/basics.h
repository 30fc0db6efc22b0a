/* What all built-in code uses, with vectors or without. Whatever a kernel is put into has
 * <stddef.h> and <stdint.h>. */
#pragma once

#if HAS_VECTOR_TYPES
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#else
#define INLINE static inline
#define NOINLINE static
#endif

typedef ptrdiff_t idx;

INLINE idx lesser(idx a, idx b) {
    return a < b ? a : b;
}

INLINE idx greater(idx a, idx b) {
    return a > b ? a : b;
}
