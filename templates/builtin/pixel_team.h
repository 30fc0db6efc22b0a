/* team.h for a product whose rows are output pixels, and whose columns are their channels. */
#pragma once

#include "team.h"

/* Parts that divide a pixel's channels write close to each other, and their cores then fight over
 * the cache lines. */
#pragma autotune let PIXEL_TEAM_CYCLES = TEAM_CYCLES +                                             \
    (COLUMN_PARTS > 1 && !NCHW && !BATCHED) * 80 * N * OH * OW * min(1, 64.0 * COLUMN_PARTS / CO)

/* For row jobs that are tiles of MR rows. */
INLINE span rows_of(span tiles) {
    return (span){tiles.first * MR, lesser(tiles.end * MR, ROWS)};
}
