"""OpenBLAS as a contestant. A dense layer's weights are offered both ways round."""

import ctypes
import os
from functools import partial

from native import address, build_driver
from race import Contestant, Kernel
from workload import Tensors, Workload, aligned

NAME = "OpenBLAS"


def prepare(transposed: bool, tensors: Tensors, _threads: int) -> Kernel:
    for override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they slow it down
        os.environ.pop(override, None)
    g = tensors.workload.geometry
    library = ctypes.CDLL(str(build_driver("openblas", "-lopenblas")))
    weights = tensors.weights if transposed else aligned(tensors.weights.reshape(g.co, g.ci).T)
    arrays = [tensors.input, weights, tensors.output]
    repeat = partial(
        library.openblas_repeat, *map(address, arrays), g.n, g.w, g.co, g.ci, transposed
    )
    return Kernel(repeat, lambda: arrays[-1])


def contestants(workload: Workload) -> list[Contestant]:
    if workload.task == "conv2d" or workload.is_quantised or any(workload.epilogue):
        return []
    ways = (True, False) if workload.task == "dense" else (True,)
    return [Contestant(NAME, partial(prepare, transposed)) for transposed in ways]
