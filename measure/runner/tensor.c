#include "measure/runner/tensor.h"

#include "measure/runner/reply.h"

size_t tensor_count(const tensor *t) {
    size_t count = 1;
    for (int axis = 0; axis < AT_RUNNER_RANK && t->extents[axis]; axis++)
        count *= t->extents[axis];
    return count;
}

size_t tensor_element_size(const tensor *t) {
    return at_types[t->element].bytes;
}

double tensor_get(const tensor *t, const void *data, size_t index) {
    return at_element_get(t->element, data, index);
}

void tensor_set(const tensor *t, void *data, size_t index, double value) {
    at_element_set(t->element, data, index, value);
}

/* A counter, put through two rounds of multiplying and folding. */
uint64_t next_random(uint64_t *state) {
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    uint64_t bits = *state += odd;
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 32) * odd;
    return bits ^ bits >> 29;
}

void tensor_fill(const tensor *t, void *data, uint64_t seed) {
    uint64_t state = next_random(&seed);
    int is_whole = at_type_is_whole(t->element);
    double step = (t->high - t->low + is_whole) * 0x1p-32;
    for (size_t i = 0, count = tensor_count(t); i < count; i++) {
        double offset = (double)(uint32_t)(next_random(&state) >> 32) * step;
        tensor_set(t, data, i, t->low + (is_whole ? (double)(uint64_t)offset : offset));
    }
}

void tensor_name_element(const tensor *t, size_t index, char *text, size_t size) {
    size_t stride = tensor_count(t), used = 0;
    for (int axis = 0; axis < AT_RUNNER_RANK && t->extents[axis] && used < size; axis++) {
        stride /= t->extents[axis];
        used += (size_t)snprintf(text + used, size - used, "[%" SIZE "]",
                                 index / stride % t->extents[axis]);
    }
}
