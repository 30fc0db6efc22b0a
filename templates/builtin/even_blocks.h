/* pixel_team.h for tile.h's tiles, which each part takes in blocks of about equal size. Before
 * including this, a template declares `let USUAL_BLOCK_TILES`. It defines `run_block`. */
#pragma once

#include "pixel_team.h"

#pragma autotune knob BLOCK_TILES 1..8, 10..16 step 2, 20..32 step 4, 48, 64 runtime default USUAL_BLOCK_TILES
#pragma autotune require BLOCK_TILES <= ceil_div(ROW_TILES, ROW_PARTS)
#pragma autotune let BLOCKS = ceil_div(ROW_TILES * ROW_SHARE, BLOCK_TILES)

static void run_block(const void *shared, span tiles, span jobs, idx part, int is_last);

NOINLINE void run_part(const void *shared, span tiles, span jobs, idx part) {
    idx count = tiles.end - tiles.first, blocks = (count + BLOCK_TILES - 1) / BLOCK_TILES;
    for (idx block = 0; block < blocks; block++) {
        span s = share(count, blocks, block);
        run_block(shared, (span){tiles.first + s.first, tiles.first + s.end}, jobs, part,
                  block + 1 == blocks);
    }
}
