/* Stands in for a device: each run takes MICROSECONDS, and next to none of this machine. */
#pragma autotune task dense
#pragma autotune knob A 1..1000 runtime
#pragma autotune knob B 1..1000 runtime
#include <unistd.h>

size_t packed_size(void) {
    return sizeof(float);
}

size_t workspace_size(void) {
    return 0;
}

void pack(const float *weights, void *packed) {
    *(float *)packed = *weights;
}

void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
    usleep(MICROSECONDS + (A + B) % 2);
    *output = *input * *(const float *)packed;
}
