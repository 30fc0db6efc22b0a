/* The runtime of a small accelerator in the manner of TVM's VTA: a unit that multiplies blocks of
 * 16x16 int8 values, and three buffers of such blocks on its chip. Calls take effect in their
 * order. Loading, multiplying and storing overlap, as long as they are at different blocks. */
#ifndef ACCELERATOR_H
#define ACCELERATOR_H

#include <stdint.h>

enum { ACC_SIDE = 16, ACC_INPUT_BLOCKS = 32, ACC_WEIGHT_BLOCKS = 64, ACC_SUM_BLOCKS = 32 };

enum acc_buffer { ACC_INPUTS, ACC_WEIGHTS, ACC_SUMS };

/* Copies `rows` x `columns` blocks of a matrix whose lines lie `pitch` apart to the buffer's blocks
 * from `first` on, row after row. */
void acc_load(enum acc_buffer buffer, int first, const int8_t *from, long pitch, int rows,
              int columns);

/* With each operand given by its first block: sums[i][j] (+)= the sum over k of inputs[i][k] times
 * the transpose of weights[j][k]. */
void acc_multiply(int sums, int inputs, int weights, int rows, int columns, int depth, int adds);

void acc_store(int first, int32_t *to, long pitch, int rows, int columns);

/* Waits until all calls have taken effect. */
void acc_finish(void);

/* The cycles between the last two calls of acc_finish. */
long acc_cycles(void);

#endif
