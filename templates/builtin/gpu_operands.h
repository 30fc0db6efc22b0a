/* What a built-in task's kernels on a GPU take, and their epilogue. Before including this, a
 * template declares `let COLUMNS`, the run of output channels that its vectors divide. */
#pragma once

#pragma autotune require !INT8
#pragma autotune knob LANES 1..max(4, GPU_CPU_LANES) times 2 default max(4, GPU_CPU_LANES)
#pragma autotune require LANES < 2 * COLUMNS

#include "gpu_vector.h"

#pragma autotune let GROUP_CI = CI / GROUPS
#pragma autotune let PIXEL_STEP = NCHW ? 1 : CI
#pragma autotune let CHANNEL_STEP = NCHW ? H * W : 1
#pragma autotune let OUTPUT_STEP = NCHW ? OH * OW : 1
#pragma autotune let WHOLE_VECTORS = COLUMNS % LANES == 0
#pragma autotune let PADS = PAD_TOP + PAD_LEFT + PAD_BOTTOM + PAD_RIGHT > 0

typedef struct {
    GLOBAL const float *bias, *residual;
    GLOBAL float *output, *workspace;
} ending;

#if IS_CUDA
#define ENDLESS __int_as_float(0x7F800000)
#else
#define ENDLESS INFINITY
#endif

/* From sm_90 on, a kernel can be set up while the one ahead of it runs, and then wait for it. With
 * 2, it lets the next one do so from its own start, and not only as its blocks end. */
#pragma autotune knob EARLY 0..(GPU_ARCH >= 90 ? 2 : 0) default GPU_ARCH >= 90

#if EARLY
/* The compiler may move a load through a restricted pointer ahead of the wait. */
#define READ(name) const float *name
#define WRITTEN(name) float *name
#else
#define READ(name) GLOBAL const float *__restrict__ name
#define WRITTEN(name) GLOBAL float *__restrict__ name
#endif

DEVICE void await_operands(void) {
#if EARLY && __CUDA_ARCH__ >= 900
    if (EARLY == 2)
        asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Of batch_matmul, `input` is a, and `weights` is b as it was given. */
#if BATCHED
#define OPERANDS READ(input), READ(weights), WRITTEN(output), WRITTEN(workspace)
#define ENDING {0, 0, output, workspace}
#elif WITH_ADD
#define OPERANDS                                                                                   \
    READ(input), READ(weights), READ(bias), READ(residual), WRITTEN(output), WRITTEN(workspace)
#define ENDING {bias, residual, output, workspace}
#else
#define OPERANDS READ(input), READ(weights), READ(bias), WRITTEN(output), WRITTEN(workspace)
#define ENDING {bias, 0, output, workspace}
#endif

DEVICE int is_inside(int y, int x) {
    return !PADS || ((unsigned)y < H && (unsigned)x < W);
}

/* `pixel` counts over all images. The sum is of `count` channels, from `channel` on. */
DEVICE void put(ending e, int pixel, int channel, int count, vector sum) {
#if NCHW
    int index = (pixel / (OH * OW) * CO + channel) * (OH * OW) + pixel % (OH * OW);
#else
    int index = pixel * CO + channel;
#endif
#if WITH_BIAS
    sum = add(sum, gather(e.bias + channel, 1, count, WHOLE_VECTORS));
#endif
#if WITH_ADD
    sum = add(sum, gather(e.residual + index, OUTPUT_STEP, count, WHOLE_VECTORS));
#endif
#if WITH_LOW || WITH_HIGH
    sum = within(sum, WITH_LOW ? (float)CLAMP_LOW : -ENDLESS,
                 WITH_HIGH ? (float)CLAMP_HIGH : ENDLESS);
#endif
    scatter(e.output + index, OUTPUT_STEP, count, WHOLE_VECTORS, sum);
}
