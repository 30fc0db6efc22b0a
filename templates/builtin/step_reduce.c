/* A network's step that takes [OUTER][COLUMNS][INNER] to [OUTER][INNER]: the largest along the
 * columns, or their sum times FACTOR. A job is one of OUTER. */

static inline float combine(float so_far, float value) {
#if TAKES_MOST
    return value > so_far ? value : so_far;
#else
    return so_far + value;
#endif
}

/* A long sum is formed in runs, which keeps its error small. */
#pragma autotune let RUN = min(COLUMNS, 256)
#pragma autotune let WIDTH = min(INNER, 256)

#if INNER == 1
/* Sums in several lanes let a compiler use vectors. */
#pragma autotune let LANES = COLUMNS < 32 ? 1 : 8

static inline void reduce_run(const float *restrict from, ptrdiff_t length, ptrdiff_t width,
                              float *restrict to) {
    float lanes[LANES];
    ptrdiff_t whole = length / LANES * LANES;
    for (ptrdiff_t lane = 0; lane < LANES; lane++)
        lanes[lane] = TAKES_MOST ? *from : 0;
    for (ptrdiff_t i = 0; i < whole; i += LANES)
        for (ptrdiff_t lane = 0; lane < LANES; lane++)
            lanes[lane] = combine(lanes[lane], from[i + lane]);
    for (ptrdiff_t i = whole; i < length; i++)
        *lanes = combine(*lanes, from[i]);
    for (ptrdiff_t lane = 1; lane < LANES; lane++)
        *lanes = combine(*lanes, lanes[lane]);
    *to = *lanes;
    (void)width;
}
#else
static inline void reduce_run(const float *restrict from, ptrdiff_t length, ptrdiff_t width,
                              float *restrict to) {
    for (ptrdiff_t c = 0; c < width; c++)
        to[c] = from[c];
    for (ptrdiff_t i = 1; i < length; i++)
        for (ptrdiff_t c = 0; c < width; c++)
            to[c] = combine(to[c], from[i * INNER + c]);
}
#endif

static inline void reduce_strip(const float *restrict from, ptrdiff_t width, float *restrict to) {
    float part[WIDTH];
    reduce_run(from, RUN, width, to);
    for (ptrdiff_t done = RUN; done < COLUMNS; done += RUN) {
        reduce_run(from + done * INNER, COLUMNS - done < RUN ? COLUMNS - done : RUN, width, part);
        for (ptrdiff_t c = 0; c < width; c++)
            to[c] = combine(to[c], part[c]);
    }
    for (ptrdiff_t c = 0; c < width; c++)
        to[c] *= (float)FACTOR;
}

static void kernel(const float *input, float *output, ptrdiff_t first, ptrdiff_t end) {
    for (ptrdiff_t job = first; job < end; job++) {
        const float *from = input + job * COLUMNS * INNER;
        ptrdiff_t c = 0;
        for (; c + WIDTH <= INNER; c += WIDTH)
            reduce_strip(from + c, WIDTH, output + job * INNER + c);
#if INNER % WIDTH
        reduce_strip(from + c, INNER % WIDTH, output + job * INNER + c);
#endif
    }
}
