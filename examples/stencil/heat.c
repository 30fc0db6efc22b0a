/* Heat spreads over a plate whose edges keep their temperature, for STEPS steps. The plain way goes
 * through the whole plate for each step. The tuned one takes a band of rows through several steps
 * while it is in the cache.
 *
 *     autotune --template heat.c
 */
#pragma autotune shape N = 1500, STEPS = 16
#pragma autotune require STEPS % 2 == 0 && N > 2
#pragma autotune inout double plate[N][N] range 0..100, spare[N][N] range 0..100

#pragma autotune knob FUSED 1..max(STEPS, 1) runtime
#pragma autotune knob BAND 1..64 times 2 runtime
#pragma autotune knob UNROLLED 1, 2, 4
#pragma autotune require UNROLLED * VECTOR_LANES / 2 <= N - 2

#include "vector.h"

typedef double doubles __attribute__((vector_size(4 * VECTOR_LANES), aligned(8)));
#define LANES (VECTOR_LANES / 2)

void reference(double *plate, double *spare) {
    for (long step = 0; step < STEPS; step++) {
        const double *from = step % 2 ? spare : plate;
        double *to = step % 2 ? plate : spare;
        for (long y = 1; y < N - 1; y++)
            for (long i = y * N + 1; i < y * N + N - 1; i++)
                to[i] = 0.25 * (from[i - N] + from[i + N] + from[i - 1] + from[i + 1]);
    }
}

INLINE doubles load(const double *from) {
    return *(const doubles *)from;
}

/* The last stretch steps back to end with the row. */
INLINE void relax_row(const double *from, double *to) {
    for (idx x = 1; x < N - 1; x += (idx)UNROLLED * LANES) {
        UNROLL
        for (idx part = 0; part < UNROLLED; part++) {
            idx i = lesser(x, N - 1 - (idx)UNROLLED * LANES) + part * LANES;
            *(doubles *)(to + i) = 0.25 * (load(from + i - N) + load(from + i + N) +
                                           load(from + i - 1) + load(from + i + 1));
        }
    }
}

/* Each step lags one row behind the one before, whose neighbours it needs. */
void kernel(double *plate, double *spare) {
    for (idx first = 0; first < STEPS; first += FUSED)
        for (idx top = 1; top < N - 1 + FUSED; top += BAND)
            for (idx step = first; step < lesser(first + FUSED, STEPS); step++) {
                idx start = top - (step - first);
                for (idx y = greater(start, 1); y < lesser(start + BAND, N - 1); y++)
                    relax_row((step % 2 ? spare : plate) + y * N,
                              (step % 2 ? plate : spare) + y * N);
            }
}
