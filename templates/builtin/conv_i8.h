/* conv.h for quantised tensors. With sum the exact integer sum of (input - its zero point) *
 * weight,
 *
 *     output = clamp(round((sum + bias) * (input scale * weight scale / output scale))
 *                    + round((residual - its zero point) * (residual scale / output scale)))
 *              + the output's zero point,
 *
 * in single precision, rounding half to even, and saturating. */
#pragma once

typedef int8_t element;
typedef ivec sum_vec;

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

INLINE vec round_small(vec value) {
    ivec whole = (ivec)(vec_at_most(vec_at_least(value, -4e6F), 4e6F) + ROUNDER);
    return vec_from_ivec(whole - (ivec)vec_splat(ROUNDER));
}

INLINE float quantise_bound(float bound, float scale, int32_t zero) {
    vec steps = round_small(vec_splat(bound / scale));
    return vec_at_most(vec_at_least(steps, (float)(INT8_MIN - zero)), (float)(INT8_MAX - zero))[0];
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
    run_team(&(operands){
        input, packed, bias, scales + OF_WEIGHTS, residual, output, workspace, scales[OF_INPUT],
        scale, scales[OF_RESIDUAL] / scale,
        WITH_LOW ? quantise_bound((float)CLAMP_LOW, scale, zero) : (float)(INT8_MIN - zero),
        WITH_HIGH ? quantise_bound((float)CLAMP_HIGH, scale, zero) : (float)(INT8_MAX - zero),
        zero_points[OF_INPUT], zero, zero_points[OF_RESIDUAL]});
}

INLINE vec load_input(const operands *o, idx at, idx count) {
    return vec_from_ivec(ivec_load_bytes(o->input + at, count) - o->input_zero);
}

typedef struct {
    ivec bias;
    vec scale;
} terms;

INLINE terms load_terms(const operands *o, idx channel, idx count) {
    terms t = {
        {0}, o->input_scale * vec_load_first(o->weight_scales + channel, count) / o->output_scale};
#if WITH_BIAS
    t.bias = (ivec)vec_load_first((const float *)(const void *)(o->bias + channel), count);
#endif
    return t;
}

INLINE vec apply_terms(terms t, sum_vec sums) {
    return vec_from_ivec(sums + t.bias) * t.scale;
}

INLINE void store_output(const operands *o, idx at, vec value, idx count) {
#if WITH_ADD
    vec residual = vec_from_ivec(ivec_load_bytes(o->residual + at, count) - o->residual_zero);
    value = round_small(value) + round_small(residual * o->residual_scale);
#endif
    value = vec_at_most(vec_at_least(value, o->low), o->high) + ROUNDER;
    ivec_store_bytes(o->output + at, (ivec)value + o->output_zero, count);
}
