/* Thin products as dot products, with the vectors along the depth. Both operands are read as they
 * lie, and no lane is idle however few rows or columns there are. One line of the thin operand
 * meets a vector's worth of lines of the other. In the names of a convolution, there are N
 * products of W rows, CO columns and depth CI. */
#pragma autotune task dense, batch_matmul
#pragma autotune require !INT8 && min(W, CO) < VECTOR_LANES

#include "conv.h"

#pragma autotune knob ACROSS columns, rows
#pragma autotune let MANY = ACROSS == columns ? CO : W
#pragma autotune let FEW = ACROSS == columns ? W : CO
#pragma autotune require FEW < VECTOR_LANES
#pragma autotune let LINES = min(MANY, VECTOR_LANES)

/* So many of those lines are read side by side. */
#pragma autotune knob STREAMS 1..VECTOR_LANES times 2 default 8
#pragma autotune require STREAMS < 2 * LINES

#pragma autotune let ROW_JOBS = N
#pragma autotune let COLUMN_JOBS = ceil_div(MANY, LINES)
#include "team.h"
#pragma autotune let PART_FLOATS = 0

#pragma autotune estimate TEAM_CYCLES + N * ROW_SHARE * COLUMN_JOBS * COLUMN_SHARE * FEW *         \
    (ceil_div(CI, VECTOR_LANES) * LINES * max(0.6 + 0.6 / STREAMS, 4.0 / STREAMS) +                \
     VECTOR_LANES * (ACROSS == rows && CO > 1 ? 4 : 2) + 15) + (BATCHED ? 0 : N * CO * CI / 16)

#if !BATCHED
size_t packed_size(void) {
    return sizeof(float) * CO * CI;
}

void pack(const float *weights, void *packed) {
    copy_floats(packed, weights, (idx)CO * CI);
}
#endif

INLINE void add_products(vec sums[], int count, const float *one, const float *many, idx lanes) {
    vec shared = vec_load_first(one, lanes);
    UNROLL
    for (int i = 0; i < count; i++)
        sums[i] += shared * vec_load_first(many + (idx)i * CI, lanes);
}

/* Lane i is the product of `one` with line i of `many`. */
INLINE vec multiply_lines(const float *one, const float *many, int lines) {
    vec sums[VECTOR_LANES];
    UNROLL
    for (int i = 0; i < VECTOR_LANES; i++)
        sums[i] = vec_splat(0);
    UNROLL
    for (int first = 0; first < lines; first += STREAMS) {
        int count = (int)lesser(STREAMS, lines - first);
        idx k = 0;
        NO_UNROLL
        for (; k + VECTOR_LANES <= CI; k += VECTOR_LANES)
            add_products(sums + first, count, one + k, many + (idx)first * CI + k, VECTOR_LANES);
        if (CI % VECTOR_LANES)
            add_products(sums + first, count, one + k, many + (idx)first * CI + k,
                         CI % VECTOR_LANES);
    }
    return vec_totals(sums);
}

INLINE void run_lines(const operands *o, idx batch, idx line, idx first, int lines) {
    const float *a = o->input + batch * W * CI, *b = o->packed + batch * CO * CI;
#if ACROSS == columns
    vec sums = multiply_lines(a + line * CI, b + first * CI, lines);
    store_output(o, (batch * W + line) * CO + first, apply_terms(load_terms(o, first, lines), sums),
                 lines);
#else
    vec sums =
        multiply_lines(b + line * CI, a + first * CI, lines) + load_terms(o, line, 1).bias[0];
    if (CO == 1)
        store_output(o, batch * W + first, sums, lines);
    for (idx i = 0; CO > 1 && i < lines; i++)
        store_output(o, (batch * W + first + i) * CO + line, vec_splat(sums[i]), 1);
#endif
}

NOINLINE void run_part(const void *shared, span batches, span jobs, idx part) {
    const operands o = *(const operands *)shared;
    (void)part;
    for (idx batch = batches.first; batch < batches.end; batch++)
        for (idx job = jobs.first; job < jobs.end; job++)
            for (idx line = 0; line < FEW; line++)
                if (MANY % LINES && job + 1 == COLUMN_JOBS)
                    run_lines(&o, batch, line, job * LINES, MANY % LINES);
                else
                    run_lines(&o, batch, line, job * LINES, LINES);
}
