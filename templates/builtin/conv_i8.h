/* conv.h for quantised tensors. */
#pragma once

typedef ivec sum_vec;

INLINE vec round_small(vec value) {
    ivec whole = (ivec)(vec_at_most(vec_at_least(value, -4e6F), 4e6F) + ROUNDER);
    return vec_from_ivec(whole - (ivec)vec_splat(ROUNDER));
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
