/* operands.h for floats. */
#pragma once

typedef float element;

typedef struct {
    const float *input, *packed, *bias, *residual;
    float *output, *workspace;
} operands;

#if BATCHED
void kernel(const float *a, const float *b, float *output, void *workspace) {
    run_team(&(operands){a, b, NULL, NULL, output, workspace});
}
#elif WITH_ADD
void kernel(const float *input, const void *packed, const float *bias, const float *residual,
            float *output, void *workspace) {
    run_team(&(operands){input, packed, bias, residual, output, workspace});
}
#else
void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
    run_team(&(operands){input, packed, bias, NULL, output, workspace});
}
#endif
