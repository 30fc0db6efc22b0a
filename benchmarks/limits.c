/* Prints the multiply-add peak in GFLOP/s, and the GB/s at which a buffer of argv[1] bytes is read.
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef float vec __attribute__((vector_size(4 * LANES)));
enum { SUMS = 12, STEPS = 200000, TRIES = 15 };

static volatile float sink = 0.5F;

static double multiply(void) {
    vec sums[SUMS], factor = sink - (vec){0};
    for (int i = 0; i < SUMS; i++)
        sums[i] = factor + (float)i;
    for (int step = 0; step < STEPS; step++)
#pragma GCC unroll SUMS
        for (int i = 0; i < SUMS; i++)
            sums[i] = sums[i] * factor + factor;
    for (int i = 1; i < SUMS; i++)
        sums[0] += sums[i];
    return 2.0 * LANES * SUMS * STEPS + (sums[0][0] < 0);
}

static double stream(const vec *data, size_t count) {
    vec sums[8] = {0};
    size_t passes = 1 + (1 << 20) / count;
    for (size_t pass = 0; pass < passes; pass++)
        for (size_t i = 0; i < count; i += 8)
#pragma GCC unroll 8
            for (int j = 0; j < 8; j++)
                sums[j] += data[i + j];
    for (int j = 1; j < 8; j++)
        sums[0] += sums[j];
    return (double)(passes * count * sizeof *data) + (sums[0][0] < 0);
}

int main(int argc, char **argv) {
    size_t bytes = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    size_t count = (bytes / omp_get_max_threads() / sizeof(vec) / 8 + 1) * 8;
    vec *data = aligned_alloc(64, count * omp_get_max_threads() * sizeof *data);
    if (!data)
        return 1;
    memset(data, 1, count * omp_get_max_threads() * sizeof *data);
    for (int reads = 0; reads < 2; reads++) {
        double best = 0;
        for (int attempt = 0; attempt < TRIES; attempt++) {
            double work = 0, start = omp_get_wtime();
#pragma omp parallel reduction(+ : work)
            work += reads ? stream(data + count * omp_get_thread_num(), count) : multiply();
            double rate = work / (omp_get_wtime() - start) / 1e9;
            best = rate > best ? rate : best;
        }
        printf("%f\n", best);
    }
    free(data);
    return 0;
}
