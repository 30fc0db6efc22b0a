/* conv.h for floats. */
#pragma once

typedef vec sum_vec;

INLINE vec load_input(const operands *o, idx at, idx count) {
    return vec_load_first(o->input + at, count);
}

typedef struct {
    vec bias;
} terms;

INLINE terms load_terms(const operands *o, idx channel, idx count) {
#if WITH_BIAS
    return (terms){vec_load_first(o->bias + channel, count)};
#else
    (void)o, (void)channel, (void)count;
    return (terms){vec_splat(-0.0F)}; /* unlike +0, adding this compiles to nothing */
#endif
}

INLINE vec apply_terms(terms t, sum_vec sums) {
    return sums + t.bias;
}

INLINE void store_output(const operands *o, idx at, vec value, idx count) {
#if WITH_ADD
    value += vec_load_first(o->residual + at, count);
#endif
#if WITH_LOW
    value = vec_at_least(value, (float)CLAMP_LOW);
#endif
#if WITH_HIGH
    value = vec_at_most(value, (float)CLAMP_HIGH);
#endif
    vec_store_first(o->output + at, value, count);
}
