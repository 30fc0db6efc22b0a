/* How long a sum may be in an algorithm that multiplies the rounding error by `let GROWTH`, which a
 * template declares before including this. */
#pragma once

/* A sum's error grows with the root of its length. This keeps the result within half the tolerance,
 * which is a share of the largest output: about 4, unless a clamp makes it less. */
#pragma autotune let HEADROOM = min(1, max(CLAMP_HIGH, -CLAMP_LOW) / 4)
#pragma autotune let LONGEST_SUM = pow(HEADROOM * TOLERANCE / 2 / (3.3e-8 * GROWTH), 2) - 20
