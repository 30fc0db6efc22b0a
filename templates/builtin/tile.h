/* The register tile: MR rows by NV vectors of sums, which stay in registers while the tile runs
 * down the depth of a matrix product. Before including this, a template declares the size of the
 * product's result, `let ROWS` and `let COLUMNS`, and whether it can give the depth in pairs, `let
 * CAN_PAIR`. */
#pragma once

#include "cell.h"

#pragma autotune let VECTORS = ceil_div(COLUMNS, VECTOR_LANES)
#pragma autotune knob NV 1..min(VECTORS, 8) default VECTOR_REGISTERS / 8
#pragma autotune knob MR 1..min(VECTOR_REGISTERS - 2, 16) default 6
#pragma autotune require MR <= ROWS

/* A narrow product has few uses for each value that it loads, and may leave lanes empty. Paired, a
 * vector holds half as many columns, each for two steps of the depth, which one load serves. */
#pragma autotune knob PAIRED 0..(CAN_PAIR && VECTORS <= 3)
#pragma autotune require !PAIRED || NV == VECTORS
#pragma autotune let WIDE = PAIRED ? ceil_div(2 * COLUMNS, VECTOR_LANES) : NV
#pragma autotune require MR * WIDE + min(MR, WIDE) + PRODUCT_REGISTERS < VECTOR_REGISTERS + (MR == 1)

/* A panel is the columns of one tile. The last panel, and the last tile of rows, may be smaller. */
#pragma autotune let NR = NV * VECTOR_LANES
#pragma autotune let PANELS = ceil_div(VECTORS, NV)
#pragma autotune let LAST_NV = VECTORS - (PANELS - 1) * NV
#pragma autotune let ROW_TILES = ceil_div(ROWS, MR)
#pragma autotune let LAST_MR = ROWS - (ROW_TILES - 1) * MR

/* What the second-level cache holds. CPUs with narrower vectors mostly have half as much. */
#pragma autotune let CACHE_FLOATS = VECTOR_LANES >= 16 ? 200000 : 100000

/* To fetch a filter's float from beyond it: from memory if cold, else from the third level, which
 * is slow in most CPUs with wide vectors. */
#pragma autotune let FAR_FLOAT_CYCLES = COLD_CACHE ? 0.66 : VECTOR_LANES >= 16 ? 0.35 : 0.2

/* Few enough to stay in the first-level cache. */
#pragma autotune let FEW_WEIGHTS = KH * KW * GROUP_CI * CO < 8000 && !BATCHED

/* Cache lines of the second operand that each step of the depth asks for ahead of their use. */
#pragma autotune knob PREFETCH 0, 1, 2, 4 default !FEW_WEIGHTS
#pragma autotune require PREFETCH <= ceil_div(NR, 16)
#pragma autotune let PREFETCH_BYTES = PREFETCH * 64

/* Cycles for one step of the depth over the whole result. A cycle takes two multiply-adds and two
 * loads, and a sum is ready again after four. Many weights come more slowly, from the second level,
 * and so do the widest broadcasts. */
#pragma autotune let ROW_LOADS = VECTOR_LANES >= 16 ? 1.5 : 1
#pragma autotune let WEIGHT_LOADS = (FEW_WEIGHTS ? 1 : 2.7) * WIDE + 1
#pragma autotune let TILE_CYCLES = max(MR * WIDE + 0.3 * (MR + WIDE), ROW_LOADS * MR + WEIGHT_LOADS, 9)
#pragma autotune let LAST_CYCLES = max(LAST_MR * WIDE + 0.3 * (LAST_MR + WIDE), ROW_LOADS * LAST_MR + WEIGHT_LOADS, 9)
#pragma autotune let STEP_CYCLES = ((ROW_TILES - 1) * TILE_CYCLES + LAST_CYCLES) / (PAIRED ? 4.0 : 2.0) * \
    (PANELS - 1 + min(1, max((LAST_NV + 0.5) / NV, 9 / TILE_CYCLES))) * (CELL_VALUES != 2 ? 1 : MR < NV ? 1.8 : 1.5)
#pragma autotune feature TILE_SUMS = MR * WIDE

typedef struct {
    sum_vec sums[MR][WIDE];
} tile;

INLINE void tile_clear(tile *t, int rows, int vectors) {
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < (PAIRED ? WIDE : vectors); j++)
            t->sums[i][j] = (sum_vec){0};
    }
}

