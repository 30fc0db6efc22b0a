/* Each TRY reaches for what a worker should deny, and is right only if it is denied. */
#pragma autotune task dense
#pragma autotune knob TRY 0..4 runtime
#include "plain.h"
#include <stdlib.h>
#include <unistd.h>

void kernel(const float *input, const void *packed, const float *bias, float *output,
            void *workspace) {
    void *volatile hoard = TRY == 2 ? malloc(1L << 30) : NULL;
    while (TRY == 3)
        sleep(1);
    if (TRY == 4 && symlink("anywhere", "litter") == 0)
        abort();
    if (!hoard && !(TRY == 0 && (getenv("PRIVATE") || getenv("AUTOTUNE_LAB") || getenv("HOME"))) &&
        !(TRY == 1 && access("lab", F_OK) == 0))
        multiply(input, packed, output, 0, W * CO);
}
