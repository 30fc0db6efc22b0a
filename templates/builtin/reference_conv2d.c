/* The definition of a convolution, one output at a time, in double precision or exactly. It shares
 * no code with the templates that it checks. */
#include <stddef.h>

#if INT8
#include <stdint.h>

/* From the C library, whose headers a compiler for a board may not find. */
float rintf(float value);
double fmin(double a, double b), fmax(double a, double b);

typedef int8_t element;
typedef int32_t total;

/* ONNX's QLinearConv, then the rest of the epilogue in the output's steps. */
static double finish(const void *const *arguments, size_t index, long long co, double sum) {
    const float *scales = arguments[3];
    const int32_t *zero_points = arguments[4];
    (void)index;
#if WITH_BIAS
    sum += ((const int32_t *)arguments[2])[co];
#endif
    double steps = rintf((float)sum * (scales[0] * scales[3 + co] / scales[1]));
#if WITH_ADD
    steps += rintf((float)(((const element *)arguments[5])[index] - zero_points[2]) *
                   (scales[2] / scales[1]));
#endif
    steps = fmin(fmax(steps, rintf((float)CLAMP_LOW / scales[1])),
                 rintf((float)CLAMP_HIGH / scales[1]));
    return fmin(fmax(steps + zero_points[1], -128), 127);
}
#else
typedef float element;
typedef double total;

static double finish(const void *const *arguments, size_t index, long long co, double sum) {
    (void)arguments, (void)index, (void)co;
#if WITH_BIAS
    sum += ((const float *)arguments[2])[co];
#endif
#if WITH_ADD
    sum += ((const float *)arguments[3])[index];
#endif
    return sum < CLAMP_LOW ? CLAMP_LOW : sum > CLAMP_HIGH ? CLAMP_HIGH : sum;
}
#endif

double reference(const void *const *arguments, size_t index) {
    const element *input = arguments[0], *weights = arguments[1];
#if INT8
    const total zero = *(const int32_t *)arguments[4];
#else
    const total zero = 0;
#endif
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
    weights += BATCHED ? image * CO * CI : 0;

    total sums[4] = {0}; /* one would wait for each addition */
    for (long long ky = 0; ky < KH; ky++)
        for (long long kx = 0; kx < KW; kx++) {
            long long row = y * STRIDE_H + ky * DILATION_H - PAD_TOP;
            long long column = x * STRIDE_W + kx * DILATION_W - PAD_LEFT;
            if (row < 0 || row >= H || column < 0 || column >= W)
                continue;
            for (long long first = 0; first < inputs; first += 4)
                for (long long part = 0; part < 4; part++) {
                    long long ci = first + part;
                    if (ci < inputs)
                        sums[part] +=
                            (input[(row * W + column) * pixel_step + ci * channel_step] - zero) *
                            weights[((co * inputs + ci) * KH + ky) * KW + kx];
                }
        }

    return finish(arguments, index, co, sums[0] + sums[1] + sums[2] + sums[3]);
}