/* Where a panel that is `width` cells wide has the one for step k of a column. */
INLINE idx place_in_panel(idx k, idx column, idx width) {
    return PAIRED ? k / 2 * 2 * width + 2 * column + k % 2 : k * width + column;
}

INLINE sum_vec splat_step(const cell_value *from) {
    return PAIRED ? (sum_vec)vec_splat_pair(from) : splat_cell(from);
}

/* sums[i][j] += the sum over k < depth of (cell k from a[i] + offset) * (vector j of step k of the
 * panel `b`, which is `vectors` wide). Prefetching starts `ahead` bytes past `b`, and moves on by
 * `pace` bytes at each step. */
INLINE void tile_accumulate(tile *t, int rows, int vectors, const cell_value *const a[], idx offset,
                            const cell *b, idx depth, idx ahead, idx pace) {
    const int wide = PAIRED ? WIDE : vectors;
    for (idx k = 0; k < depth; k += 1 + PAIRED) {
        UNROLL
        for (int line = 0; line < PREFETCH * (1 + PAIRED); line++)
            prefetch(b, ahead + k * pace + (idx)line * 64);
        UNROLL
        for (int n = 0; n < rows * wide; n++) {
            place_in_tile p = nth_in_tile(n, rows, wide);
            t->sums[p.i][p.j] =
                multiply_add(t->sums[p.i][p.j], splat_step(a[p.i] + offset + k * CELL_VALUES),
                             b + (k * vectors + p.j) * VECTOR_LANES);
        }
    }
}

/* The sums of each two neighbouring lanes, of `a` and then of `b`. */
INLINE sum_vec pair_totals(sum_vec a, sum_vec b) {
    sum_vec even = PICK_LANES(a, b, EVERY_OTHER(0)), odd = PICK_LANES(a, b, EVERY_OTHER(1));
#if INT8
    return (sum_vec)((uvec)even + (uvec)odd);
#else
    return even + odd;
#endif
}

/* Must follow the accumulating, and gives each column one lane. */
INLINE void tile_unpair(tile *t, int rows) {
    UNROLL
    for (int n = 0; n < PAIRED * rows * NV; n++) {
        sum_vec *row = t->sums[n / NV];
        idx j = n % NV;
        row[j] = pair_totals(row[2 * j], row[lesser(2 * j + 1, WIDE - 1)]);
    }
}

/* `ahead`, but so that prefetches over `reach` bytes stay within the `size` bytes from `start`:
 * after the end comes the start again. What lies beyond may be another core's, which would lose its
 * cache lines. */
INLINE idx ahead_within(const void *start, idx size, const void *b, idx ahead, idx reach) {
    idx here = (idx)((uintptr_t)b - (uintptr_t)start), wanted = here + ahead;
    return greater(0, lesser(wanted < size ? wanted : wanted - size, size - reach)) - here;
}

/* How many vectors wide a panel is. */
INLINE int panel_vectors(idx panel) {
    return panel + 1 < PANELS ? NV : LAST_NV;
}

/* How many lanes of vector j of a panel are columns. */
INLINE idx vector_lanes(idx panel, int vectors, int j) {
    return j + 1 == vectors && panel + 1 == PANELS ? COLUMNS - (VECTORS - 1) * VECTOR_LANES
                                                   : VECTOR_LANES;
}

/* Carries vector j of each row between blocks of the depth, through rows that lie `pitch` apart:
 * adds what they hold if `resumes`, and leaves the sums there if `pauses`, which it returns. */
INLINE int tile_carry(tile *t, int rows, int j, float *held, idx pitch, idx lanes, int resumes,
                      int pauses) {
    if (resumes) {
        UNROLL
        for (int i = 0; i < rows; i++)
            t->sums[i][j] += (sum_vec)vec_load_first(held + i * pitch, lanes);
    }
    if (pauses) {
        UNROLL
        for (int i = 0; i < rows; i++)
            vec_store_first(held + i * pitch, (vec)t->sums[i][j], lanes);
    }
    return pauses;
}

#define WITH_TILE_SIZE(routine, is_last_row_tile, is_last_panel, ...)                              \
    WITH_SIZES(routine, MR, LAST_MR, is_last_row_tile, NV, LAST_NV, is_last_panel, __VA_ARGS__)
