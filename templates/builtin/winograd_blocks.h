/* What Winograd's templates declare alike. The output is cut into patches of PATCH_H x PATCH_W
 * pixels. A block of patches is transformed, multiplied with the transformed filters at each of
 * SIZE_H x SIZE_W points, and transformed back while it is still in the cache. At a point, the
 * product's rows are the patches, its columns the output channels, and its depth the input
 * channels. Before including this, a template declares the floats to leave between points, `let
 * POINT_GAP`, and whether it finishes each point before the next, `let POINT_BY_POINT`. */
#pragma once

#include "planes.h"
#include "winograd_transforms.h"

#pragma autotune require CELL_VALUES < 4
#include "patches.h"

/* Groups that would leave lanes empty are bundled into one, whose filters are zero between them. */
#pragma autotune let BUNDLE_GROUPS = gcd(GROUPS, max(1, VECTOR_LANES / max(GROUP_CI, GROUP_CO)))
#pragma autotune let BUNDLES = GROUPS / BUNDLE_GROUPS
#pragma autotune let BUNDLE_CI = BUNDLE_GROUPS * GROUP_CI
#pragma autotune let BUNDLE_CO = BUNDLE_GROUPS * GROUP_CO
#pragma autotune let BUNDLE_CELLS = ceil_div(BUNDLE_CI, CELL_VALUES)
#pragma autotune let DEPTH = PHASES_H * PHASES_W * BUNDLE_CELLS

#pragma autotune let ROWS = N * PATCHES_H * PATCHES_W
#pragma autotune let COLUMNS = BUNDLE_CO
#pragma autotune let CAN_PAIR = POINT_BY_POINT && BUNDLE_CELLS % 2 == 0
#include "tile.h"

#pragma autotune let ROW_JOBS = ROW_TILES
#pragma autotune let COLUMN_JOBS = BUNDLES * PANELS
#pragma autotune let USUAL_BLOCK_TILES = 2
#include "even_blocks.h"

/* A patch's transformed input is [point][phase][channel], and its products [point][channel of the
 * panel]. In place, the products of all panels overwrite the input of the point before, which is
 * still in the cache. An odd number of cache lines keeps a tile's rows in different cache sets. */
#pragma autotune let DEPTH_FLOATS = round_up(DEPTH - BUNDLE_CELLS, VECTOR_LANES) + round_up(BUNDLE_CELLS, VECTOR_LANES)
#pragma autotune knob IN_PLACE 0..POINT_BY_POINT default 1
#pragma autotune require !IN_PLACE || VECTORS * VECTOR_LANES <= DEPTH_FLOATS + NR
#pragma autotune let POINT_FLOATS = POINT_GAP + max(DEPTH_FLOATS, IN_PLACE * VECTORS * VECTOR_LANES)
#pragma autotune let POINT_PRODUCTS = IN_PLACE ? POINT_FLOATS : NR
#pragma autotune let DATA_FLOATS = (ceil_div((POINTS + IN_PLACE) * POINT_FLOATS, 16) | 1) * 16
#pragma autotune let PRODUCT_FLOATS = IN_PLACE ? DATA_FLOATS : (ceil_div(POINTS * NR, 16) | 1) * 16

/* The phases of a few channels share their vectors, and so their transform. */
#pragma autotune let PHASE_VECTORS = PHASES_H * PHASES_W * ceil_div(BUNDLE_CI, VECTOR_LANES)
#pragma autotune let SHARES_VECTORS = HAS_AVX2 && !INT8 && !NCHW && BUNDLES * DILATION_W == 1 &&   \
    ceil_div(DEPTH, VECTOR_LANES) * (PHASES_H + 4) < 5 * PHASE_VECTORS

/* Whether one half of a transform asks for the cache lines that the next half reads or writes. */
#pragma autotune knob TRANSFORM_LEAD 0..1 runtime default VECTOR_LANES >= 16

/* For NCHW, the rows under one row of patches are turned on their way in, and again on their way
 * out. Patches that interleave must stay in one block. */
#pragma autotune require !NCHW || MR % GAP_W == 0 || MR == ROWS
#pragma autotune let WINDOW_H = (SIZE_H - 1) * STEP_H + (PHASES_H - 1) * DILATION_H + 1
#pragma autotune let WINDOW_W = (SIZE_W - 1) * STEP_W + (PHASES_W - 1) * DILATION_W + 1
#pragma autotune let ROW_SPACING = PHASES_H > 1 ? gcd(STEP_H, DILATION_H) : STEP_H
#pragma autotune let PITCH = NCHW ? (ceil_div(BUNDLE_CI, VECTOR_LANES) | 1) * VECTOR_LANES : CI
#pragma autotune let TURNED_FLOATS = NCHW * round_up(max(min(H, WINDOW_H) * W * PITCH, PATCH_H * OW * NR), 16)
#pragma autotune feature BLOCK_FLOATS = BLOCK_TILES * MR * (DATA_FLOATS + !IN_PLACE * PRODUCT_FLOATS)
#pragma autotune let PART_FLOATS = BLOCK_FLOATS + TURNED_FLOATS
#pragma autotune require BLOCK_FLOATS < 1 << 21 || BLOCK_TILES == 1

#pragma autotune let TRANSFORM_CYCLES = ROWS * ROW_SHARE * POINTS * (1.5 + 2.5 * INT8 + 0.15 * (SIZE_H + SIZE_W) + TURN_CYCLES) * \
    (ceil_div(BUNDLES * COLUMN_SHARE, 1) * \
         (SHARES_VECTORS ? ceil_div(DEPTH, VECTOR_LANES) * (PHASES_H + 4) / 5.0 + 0.5 : PHASE_VECTORS + 0.5 * PHASES_H * PHASES_W) + \
     BUNDLES * COLUMN_SHARE * VECTORS * 0.7)
