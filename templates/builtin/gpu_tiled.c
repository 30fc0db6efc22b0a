/* An implicit matrix product through shared memory. If several blocks split the depth, a second
 * kernel adds their sums in a fixed order. */
#pragma autotune task conv2d, dense, batch_matmul
#pragma autotune require !GPU_CPU_LANES

#pragma autotune let SHARES = 1
#include "gpu_implicit.h"

#pragma autotune let ROWS_ADJOIN = NCHW
#pragma autotune let A_RUN = !NCHW && GROUP_CI % 4 == 0 ? 4 : 1
#include "gpu_chunks.h"

#pragma autotune let WORKSPACE_BYTES = SPLITS > 1 ? 4 * SPLITS * SPLIT_FLOATS : 0
#pragma autotune require WORKSPACE_BYTES < 2 ** 31
#pragma autotune launch multiply grid(BLOCKS) block(BLOCK_THREADS) early(EARLY)
#pragma autotune launch finish grid(SPLITS > 1 ? ceil_div(SPLIT_FLOATS / LANES, MOVING_THREADS) : 0) block(MOVING_THREADS) early(EARLY)

#pragma autotune let LAUNCHES = 1 + (SPLITS > 1)
#pragma autotune let OTHER_FLOATS = SPLITS > 1 ? (SPLITS + 1) * SPLIT_FLOATS : 0
#include "gpu_estimate.h"

DEVICE float4 fetch_run(GLOBAL const float *input, corner at, unsigned chunk, unsigned k,
                        int is_wanted) {
#if KH * KW == 1
    unsigned tap = 0, channel = chunk * CHUNK + k;
#elif GROUP_CI % CHUNK == 0
    unsigned tap = chunk / (GROUP_CI / CHUNK), channel = chunk % (GROUP_CI / CHUNK) * CHUNK + k;
#else
    unsigned tap = (chunk * CHUNK + k) / GROUP_CI, channel = (chunk * CHUNK + k) % GROUP_CI;
#endif
    return fetch(input, at.index + (tap_offset(tap) + (int)channel * CHANNEL_STEP), A_RUN,
                 is_wanted && has_tap(at, tap));
}

DEVICE void keep_sum(ending e, job j, int row, int column, vector sum) {
#if SPLITS > 1
    keep_unfinished(e, j, row, column, sum);
#else
    put_sum(e, j.set, row, column, sum);
#endif
}

KERNEL void MULTIPLYING_BOUNDS multiply(OPERANDS) {
    SHARED float room[SHARED_FLOATS];
    const ending e = ENDING;
    multiply_block(input, weights, e, room);
}

KERNEL void __launch_bounds__(MOVING_THREADS) finish(OPERANDS) {
    const int place = (BLOCK_X * MOVING_THREADS + THREAD_X) * LANES;
    await_operands();
    if (place >= SPLIT_FLOATS)
        return;
    vector sum = splat(0);
#pragma unroll
    for (int split = 0; split < SPLITS; split++)
        sum = add(sum, load(workspace + split * SPLIT_FLOATS + place));
    const ending e = ENDING;
    put_sum(e, place / SUM_PITCH / ROWS, place / SUM_PITCH % ROWS, place % SUM_PITCH, sum);
}
