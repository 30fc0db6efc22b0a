/* plain_tile_f32.h for quantised values. Sums of whole numbers may be reordered, so here the lanes
 * run along the depth, where CPUs multiply and add neighbours in one instruction. Rows of sums
 * lie together. */
#pragma once

#include "plain.h"

/* Without vectors, it pays to pair weights and to take several steps in each round of the loop. */
#pragma autotune knob WEIGHT_BYTES 1, 2 default 2
#pragma autotune knob PAIRED 0, 1 default VECTOR_LANES == 1
#pragma autotune knob STEPS 1..16 times 2 default VECTOR_LANES == 1 ? 4 : 1
#pragma autotune require LANES == 1 || (STEPS == 1 && !PAIRED)
#pragma autotune knob NR 1..6, 8, 10 default 4
#pragma autotune knob MR 1..min(ROWS, 6) default 2
#pragma autotune require MR * NR <= 24 && MR * NR * STEPS <= 128 && NR <= COLUMNS + PAIRED
#pragma autotune require !PAIRED || (WEIGHT_BYTES == 2 && NR % 2 == 0)
#pragma autotune let STRETCH = LANES > 1 ? 4 * LANES / WEIGHT_BYTES : STEPS
#pragma autotune let DEPTH = round_up(TERMS, STRETCH)
#pragma autotune let PAIRS = NR / 2
#pragma autotune let PANEL_WEIGHTS = DEPTH * (PAIRED ? PAIRS : NR)
#pragma autotune let PANEL_BYTES = DEPTH * NR * WEIGHT_BYTES

/* A small core has about 12 registers to spare, and runs one instruction at a time. */
#pragma autotune feature TILE_SUMS = MR * NR
#pragma autotune let ACROSS = PAIRED ? PAIRS : NR
#pragma autotune let SCALAR_CYCLES = (MR * ACROSS + MR + ACROSS + 3.0 / STEPS) * (TILE_SUMS + MR + ACROSS > 12 ? 2 : 1) / (VECTOR_LANES > 1 ? 2 : 1)
#pragma autotune let VECTOR_CYCLES = (TILE_SUMS + MR / 2.0 + NR * (2.5 - WEIGHT_BYTES) + 1) * (TILE_SUMS + min(MR, NR) + 2 > VECTOR_REGISTERS ? 2 : 1) / \
    (4.0 * min(LANES, VECTOR_LANES))
#pragma autotune let TILE_CYCLES = 20 + 5 * TILE_SUMS + DEPTH * (min(LANES, VECTOR_LANES) > 1 ? VECTOR_CYCLES : SCALAR_CYCLES)

#if LANES > 1
typedef int16_t input_value;
#else
typedef int8_t input_value;
#endif

#if PAIRED
/* A word holds two columns' weights, the second times SECOND, so one product of 64 bits serves
 * both. A sum of RUN products that begins at START stays within its own 23 bits. */
#define SECOND ((int32_t)1 << 23)
#define RUN 256
#define START ((int32_t)RUN * 128 * 127)

typedef int32_t weight;

INLINE void put_weight(weight *panel, idx k, idx column, element value) {
    weight *pair = panel + k * PAIRS + column / 2;
    *pair = column % 2 ? *pair + value * SECOND : (weight)value;
}

INLINE void add_pair(total to[2], int64_t pair) {
    to[0] += (int32_t)(pair & (SECOND - 1)) - START;
    to[1] += (int32_t)((uint64_t)pair / SECOND) - START;
}

static void add_run(const input_value *first_row, const weight *panel, idx count,
                    total to[MR][PAIRS][2]) {
    const int64_t start = START + (int64_t)START * SECOND;
    int64_t sums[MR][PAIRS];
#pragma autotune unroll
    for (int i = 0; i < MR; i++)
        for (int j = 0; j < PAIRS; j++)
            sums[i][j] = start;
    for (const input_value *end = first_row + count; first_row != end;
         first_row += STEPS, panel += STEPS * PAIRS) {
        const input_value(*rows)[ROW_PITCH] = (const input_value(*)[ROW_PITCH])first_row;
        const weight(*pairs)[PAIRS] = (const weight(*)[PAIRS])panel;
#pragma autotune unroll
        for (int k = 0; k < STEPS; k++)
            for (int j = 0; j < PAIRS; j++)
                for (int i = 0; i < MR; i++)
                    sums[i][j] += (int64_t)rows[i][k] * pairs[k][j];
    }
#pragma autotune unroll
    for (int i = 0; i < MR; i++)
        for (int j = 0; j < PAIRS; j++)
            add_pair(to[i][j], sums[i][j]);
}

/* Each of MR rows times each column of a panel. A call through a volatile pointer is not inlined,
 * which leaves the inner loop all the registers. */
static void multiply(const input_value *first_row, const weight *panel, total *to) {
    void (*volatile add)(const input_value *, const weight *, idx, total[MR][PAIRS][2]) = add_run;
#pragma autotune unroll
    for (int i = 0; i < MR * NR; i++)
        to[i] = 0;
    for (idx k = 0; k < DEPTH; k += RUN)
        add(first_row + k, panel + k * PAIRS, lesser(RUN, DEPTH - k), (total(*)[PAIRS][2])to);
}
#else
#if WEIGHT_BYTES == 1
typedef int8_t weight;
#else
typedef int16_t weight;
#endif

INLINE void put_weight(weight *panel, idx k, idx column, element value) {
    panel[column * DEPTH + k] = (weight)value;
}

/* Each of MR rows times each column of a panel. */
static void multiply(const input_value *first_row, const weight *panel, total *to) {
    total sums[MR][NR] = {{0}};
    for (idx done = 0; done < DEPTH; done += STEPS) {
        const input_value(*rows)[ROW_PITCH] = (const input_value(*)[ROW_PITCH])(first_row + done);
        const weight(*columns)[DEPTH] = (const weight(*)[DEPTH])(panel + done);
#pragma autotune unroll
        for (int k = 0; k < STEPS; k++)
            for (int j = 0; j < NR; j++)
                for (int i = 0; i < MR; i++)
                    sums[i][j] += (total)rows[i][k] * columns[j][k];
    }
#pragma autotune unroll
    for (int i = 0; i < MR; i++)
        for (int j = 0; j < NR; j++)
            to[i * NR + j] = sums[i][j];
}
#endif
