/* An int8 product on the accelerator of accelerator.h, tuned on the cycles of its simulator. The
 * emitted C includes that header; link it with the real runtime, or with simulator.c.
 *
 *     autotune --template product.c --shape M=512
 */
#pragma autotune shape M = 256, N = 256, K = 512
#pragma autotune require M % 16 == 0 && N % 16 == 0 && K % 16 == 0
#pragma autotune in int8_t a[M][K], b[N][K]
#pragma autotune out int32_t c[M][N]
#pragma autotune cost simulated cycles
#pragma autotune link simulator.c

/* A tile, in blocks of 16x16. With two slots in a buffer, one is moved while the other is in use.
 */
#pragma autotune knob ROWS split(M / 16) runtime
#pragma autotune knob COLUMNS split(N / 16) runtime
#pragma autotune knob DEPTH split(K / 16) runtime
#pragma autotune knob LOAD_SLOTS 1, 2 runtime
#pragma autotune knob SUM_SLOTS 1, 2 runtime

/* The sizes of the three buffers. */
#pragma autotune require LOAD_SLOTS * ROWS * DEPTH <= 32
#pragma autotune require LOAD_SLOTS * COLUMNS * DEPTH <= 64
#pragma autotune require SUM_SLOTS * ROWS * COLUMNS <= 32

#include <accelerator.h>

void reference(const int8_t *a, const int8_t *b, int32_t *c) {
    for (long i = 0; i < M; i++)
        for (long j = 0; j < N; j++) {
            int32_t sum = 0;
            for (long k = 0; k < K; k++)
                sum += a[i * K + k] * b[j * K + k];
            c[i * N + j] = sum;
        }
}

double cost(void) {
    return (double)acc_cycles();
}

/* Of a tile that starts at element `first` of `size`. */
static int blocks(long first, long size, long most) {
    return (int)((size - first) / ACC_SIDE < most ? (size - first) / ACC_SIDE : most);
}

void kernel(const int8_t *a, const int8_t *b, int32_t *c) {
    long loads = 0, tiles = 0;
    for (long i = 0; i < M; i += (long)ROWS * ACC_SIDE)
        for (long j = 0; j < N; j += (long)COLUMNS * ACC_SIDE) {
            int rows = blocks(i, M, ROWS), columns = blocks(j, N, COLUMNS);
            int sums = (int)(tiles++ % SUM_SLOTS * ROWS * COLUMNS);
            for (long k = 0; k < K; k += (long)DEPTH * ACC_SIDE) {
                int depth = blocks(k, K, DEPTH), slot = (int)(loads++ % LOAD_SLOTS * DEPTH);
                acc_load(ACC_INPUTS, (int)(slot * ROWS), a + i * K + k, K, rows, depth);
                acc_load(ACC_WEIGHTS, (int)(slot * COLUMNS), b + j * K + k, K, columns, depth);
                acc_multiply(sums, (int)(slot * ROWS), (int)(slot * COLUMNS), rows, columns, depth,
                             k > 0);
            }
            acc_store(sums, c + i * N + j, N, rows, columns);
        }
    acc_finish();
}
