/* operands.h for quantised tensors. With sum the exact integer sum of (input - its zero point) *
 * weight,
 *
 *     output = clamp(round((sum + bias) * (input scale * weight scale / output scale))
 *                    + round((residual - its zero point) * (residual scale / output scale)))
 *              + the output's zero point,
 *
 * in single precision, rounding half to even, and saturating. */
#pragma once

typedef int8_t element;

enum { OF_INPUT, OF_OUTPUT, OF_RESIDUAL, OF_WEIGHTS };

typedef struct {
    const int8_t *input;
    const void *packed;
    const int32_t *bias;
    const float *weight_scales;
    const int8_t *residual;
    int8_t *output;
    float *workspace;
    float input_scale, output_scale, residual_scale, low, high;
    int32_t input_zero, output_zero, residual_zero;
} operands;

/* Adding 1.5 * 2^23 rounds a small float to a whole number, which its low bits then hold. */
#define ROUNDER 12582912.0F

/* The nearest whole number from `low` to `high`; of two, the even one. */
INLINE int32_t round_within(float value, float low, float high) {
    union {
        float real;
        int32_t bits;
    } moved, zero = {ROUNDER};
    value = value < low ? low : value;
    value = value > high ? high : value;
    moved.real = value + ROUNDER;
    return moved.bits - zero.bits;
}

#if WITH_ADD
void kernel(const int8_t *input, const void *packed, const int32_t *bias, const float *scales,
            const int32_t *zero_points, const int8_t *residual, int8_t *output, void *workspace) {
#else
void kernel(const int8_t *input, const void *packed, const int32_t *bias, const float *scales,
            const int32_t *zero_points, int8_t *output, void *workspace) {
    const int8_t *residual = NULL;
#endif
    float scale = scales[OF_OUTPUT];
    int32_t zero = zero_points[OF_OUTPUT];
    float low = (float)(INT8_MIN - zero), high = (float)(INT8_MAX - zero);
#if WITH_LOW
    low = (float)round_within((float)CLAMP_LOW / scale, low, high);
#endif
#if WITH_HIGH
    high = (float)round_within((float)CLAMP_HIGH / scale, low, high);
#endif
    run_team(&(operands){input, packed, bias, scales + OF_WEIGHTS, residual, output, workspace,
                         scales[OF_INPUT], scale, scales[OF_RESIDUAL] / scale, low, high,
                         zero_points[OF_INPUT], zero, zero_points[OF_RESIDUAL]});
}
