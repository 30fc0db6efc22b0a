/* Calls an emitted 1x1 convolution of 15x15 pixels whose channels differ in size by up to 10^12, as
 * after folding a batch norm. Prints the worst error, as a share of its own channel's size. */
#include "k.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PIXELS = 225, CI = 1024, CO = 512 };

static float input[PIXELS][CI], weights[CO][CI], output[PIXELS][CO];

static float size_of(int channel) {
    return powf(10, (float)(channel % 13 - 6));
}

static float random_value(void) {
    return (float)(2 * drand48() - 1);
}

int main(void) {
    for (int ci = 0; ci < CI; ci++) {
        for (int pixel = 0; pixel < PIXELS; pixel++)
            input[pixel][ci] = random_value() * size_of(ci);
        for (int co = 0; co < CO; co++)
            weights[co][ci] = ci == 5 || co == 7 ? 0 : random_value() / size_of(ci) * size_of(co);
    }
    void *packed = aligned_alloc(64, k_packed_size()),
         *workspace = aligned_alloc(64, k_workspace_size());
    k_pack(&weights[0][0], packed);
    k(&input[0][0], packed, NULL, &output[0][0], workspace);
    double worst = 0;
    for (int n = 0; n < PIXELS * CO; n++) {
        double sum = 0;
        for (int ci = 0; ci < CI; ci++)
            sum += (double)input[n / CO][ci] * weights[n % CO][ci];
        double error = fabs(output[n / CO][n % CO] - sum) / (sqrt(CI) * size_of(n % CO));
        worst = error > worst || isnan(error) ? error : worst;
    }
    free(packed);
    free(workspace);
    printf("%g", worst);
}
