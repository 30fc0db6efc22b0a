/* A transposition in tiles. Put your own arguments, knobs and code in its place. */

/* Sizes, with their defaults; --shape ROWS=500 changes one. */
#pragma autotune shape ROWS = 1024, COLUMNS = 1024

/* The arguments, in order: in, out or inout. Inputs get random values. */
#pragma autotune in float from[ROWS][COLUMNS]
#pragma autotune out float to[COLUMNS][ROWS]

/* Knobs are constants in the code. A runtime one needs no new build for each value. */
#pragma autotune knob TILE_ROWS 1..256 times 2
#pragma autotune knob TILE_COLUMNS 1..1024 times 2 runtime default 1024
#pragma autotune require TILE_ROWS * TILE_COLUMNS <= 16384

/* The plain way. Every configuration is checked against it. */
void reference(const float *from, float *to) {
    for (long i = 0; i < ROWS; i++)
        for (long j = 0; j < COLUMNS; j++)
            to[j * ROWS + i] = from[i * COLUMNS + j];
}

/* The way to be tuned. */
void kernel(const float *restrict from, float *restrict to) {
    for (long top = 0; top < ROWS; top += TILE_ROWS)
        for (long left = 0; left < COLUMNS; left += TILE_COLUMNS)
            for (long j = left; j < left + TILE_COLUMNS && j < COLUMNS; j++)
                for (long i = top; i < top + TILE_ROWS && i < ROWS; i++)
                    to[j * ROWS + i] = from[i * COLUMNS + j];
}
