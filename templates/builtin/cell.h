/* The unit of a product's depth. A cell is four bytes: one float, or as many quantised values as
 * the target multiplies and sums in one lane. */
#pragma once

#include "conv.h"

#pragma autotune let VNNI = VECTOR_LANES == 16 ? HAS_AVX512VNNI : HAS_AVXVNNI
#pragma autotune let WORD_PAIRS = VECTOR_LANES == 16 ? HAS_AVX512BW : HAS_AVX2
#pragma autotune let CELL_VALUES = !INT8 ? 1 : VNNI || HAS_DOTPROD ? 4 : WORD_PAIRS ? 2 : 1

#pragma autotune let PRODUCT_REGISTERS = INT8 && CELL_VALUES < 4

/* VNNI takes its first operand unsigned, so inputs are moved up by this much. */
#pragma autotune let INPUT_SHIFT = INT8 && VNNI ? 128 : 0

#if !INT8
typedef float cell, cell_value;

INLINE sum_vec splat_cell(const cell_value *from) {
    return vec_splat(*from);
}

INLINE sum_vec multiply_add(sum_vec sums, sum_vec x, const cell *b) {
    return sums + x * vec_load(b);
}
#else
typedef int32_t cell __attribute__((may_alias, aligned(1)));
#if CELL_VALUES == 4
typedef int8_t cell_value;
#elif CELL_VALUES == 2
typedef int16_t cell_value __attribute__((may_alias));
#else
typedef int32_t cell_value;
#endif

INLINE ivec load_cells(const cell *from) {
    return (ivec)vec_load((const float *)(const void *)from);
}

INLINE sum_vec splat_cell(const cell_value *from) {
    return *(const cell *)(const void *)from + (ivec){0};
}

/* In assembly, since gcc and clang name these built-ins differently. */
INLINE sum_vec multiply_add(sum_vec sums, sum_vec x, const cell *b) {
    ivec y = load_cells(b);
#if VNNI && VECTOR_LANES == 16
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(y));
#elif VNNI
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(x), "x"(y));
#elif HAS_DOTPROD
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(x), "w"(y));
#elif WORD_PAIRS
    /* As one statement, or the compiler puts off the additions and spills the products. */
    __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sums), "=&v"(x) : "v"(x), "v"(y));
#else
    sums = (ivec)((uvec)sums + (uvec)x * (uvec)y);
#endif
    return sums;
}

/* Cells hold the input with its zero point, which the sum of each channel's weights takes out. */
INLINE terms without_input_zero(const operands *o, terms t, const cell *weight_sums) {
    t.bias -= (o->input_zero + INPUT_SHIFT) * load_cells(weight_sums);
    return t;
}

#if CELL_VALUES == 4
INLINE ivec load_input_cells(const operands *o, idx at, idx count) {
    return ivec_load_quads(o->input + at, count) ^ (int32_t)(INPUT_SHIFT * 0x01010101U);
}
#endif
#endif

/* A whole vector of values that a cell can hold as they are. */
INLINE void store_as_cell_values(cell_value *to, vec values) {
#if !INT8
    vec_store(to, values);
#elif CELL_VALUES == 2
    typedef int16_t words __attribute__((vector_size(2 * VECTOR_LANES)));
    words narrow = __builtin_convertvector(ivec_from_vec(values), words);
    __builtin_memcpy(to, &narrow, sizeof narrow);
#else
    vec_store((float *)(void *)to, (vec)ivec_from_vec(values));
#endif
}

/* Stores what load_input gave, as the values of cells. */
INLINE void store_cell_values(const operands *o, cell_value *to, vec input, idx count) {
#if !INT8
    (void)o;
    vec_store_first(to, input, count);
#else
    ivec values = ivec_from_vec(input) + (o->input_zero + INPUT_SHIFT);
#if CELL_VALUES == 4
    ivec_store_bytes(to, values, count);
#else
    for (idx lane = 0; lane < count; lane++)
        to[lane] = (cell_value)values[lane];
#endif
#endif
}
