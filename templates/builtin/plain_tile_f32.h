/* A tile of a matrix product in ISO C: MR rows by NR columns of sums, with lanes along the columns.
 * Before including this, a template declares the product's `let ROWS`, `let COLUMNS` and `let
 * TERMS`; and at any point how far apart rows lie, as `let ROW_PITCH` and `let SUM_PITCH`. */
#pragma once

#include "plain.h"

#pragma autotune knob NV 1..6 default 2
#pragma autotune knob MR 1..14 default 4
#pragma autotune require MR <= ROWS
#pragma autotune require MR * NV <= 28 && (NV - 1) * LANES < COLUMNS && LANES < 2 * COLUMNS
#pragma autotune let NR = NV * LANES
#pragma autotune let DEPTH = TERMS
#pragma autotune let PANEL_WEIGHTS = DEPTH * NR
#pragma autotune let PANEL_BYTES = 4 * PANEL_WEIGHTS

#pragma autotune feature TILE_SUMS = MR * NV * LANE_REGISTERS
#pragma autotune let TILE_CYCLES = 20 + MR * NV * LANE_CYCLES + DEPTH * (TILE_SUMS + min(MR, NV) + 1 + !HAS_FMA > VECTOR_REGISTERS ? 2 : 1) * \
    max(4, (MR * NV + 0.4 * MR + 0.6 * NV + 1) * LANE_CYCLES)

typedef float input_value, weight;

INLINE void put_weight(weight *panel, idx k, idx column, element value) {
    panel[k * NR + column] = value;
}

/* Each of MR rows times each column of a panel. */
static void multiply(const float *restrict first_row, const weight *restrict panel,
                     float *restrict first_sums) {
    const float (*rows)[ROW_PITCH] = (const float (*)[ROW_PITCH])first_row;
    const weight(*columns)[NV][LANES] = (const weight(*)[NV][LANES])panel;
    float sums[MR][NV][LANES] = {{{0}}};
    for (idx k = 0; k < DEPTH; k++)
        for (int lane = 0; lane < LANES; lane++) {
#pragma autotune unroll
            for (int i = 0; i < MR; i++)
                for (int j = 0; j < NV; j++)
                    sums[i][j][lane] += rows[i][k] * columns[k][j][lane];
        }
    for (int lane = 0; lane < LANES; lane++) {
#pragma autotune unroll
        for (int i = 0; i < MR; i++)
            for (int j = 0; j < NV; j++)
                first_sums[i * SUM_PITCH + j * LANES + lane] = sums[i][j][lane];
    }
}
