/* A transposition through shared memory. Put your own arguments, knobs and code in its place. */

/* Sizes, with their defaults; --shape ROWS=500 changes one. */
#pragma autotune shape ROWS = 1024, COLUMNS = 1024

/* The arguments, in order: in, out or inout. Inputs get random values. */
#pragma autotune in float from[ROWS][COLUMNS]
#pragma autotune out float to[COLUMNS][ROWS]

/* Knobs are constants in the code. */
#pragma autotune knob TILE 8..64 times 2 default 32
#pragma autotune knob DOWN 1..32 times 2 default 8
#pragma autotune require DOWN <= TILE

/* The grid counts work-groups. */
#pragma autotune launch transpose grid(ceil_div(COLUMNS, TILE), ceil_div(ROWS, TILE)) block(TILE, DOWN)

/* The plain way, in C on the host. Every configuration is checked against it. */
void reference(const float *from, float *to) {
    for (long i = 0; i < ROWS; i++)
        for (long j = 0; j < COLUMNS; j++)
            to[j * ROWS + i] = from[i * COLUMNS + j];
}

__kernel void transpose(__global const float *from, __global float *to) {
    __local float tile[TILE][TILE + 1];
    int x = get_local_id(0), top = get_group_id(1) * TILE, left = get_group_id(0) * TILE;
    for (int y = get_local_id(1); y < TILE; y += DOWN)
        if (top + y < ROWS && left + x < COLUMNS)
            tile[y][x] = from[(top + y) * COLUMNS + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < TILE; y += DOWN)
        if (left + y < COLUMNS && top + x < ROWS)
            to[(left + y) * ROWS + top + x] = tile[x][y];
}
