"""TVM's MetaSchedule as a contestant: TOPI's NHWC convolution, direct or by Winograd, with default
settings. Its weights are transformed and laid out as it likes, outside the timing."""

import importlib
import logging
import os
import time
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from race import Contestant, Kernel
from workload import Array, Tensors, Workload

NAME = "TVM"
WINOGRAD_TILE = 4  # TOPI's

# When each trial was known, in seconds, and its time in ms.
History = list[tuple[float, float]]


def tvm(part: str = "") -> Any:
    """Imported late, since it reads its number of threads once."""
    return importlib.import_module(f"tvm{part}")


def forms(workload: Workload) -> list[str]:
    return ["direct", "winograd"] if workload.geometry.is_plain_3x3 else ["direct"]


def target(threads: int) -> Any:
    cpu = tvm(".target.codegen").llvm_get_system_cpu()
    return tvm().target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": threads})


def weights_for(form: str, tensors: Tensors) -> Array:
    if form == "direct":
        return np.ascontiguousarray(tensors.weights.transpose(2, 3, 1, 0))
    matrices = tvm(".topi.nn.winograd_util")
    points = matrices._interpolation_points(WINOGRAD_TILE + 1)
    g = matrices._cook_toom_convolution(points, WINOGRAD_TILE, 3)[2]
    return np.ascontiguousarray(np.einsum("ay,oiyx,bx->aboi", g, tensors.weights, g), np.float32)


def function(form: str, tensors: Tensors) -> Any:
    te, nn, g = tvm(".te"), tvm(".topi.nn"), tensors.workload.geometry
    image = te.placeholder(tensors.input.shape, name="image")
    weights = te.placeholder(weights_for(form, tensors).shape, name="weights")
    steps = ((g.stride_h, g.stride_w), (g.top, g.left, g.bottom, g.right), (1, 1), "float32")
    if form == "direct":
        output = nn.conv2d_nhwc(image, weights, *steps)
    else:
        # TOPI no longer takes transformed weights, so they stand in for its step that makes them.
        def compute(*arguments: Any, plain: Any = te.compute, **options: Any) -> Any:
            return weights if options.get("name") == "kernel_pack" else plain(*arguments, **options)

        with patch.object(te, "compute", compute):
            output = nn.conv2d_winograd_nhwc(image, te.placeholder((3, 3, g.ci, g.co)), *steps)
    return te.create_prim_func([image, weights, output]).with_attr("layout_free_buffers", [1])


def tune(workload: Workload, form: str, folder: Path, threads: int, seconds: float) -> History:
    """For a process of its own. The round under way when the time is up is finished."""
    os.environ["TVM_NUM_THREADS"] = str(threads)
    ms, history = tvm(".s_tir.meta_schedule"), History()
    start = time.perf_counter()

    def apply(_self: object, *arguments: Any) -> None:
        now = time.perf_counter() - start
        for result in arguments[-1]:
            runs = [1e3 * float(run) for run in result.run_secs or [np.inf]]
            history.append((now, float(np.mean(runs))))
        if now >= seconds:
            raise RuntimeError("time is up")  # a search has no limit but on trials

    clock = type("Clock", (ms.measure_callback.PyMeasureCallback,), {"apply": apply})
    callbacks = [*ms.MeasureCallback.create("default"), tvm(".ir.utils").derived_object(clock)()]
    logging.getLogger(ms.__name__).setLevel(logging.WARNING)
    try:
        kernel = function(form, Tensors(workload))
        ms.tune_tir(kernel, target(threads), str(folder), 10**6, measure_callbacks=callbacks)
    except RuntimeError:
        if not history or history[-1][0] < seconds:
            raise
    return history


def prepare(form: str, folder: Path, tensors: Tensors, threads: int) -> Kernel:
    os.environ["TVM_NUM_THREADS"] = str(threads)
    ms, runtime = tvm(".s_tir.meta_schedule"), tvm(".runtime")
    database = ms.database.JSONDatabase(work_dir=str(folder))
    whole = ms.tir_integration.compile_tir(database, function(form, tensors), target(threads)).mod
    arrays = [
        runtime.tensor(a) for a in (tensors.input, weights_for(form, tensors), tensors.output)
    ]
    tvm().compile(whole, target(threads))(*arrays)
    output = arrays[-1].numpy()
    # What is timed is what it tuned: the same, but for the step that lays out the weights.
    timed = tvm(".s_tir.transform").RemoveWeightLayoutRewriteBlock(skip_tensor_rewrite=True)(whole)
    shape = [int(size) for size in ms.arg_info.ArgInfo.from_prim_func(timed["main"])[1].shape]
    arrays[1] = runtime.tensor(np.resize(weights_for(form, tensors), shape))
    call = partial(tvm().compile(timed, target(threads)).jit()["main"], *arrays)
    return Kernel(lambda count: [call() for _ in range(count)], lambda: output)


def contestant(form: str, folder: Path) -> Contestant:
    return Contestant(f"{NAME} {form}", partial(prepare, form, folder))
