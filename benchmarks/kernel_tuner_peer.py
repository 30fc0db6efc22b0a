"""Kernel Tuner in a process of its own: a job comes on standard input, and JSON goes out."""

import json
import random
import sys
import time
from typing import Any

import kernel_tuner  # type: ignore[import-untyped,import-not-found,unused-ignore]
import numpy as np
from kernel_tuner import searchspace

TIMER = """
#include <time.h>
extern "C" float timed(const float *a, const float *b, float *c) {
    timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    kernel(a, b, c);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return 1e3 * (end.tv_sec - start.tv_sec) + 1e-6 * (end.tv_nsec - start.tv_nsec);
}
"""


def build_space(job: Any) -> Any:
    start = time.perf_counter()
    size = searchspace.Searchspace(job["knobs"], job["constraints"], 2**31).size
    return {"size": size, "seconds": time.perf_counter() - start}


def tune(job: Any) -> Any:
    random.seed(job["seed"])
    np.random.seed(job["seed"])
    side = job["side"]
    a, b = np.random.uniform(-1, 1, (2, side, side)).astype(np.float32)
    start = time.perf_counter()
    results, environment = kernel_tuner.tune_kernel(
        "timed",
        f"#define N {side}\n{job['source']}{TIMER}",
        1,
        [a, b, np.zeros_like(a)],
        job["knobs"],
        restrictions=job["constraints"],
        answer=[None, None, a @ b],
        atol=1e-3,
        lang="C",
        compiler="clang++",
        compiler_options=job["flags"],
        strategy=job["strategy"],
        strategy_options={"max_fevals": job["trials"]},
        quiet=True,
    )
    best = {knob: int(environment["best_config"][knob]) for knob in job["knobs"]}
    return {"config": best, "trials": len(results), "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    answer = tune(asked) if "source" in asked else build_space(asked)
    print("\n" + json.dumps({**answer, "version": kernel_tuner.__version__}))
