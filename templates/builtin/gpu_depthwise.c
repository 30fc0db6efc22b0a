/* A convolution with one input channel to a group. A thread takes a vector of channels for several
 * pixels of a row, which share its loads. Neighbouring threads read neighbours in memory. */
#pragma autotune task conv2d
#pragma autotune require CI == GROUPS && GROUPS > 1

#pragma autotune let COLUMNS = CO
#include "gpu_operands.h"

#pragma autotune require LANES == 1 || (CI == CO && !NCHW && (WHOLE_VECTORS || GPU_CPU_LANES))
#pragma autotune knob PIXELS 1..8, 14 default 4
#pragma autotune require PIXELS <= OW
#pragma autotune knob BLOCK_THREADS 1..min(GPU_THREADS, 512) times 2 default 128
#pragma autotune require BLOCK_THREADS >= (GPU_CPU_LANES ? 1 : min(32, GPU_THREADS / 2))

#pragma autotune let VECTORS = ceil_div(CO, LANES)
#pragma autotune let STRETCHES = ceil_div(OW, PIXELS)
#pragma autotune let JOBS = N * OH * STRETCHES * VECTORS
#pragma autotune require JOBS < 2 ** 31 - 1024
#pragma autotune let BLOCKS = ceil_div(JOBS, BLOCK_THREADS)
#pragma autotune let PACKED_BYTES = 4 * KH * KW * VECTORS * LANES
#pragma autotune let WORKSPACE_BYTES = 0
#pragma autotune launch pack grid(KH * KW * VECTORS) block(1)
#pragma autotune launch convolve grid(BLOCKS) block(BLOCK_THREADS) early(EARLY)

#pragma autotune let UNROLLS = KW <= 11
#pragma autotune feature LOADS = KH * (KW + (UNROLLS ? min(PIXELS * KW, (PIXELS - 1) * STRIDE_W + (KW - 1) * DILATION_W + 1) : PIXELS * KW))
#if GPU_CPU_LANES
#pragma autotune estimate ceil_div(BLOCKS, GPU_UNITS) * (60 + BLOCK_THREADS * (20 + 2 * PIXELS + LOADS + KH * KW * PIXELS / 2))
#else
#pragma autotune let REGISTERS = 24 + LANES * (PIXELS + min(LOADS / KH, 24))
#pragma autotune let ISSUES = 60 + LOADS * (3 + 4 * LANES * (NCHW ? PIXELS : 1)) + KH * KW * PIXELS * LANES
#pragma autotune let WAITS = 1 + KH
#pragma autotune let SHARED_BYTES = 0
#pragma autotune let FLOATS_MOVED = BLOCK_THREADS * LANES * (PIXELS + LOADS / 2)
#pragma autotune let LAUNCHES = 1
#pragma autotune let OTHER_FLOATS = 0
#include "gpu_estimate.h"
#endif

/* [tap][channel] */
KERNEL void __launch_bounds__(1) pack(READ(weights), WRITTEN(packed)) {
    int tap = BLOCK_X / VECTORS, channel = BLOCK_X % VECTORS * LANES;
    store(packed + BLOCK_X * LANES,
          gather(weights + channel * (KH * KW) + tap, KH * KW, CO - channel, 0));
}

/* It always loads, so that the compiler can share the load between taps. */
DEVICE vector input_at(GLOBAL const float *row, int x, int count) {
    int is_there = (unsigned)x < W;
    vector values = gather(row + (is_there ? x : 0) * PIXEL_STEP, 1, WHOLE_VECTORS ? LANES : count,
                           WHOLE_VECTORS);
    return is_there ? values : splat(0);
}

KERNEL void __launch_bounds__(BLOCK_THREADS) convolve(OPERANDS) {
    const int job = BLOCK_X * BLOCK_THREADS + THREAD_X;
    await_operands();
    if (job >= JOBS)
        return;
    const int stretch = NCHW ? job % (OH * STRETCHES) : job / VECTORS % (OH * STRETCHES);
    const int channel = (NCHW ? job / (OH * STRETCHES) : job) % VECTORS * LANES;
    const int image = job / (OH * STRETCHES * VECTORS), y = stretch / STRETCHES,
              x = stretch % STRETCHES * PIXELS;
    GLOBAL const float *plane = input + image * (H * W * CI) + channel / (CO / CI) * CHANNEL_STEP;
    vector sums[PIXELS];
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        sums[i] = splat(0);
    for (int ky = 0; ky < KH; ky++) {
        int row = y * STRIDE_H + ky * DILATION_H - PAD_TOP;
        if (!is_inside(row, 0))
            continue;
#if UNROLLS
#pragma unroll
#endif
        for (int kx = 0; kx < KW; kx++) {
            vector weight = load(weights + (ky * KW + kx) * (VECTORS * LANES) + channel);
#pragma unroll
            for (int i = 0; i < PIXELS; i++)
                sums[i] = multiply_add(
                    input_at(plane + row * (W * PIXEL_STEP),
                             x * STRIDE_W + (i * STRIDE_W + kx * DILATION_W - PAD_LEFT),
                             CO - channel),
                    weight, sums[i]);
        }
    }
    const ending e = ENDING;
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        if (OW % PIXELS == 0 || x + i < OW)
            put(e, (image * OH + y) * OW + x + i, channel, WHOLE_VECTORS ? LANES : CO - channel,
                sums[i]);
}
