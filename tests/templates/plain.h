/* A dense layer in plain loops, for the templates here to spoil. Its rows are W, its columns CO. */
#include <string.h>

size_t packed_size(void) {
    return sizeof(float) * CO * CI;
}

size_t workspace_size(void) {
    return 64;
}

void pack(const float *weights, void *packed) {
    memcpy(packed, weights, packed_size());
}

static void multiply(const float *input, const float *weights, float *output, long first,
                     long end) {
    for (long i = first; i < end; i++) {
        float sum = 0;
        for (long k = 0; k < CI; k++)
            sum += input[i / CO * CI + k] * weights[i % CO * CI + k];
        output[i] = sum;
    }
}
