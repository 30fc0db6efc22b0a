"""oneDNN as a contestant, once for each way that it can do a workload."""

import ctypes
import struct
from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np

from native import PEERS, address, build_driver
from race import Contestant, Kernel, UnsupportedError
from workload import Tensors, Workload, aligned

NAME = "oneDNN"
CONVOLUTION, REORDERED, MATMUL, INNER_PRODUCT = range(4)
F32, S8, U8 = range(3)


def driver() -> Path:
    return build_driver("onednn", "-ldnnl")


def version() -> str:
    return next(PEERS.glob("conda-meta/onednn-*")).name.split("-")[1]


def prepare(method: int, unsigned: bool, tensors: Tensors, _threads: int) -> Kernel:
    workload, library = tensors.workload, ctypes.CDLL(str(driver()))
    g, scales, zeros = workload.geometry, tensors.scales, tensors.zero_points
    source, bias, residual = tensors.input, tensors.bias, tensors.residual
    if workload.is_quantised:  # oneDNN adds these after scaling
        bias = aligned((bias * scales[0] * scales[3:]).astype(np.float32))
        residual = aligned(((residual - zeros[2]) * scales[2]).astype(np.float32))
    if unsigned:
        source, zeros = (
            aligned(source.view(np.uint8) ^ 128),
            zeros + np.array([128, 0, 0], np.int32),
        )
    arrays = [source, tensors.weights, bias if "bias" in workload.epilogue else None]
    arrays += [residual if "add" in workload.epilogue else None, scales, zeros, tensors.output]
    input_type = U8 if unsigned else S8 if workload.is_quantised else F32
    job = struct.pack(
        "22q2d7P",
        *(
            *astuple(g),
            g.oh,
            g.ow,
            workload.is_nchw,
            workload.task == "batch_matmul",
            method,
            input_type,
        ),
        *workload.bounds,
        *(address(array).value or 0 for array in arrays),
    )
    library.onednn_prepare.restype = ctypes.c_bool
    if not library.onednn_prepare(job):
        raise UnsupportedError
    return Kernel(library.onednn_repeat, lambda: np.asarray(arrays[-1]))


def contestants(workload: Workload) -> list[Contestant]:
    """For i8 it also gets the input as u8, which suits its instructions, at no charge."""
    methods = {"conv2d": [CONVOLUTION, REORDERED], "dense": [MATMUL, INNER_PRODUCT]}
    return [
        Contestant(NAME, partial(prepare, method, unsigned))
        for method in methods.get(workload.task, [MATMUL])
        for unsigned in {False, workload.is_quantised}
    ]
