/* Bodies that pull at each other. Prints its time, and how far they have drifted from the centre.
 */
#include <math.h>
#include <stdio.h>
#include <time.h>

enum { BODIES = 1024, STEPS = 8 };

static float x[BODIES], y[BODIES], speed_x[BODIES], speed_y[BODIES];

static void advance(float dt) {
    for (int i = 0; i < BODIES; i++) {
        float pull_x = 0, pull_y = 0;
        for (int j = 0; j < BODIES; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], square = dx * dx + dy * dy + 0.1F;
            float strength = 1 / (square * sqrtf(square));
            pull_x += dx * strength;
            pull_y += dy * strength;
        }
        speed_x[i] += dt * pull_x;
        speed_y[i] += dt * pull_y;
    }
    for (int i = 0; i < BODIES; i++) {
        x[i] += dt * speed_x[i];
        y[i] += dt * speed_y[i];
    }
}

int main(void) {
    for (int i = 0; i < BODIES; i++) {
        x[i] = (float)(i * cos(i) / 100);
        y[i] = (float)(i * sin(i) / 100);
    }
    clock_t start = clock();
    for (int step = 0; step < STEPS; step++)
        advance(0.01F);
    double ms = 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC, drift = 0;
    for (int i = 0; i < BODIES; i++)
        drift += hypot((double)x[i], (double)y[i]) / BODIES;
    printf("took %.3f ms\ndrift %.3f\n", ms, drift);
    return 0;
}
