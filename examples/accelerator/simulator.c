/* A SIMULATOR of accelerator.h. Its results are exact; its cycles come from the simple model below,
 * and are those of no real chip. */
#include "accelerator.h"

#include <stdio.h>
#include <stdlib.h>

/* A transfer starts slowly, and so does each of its lines. The unit takes a line of a block a
 * cycle. */
enum { TRANSFER_CYCLES = 200, LINE_CYCLES = 2, BYTES_PER_CYCLE = 8, MULTIPLY_CYCLES = 40 };
enum { LOADER, MULTIPLIER, STORER, ENGINES };

typedef struct {
    int32_t values[ACC_SIDE][ACC_SIDE];
    long free_at; /* the cycle in which the last call that uses it ends */
} block;

typedef struct {
    block *first;
    int count;
} stretch;

static block buffers[3][ACC_WEIGHT_BLOCKS];
static long idle_at[ENGINES], now, finished_at, last_cycles;

static stretch take(enum acc_buffer buffer, int first, int count) {
    static const int sizes[] = {ACC_INPUT_BLOCKS, ACC_WEIGHT_BLOCKS, ACC_SUM_BLOCKS};
    if (first < 0 || count < 1 || first + count > sizes[buffer]) {
        (void)fprintf(stderr, "buffer %d has no blocks %d to %d\n", buffer, first,
                      first + count - 1);
        abort();
    }
    return (stretch){&buffers[buffer][first], count};
}

/* A call starts once its engine and all its blocks are free. */
static void occupy(int engine, const stretch *used, int count, long cycles) {
    long start = idle_at[engine] > finished_at ? idle_at[engine] : finished_at;
    for (const stretch *s = used; s < used + count; s++)
        for (int i = 0; i < s->count; i++)
            start = s->first[i].free_at > start ? s->first[i].free_at : start;
    idle_at[engine] = start + cycles;
    for (const stretch *s = used; s < used + count; s++)
        for (int i = 0; i < s->count; i++)
            s->first[i].free_at = idle_at[engine];
    now = idle_at[engine] > now ? idle_at[engine] : now;
}

static long transfer_cycles(long rows, long columns, long element_bytes) {
    return TRANSFER_CYCLES +
           rows * ACC_SIDE * (LINE_CYCLES + columns * ACC_SIDE * element_bytes / BYTES_PER_CYCLE);
}

static int32_t *value_at(stretch s, long columns, long y, long x) {
    return &s.first[y / ACC_SIDE * columns + x / ACC_SIDE].values[y % ACC_SIDE][x % ACC_SIDE];
}

void acc_load(enum acc_buffer buffer, int first, const int8_t *from, long pitch, int rows,
              int columns) {
    stretch to = take(buffer, first, rows * columns);
    for (long y = 0; y < (long)rows * ACC_SIDE; y++)
        for (long x = 0; x < (long)columns * ACC_SIDE; x++)
            *value_at(to, columns, y, x) = (int32_t)from[y * pitch + x];
    occupy(LOADER, &to, 1, transfer_cycles(rows, columns, sizeof *from));
}

static void multiply_block(block *sums, const block *inputs, const block *weights, int adds) {
    for (int y = 0; y < ACC_SIDE; y++)
        for (int x = 0; x < ACC_SIDE; x++) {
            int32_t sum = adds ? sums->values[y][x] : 0;
            for (int k = 0; k < ACC_SIDE; k++)
                sum += inputs->values[y][k] * weights->values[x][k];
            sums->values[y][x] = sum;
        }
}

void acc_multiply(int sums, int inputs, int weights, int rows, int columns, int depth, int adds) {
    const stretch used[] = {take(ACC_SUMS, sums, rows * columns),
                            take(ACC_INPUTS, inputs, rows * depth),
                            take(ACC_WEIGHTS, weights, columns * depth)};
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            for (int k = 0; k < depth; k++)
                multiply_block(&used[0].first[i * columns + j], &used[1].first[i * depth + k],
                               &used[2].first[j * depth + k], adds || k);
    occupy(MULTIPLIER, used, 3, MULTIPLY_CYCLES + (long)rows * columns * depth * ACC_SIDE);
}

void acc_store(int first, int32_t *to, long pitch, int rows, int columns) {
    stretch from = take(ACC_SUMS, first, rows * columns);
    for (long y = 0; y < (long)rows * ACC_SIDE; y++)
        for (long x = 0; x < (long)columns * ACC_SIDE; x++)
            to[y * pitch + x] = *value_at(from, columns, y, x);
    occupy(STORER, &from, 1, transfer_cycles(rows, columns, sizeof *to));
}

void acc_finish(void) {
    last_cycles = now - finished_at;
    finished_at = now;
}

long acc_cycles(void) {
    return last_cycles;
}
