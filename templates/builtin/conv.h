/* What the templates with vectors share whatever their type:
 *
 *   load_input     consecutive elements of the input, as floats that are 0 where padding is
 *   load_terms     what a vector of output channels adds to its sums, and scales them by
 *   apply_terms    sums with that done, as floats
 *   store_output   the rest of the epilogue, for consecutive elements of the output
 *
 * The first and last know nothing of channels, so they serve either layout. */
#pragma once

#include "vector.h"

#include "operands.h"

#if INT8
#include "conv_i8.h"
#else
#include "conv_f32.h"
#endif

/* How many lanes are in use, of the vector that starts at element `first` of `count`. As one of two
 * constants, it needs no call to copy that many bytes. */
INLINE idx lanes_from(idx first, idx count) {
    return count % VECTOR_LANES && first + VECTOR_LANES > count ? count % VECTOR_LANES
                                                                : VECTOR_LANES;
}

/* One tap of the filters of `count` output channels from `co` on; zeros in the other lanes. */
INLINE vec load_tap(const element *weights, idx co, idx count, idx ci, idx ky, idx kx) {
    float taps[VECTOR_LANES] = {0};
    for (idx lane = 0; lane < count; lane++)
        taps[lane] = weight_at(weights, co + lane, ci, ky, kx);
    return vec_load(taps);
}
