#!/bin/sh
# Finds a compiler's flags for orbits.c. Each knob's first value is its default, and an empty value
# leaves a flag out. The check keeps out flags that change the answer. Further options go to autotune.
cd "$(dirname "$0")" || exit
exec autotune --name orbits \
    --knob 'LEVEL=-O3,-O2,-Os' \
    --knob 'MATH=,-fno-math-errno,-ffast-math' \
    --knob 'UNROLL=,-funroll-loops,-fno-unroll-loops' \
    --knob 'CONTRACT=,-ffp-contract=fast,-ffp-contract=off' \
    --build 'clang {LEVEL} -march=native {MATH} {UNROLL} {CONTRACT} orbits.c -o orbits -lm' \
    --run ./orbits --metric 'took (\S+) ms' --unit ms --check 'grep -qx "drift 5.008"' "$@"
