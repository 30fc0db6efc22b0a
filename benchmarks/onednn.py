"""oneDNN as a contestant, once for each way that it can do a workload."""

import ctypes
import struct
from dataclasses import astuple
from functools import partial
from pathlib import Path

from native import PEERS, address, build_driver
from race import Contestant, Kernel, UnsupportedError
from workload import Tensors, Workload

NAME = "oneDNN"
CONVOLUTION, REORDERED, MATMUL, INNER_PRODUCT = range(4)


def driver() -> Path:
    return build_driver("onednn", "-ldnnl")


def version() -> str:
    return next(PEERS.glob("conda-meta/onednn-*")).name.split("-")[1]


def prepare(method: int, tensors: Tensors, _threads: int) -> Kernel:
    workload, library = tensors.workload, ctypes.CDLL(str(driver()))
    g = workload.geometry
    bias = tensors.bias if "bias" in workload.epilogue else None
    residual = tensors.residual if "add" in workload.epilogue else None
    arrays = [tensors.input, tensors.weights, bias, residual, tensors.output]
    job = struct.pack(
        "20q2d5P",
        *(*astuple(g), g.oh, g.ow, workload.is_nchw, method),
        *workload.bounds,
        *(address(array).value or 0 for array in arrays),
    )
    library.onednn_prepare.restype = ctypes.c_bool
    if not library.onednn_prepare(job):
        raise UnsupportedError
    return Kernel(library.onednn_repeat, lambda: tensors.output)


def contestants(workload: Workload) -> list[Contestant]:
    methods = (CONVOLUTION, REORDERED) if workload.task == "conv2d" else (MATMUL, INNER_PRODUCT)
    return [Contestant(NAME, partial(prepare, method)) for method in methods]
