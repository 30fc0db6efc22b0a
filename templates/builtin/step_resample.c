/* A network's step that takes [OUTER][ROWS][COLUMNS][INNER] to
 * [OUTER][NEW_ROWS][NEW_COLUMNS][INNER]. Tables give the places that each new row and column reads,
 * with -1 for none. The result is their weighted sum, or else the largest. A job is a new row. */

typedef ELEMENT element;

static inline void start(element *restrict to, const element *restrict from, float weight) {
    for (ptrdiff_t c = 0; c < INNER; c++)
#if TAKES_MOST
        to[c] = from[c];
    (void)weight;
#else
        to[c] = weight * from[c];
#endif
}

static inline void combine(element *restrict to, const element *restrict from, float weight) {
    for (ptrdiff_t c = 0; c < INNER; c++)
#if TAKES_MOST
        to[c] = from[c] > to[c] ? from[c] : to[c];
    (void)weight;
#else
        to[c] += weight * from[c];
#endif
}

static void kernel(const element *input, const element *fill, const int32_t *rows,
                   const int32_t *columns, const float *row_weights, const float *column_weights,
                   element *output, ptrdiff_t first, ptrdiff_t end) {
    for (ptrdiff_t job = first; job < end; job++)
        for (ptrdiff_t x = 0; x < NEW_COLUMNS; x++) {
            const element *plane = input + job / NEW_ROWS * ROWS * COLUMNS * INNER;
            element *to = output + (job * NEW_COLUMNS + x) * INNER;
            int has_started = 0;
            for (ptrdiff_t i = job % NEW_ROWS * ROW_TAPS, down = 0; down < ROW_TAPS; down++, i++)
                for (ptrdiff_t j = x * COLUMN_TAPS; j < (x + 1) * COLUMN_TAPS; j++) {
                    if (rows[i] < 0 || columns[j] < 0)
                        continue;
                    const element *from =
                        plane + ((ptrdiff_t)rows[i] * COLUMNS + columns[j]) * INNER;
                    float weight = TAKES_MOST ? 1 : row_weights[i] * column_weights[j];
                    if (has_started++)
                        combine(to, from, weight);
                    else
                        start(to, from, weight);
                }
            for (ptrdiff_t c = 0; !has_started && c < INNER; c++)
                to[c] = *fill;
        }
}
