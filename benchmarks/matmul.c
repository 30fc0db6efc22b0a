/* A tiled matrix product that autotune and Kernel Tuner both tune. It is C++ as well as C, and
 * own_code.py gives Kernel Tuner the same values and constraints. */
#pragma autotune shape N = 320
#pragma autotune in float a[N][N], b[N][N]
#pragma autotune out float c[N][N]
#pragma autotune knob ROWS 1, 2, 4, 5, 8, 10
#pragma autotune knob VECTORS 1, 2, 4, 5
#pragma autotune knob LANES 4, 8, 16
#pragma autotune knob DEPTH 10, 20, 40, 80, 160, 320 runtime
#pragma autotune knob BLOCK_ROWS 20, 40, 80, 160, 320 runtime
#pragma autotune knob BLOCK_COLUMNS 16, 32, 64, 80, 160, 320 runtime
#pragma autotune require BLOCK_ROWS % ROWS == 0
#pragma autotune require BLOCK_COLUMNS % (VECTORS * LANES) == 0

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

void reference(const float *a, const float *b, float *c) {
    for (long i = 0; i < N; i++)
        for (long j = 0; j < N; j++) {
            double sum = 0;
            for (long k = 0; k < N; k++)
                sum += a[i * N + k] * b[k * N + j];
            c[i * N + j] = (float)sum;
        }
}

static inline void add_tile(const float *a, const float *b, float *c, int adds) {
    vec sums[ROWS][VECTORS] = {{{0}}};
    for (long k = 0; k < DEPTH; k++)
        for (long i = 0; i < ROWS; i++)
            for (long j = 0; j < VECTORS; j++)
                sums[i][j] += a[i * N + k] * ((const vec *)(b + k * N))[j];
    for (long i = 0; i < ROWS; i++)
        for (long j = 0; j < VECTORS; j++)
            ((vec *)(c + i * N))[j] = adds ? ((vec *)(c + i * N))[j] + sums[i][j] : sums[i][j];
}

void kernel(const float *a, const float *b, float *c) {
    for (long top = 0; top < N; top += BLOCK_ROWS)
        for (long left = 0; left < N; left += BLOCK_COLUMNS)
            for (long k = 0; k < N; k += DEPTH)
                for (long j = left; j < left + BLOCK_COLUMNS; j += (long)VECTORS * LANES)
                    for (long i = top; i < top + BLOCK_ROWS; i += ROWS)
                        add_tile(a + i * N + k, b + k * N + j, c + i * N + j, k > 0);
}
