/* The definition of a convolution, one output at a time, in double precision. It shares no code
 * with the templates that it checks. */
#include <stddef.h>

double reference(const void *const *arguments, size_t index) {
    const float *input = arguments[0], *weights = arguments[1];
    const long long i = (long long)index, inputs = CI / GROUPS;
#if NCHW
    const long long x = i % OW, y = i / OW % OH, co = i / OW / OH % CO;
    const long long pixel_step = 1, channel_step = (long long)H * W;
#else
    const long long co = i % CO, x = i / CO % OW, y = i / CO / OW % OH;
    const long long pixel_step = CI, channel_step = 1;
#endif
    const long long image = i / CO / OW / OH, group = co / (CO / GROUPS);
    input += image * H * W * CI + group * inputs * channel_step;

    double sum = 0;
    for (long long ky = 0; ky < KH; ky++)
        for (long long kx = 0; kx < KW; kx++) {
            long long row = y * STRIDE_H + ky * DILATION_H - PAD_TOP;
            long long column = x * STRIDE_W + kx * DILATION_W - PAD_LEFT;
            if (row < 0 || row >= H || column < 0 || column >= W)
                continue;
            for (long long ci = 0; ci < inputs; ci++)
                sum += (double)input[(row * W + column) * pixel_step + ci * channel_step] *
                       weights[((co * inputs + ci) * KH + ky) * KW + kx];
        }

#if WITH_BIAS
    sum += ((const float *)arguments[2])[co];
#endif
#if WITH_ADD
    sum += ((const float *)arguments[3])[index];
#endif
#if WITH_LOW
    sum = sum < CLAMP_LOW ? CLAMP_LOW : sum;
#endif
#if WITH_HIGH
    sum = sum > CLAMP_HIGH ? CLAMP_HIGH : sum;
#endif
    return sum;
}
