/* A batch of matrix products. The second operand has the depth along its rows, so each panel of it
 * is transposed into the workspace, and then serves all the rows of the first. In the names of a
 * convolution, there are N products of W rows, CO columns and depth CI. */
#pragma autotune task batch_matmul

#pragma autotune let ROWS = W
#pragma autotune let COLUMNS = CO
#pragma autotune let CAN_PAIR = 0
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = N * PANELS
#include "team.h"

/* Blocks of the depth, in vectors, and of the rows. A panel is transposed again for each of these.
 */
#pragma autotune knob BLOCK_VECTORS split(ceil_div(CI, VECTOR_LANES)) runtime default 512 / VECTOR_LANES
#pragma autotune let BLOCK_DEPTH = BLOCK_VECTORS * VECTOR_LANES
#pragma autotune knob BLOCK_ROWS split(ROWS) runtime default ROWS
#pragma autotune require BLOCK_ROWS >= MR
#pragma autotune let BLOCK_TILES = ceil_div(BLOCK_ROWS, MR)
#pragma autotune feature PART_FLOATS = round_up(BLOCK_DEPTH * NR, 16)

#pragma autotune estimate TEAM_CYCLES + N * COLUMN_SHARE * (PART_FLOATS > 40000 ? 1.1 : 1) *       \
    (ROW_SHARE * (CI * STEP_CYCLES + ceil_div(CI, BLOCK_DEPTH) * (ROW_TILES * PANELS * 12 + ROWS * VECTORS)) + \
     ceil_div(ROW_TILES * ROW_SHARE, BLOCK_TILES) * VECTORS * round_up(CI, VECTOR_LANES) * 3)

#pragma autotune let PACKED_BYTES = 0
#include "buffers.h"

/* `depth` elements of up to NR rows of `from` become [depth][the panel's columns]. */
NOINLINE void transpose_panel(const float *from, idx panel, idx depth, float *to) {
    idx width = (idx)panel_vectors(panel) * VECTOR_LANES;
    for (idx column = 0; column < width; column += VECTOR_LANES)
        for (idx k = 0; k < depth; k += VECTOR_LANES) {
            vec square[VECTOR_LANES];
            idx columns = lanes_from(panel * NR + column, CO);
            idx lanes = CI % VECTOR_LANES ? lesser(VECTOR_LANES, depth - k) : VECTOR_LANES;
            UNROLL
            for (idx i = 0; i < VECTOR_LANES; i++)
                square[i] = i < columns ? vec_load_first(from + (column + i) * CI + k, lanes)
                                        : vec_splat(0);
            vec_transpose(square);
            UNROLL
            for (idx i = 0; i < VECTOR_LANES; i++)
                vec_store(to + (k + i) * width + column, square[i]);
        }
}

INLINE void multiply_tile(int rows, int vectors, const float *a, const float *b, float *output,
                          idx panel, idx from, idx depth, idx ahead) {
    const float *lines[MR];
    tile t;
    tile_clear(&t, rows, vectors);
    UNROLL
    for (int i = 0; i < rows; i++)
        lines[i] = a + (idx)i * CI;
    tile_accumulate(&t, rows, vectors, lines, from, b, depth, ahead, PREFETCH_BYTES);
    UNROLL
    for (int j = 0; j < vectors; j++)
        tile_carry(&t, rows, j, output + (idx)j * VECTOR_LANES, CO, vector_lanes(panel, vectors, j),
                   from > 0, 1);
}

/* Meanwhile the tiles prefetch the rows of the second operand that the next panel is made from. */
NOINLINE void run_panel(const operands *o, span tiles, idx job, idx from, float *transposed) {
    idx batch = job / PANELS, panel = job % PANELS, depth = lesser(BLOCK_DEPTH, CI - from);
    const float *b = o->packed + (batch * CO + panel * NR) * CI;
    idx next = (idx)((uintptr_t)b - (uintptr_t)transposed) + 4 * lesser(NR, CO - panel * NR) * CI;
    transpose_panel(b + from, panel, depth, transposed);
    for (idx row_tile = tiles.first; row_tile < tiles.end; row_tile++) {
        idx row = batch * ROWS + row_tile * MR;
        idx ahead = next + 4 * from * NR +
                    lesser((row_tile - tiles.first) * PREFETCH_BYTES, 4 * NR) * depth;
        WITH_TILE_SIZE(multiply_tile, row_tile + 1 == ROW_TILES, panel + 1 == PANELS,
                       o->input + row * CI, transposed, o->output + row * CO + panel * NR, panel,
                       from, depth,
                       ahead_within(o->packed, (idx)4 * N * CO * CI, transposed, ahead,
                                    depth * PREFETCH_BYTES));
    }
}

NOINLINE void run_part(const void *shared, span tiles, span jobs, idx part) {
    const operands *o = shared;
    for (idx first = tiles.first; first < tiles.end; first += BLOCK_TILES)
        for (idx job = jobs.first; job < jobs.end; job++)
            for (idx from = 0; from < CI; from += BLOCK_DEPTH)
                run_panel(o, (span){first, lesser(first + BLOCK_TILES, tiles.end)}, job, from,
                          o->workspace + part_offset(part));
}
