"""CLBlast as a contestant, with its own parameters for the device, and with those that its tuners
found. It is spared the epilogue, gets constant weights either way round, and convolves in NCHW."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_size_t, c_void_p
from functools import partial

import numpy as np

import clblast_tuning
from opencl import Device, check
from race import Contestant, Kernel
from workload import Array, Geometry, Tensors, Workload, aligned

NAME = "CLBlast"
ROW_MAJOR, AS_IS, TRANSPOSED, CROSS_CORRELATION, SINGLE = 101, 111, 112, 151, 32

# The name of a function, and its arguments up to the queue, for an input, weights and an output.
Way = Callable[[Geometry, c_void_p, c_void_p, c_void_p], tuple[str, list[object]]]


def sizes(*values: int) -> list[object]:
    return [c_size_t(value) for value in values]


def gemm(
    turn: int, is_batch: bool, g: Geometry, a: c_void_p, b: c_void_p, c: c_void_p
) -> tuple[str, list[object]]:
    m = g.w if is_batch else g.n * g.h * g.w

    def matrix(buffer: c_void_p, rows: int, pitch: int) -> list[object]:
        return [buffer, *sizes(0, pitch, *[rows * pitch] * is_batch)]

    weights = matrix(b, g.co, g.ci) if turn == TRANSPOSED else matrix(b, g.ci, g.co)
    arguments = [ROW_MAJOR, AS_IS, turn, *sizes(m, g.co, g.ci), c_float(1), *matrix(a, m, g.ci)]
    arguments += [*weights, c_float(0), *matrix(c, m, g.co), *sizes(*[g.n] * is_batch)]
    return "SgemmStridedBatched" if is_batch else "Sgemm", arguments


def gemv(turn: int, g: Geometry, a: c_void_p, b: c_void_p, c: c_void_p) -> tuple[str, list[object]]:
    shape = (g.co, g.ci) if turn == TRANSPOSED else (g.ci, g.co)
    arguments = [ROW_MAJOR, AS_IS + TRANSPOSED - turn, *sizes(*shape), c_float(1), b]
    return "Sgemv", [*arguments, *sizes(0, shape[1]), a, *sizes(0, 1), c_float(0), c, *sizes(0, 1)]


def convgemm(g: Geometry, a: c_void_p, b: c_void_p, c: c_void_p) -> tuple[str, list[object]]:
    steps = (g.top, g.left, g.stride_h, g.stride_w, g.dilation_h, g.dilation_w)
    shape = sizes(g.ci, g.h, g.w, g.kh, g.kw, *steps, g.co, g.n)
    return "Sconvgemm", [CROSS_CORRELATION, *shape, a, *sizes(0), b, *sizes(0), c, *sizes(0)]


def override(library: ctypes.CDLL, device: Device) -> None:
    for kernel, parameters in clblast_tuning.parameters(device.name()).items():
        count = len(parameters)
        names = (ctypes.c_char_p * count)(*map(str.encode, parameters))
        values = (c_size_t * count)(*parameters.values())
        check(
            library.CLBlastOverrideParameters(
                device.id, kernel.encode(), SINGLE, c_size_t(count), names, values
            )
        )


def prepare(way: Way, turn: int, is_tuned: bool, tensors: Tensors, _threads: int) -> Kernel:
    device, library, g = Device(), ctypes.CDLL("libclblast.so.1"), tensors.workload.geometry
    if is_tuned:
        override(library, device)
    turns_image = way is convgemm and not tensors.workload.is_nchw
    image = aligned(tensors.input.transpose(0, 3, 1, 2)) if turns_image else tensors.input
    weights = (
        tensors.weights if turn == TRANSPOSED else aligned(tensors.weights.reshape(g.co, -1).T)
    )
    buffers = [device.copy_of(array) for array in (image, weights, tensors.output)]
    name, arguments = way(g, *buffers)

    def output() -> Array:
        sums = device.read(buffers[-1], tensors.output)
        if turns_image:
            sums = sums.reshape(g.n, g.co, g.oh, g.ow).transpose(0, 2, 3, 1)
        return np.asarray(tensors.expected() - tensors.bare() + sums)

    function = getattr(library, f"CLBlast{name}")
    return device.kernel(partial(function, *arguments, byref(device.queue), None), output)


def contestants(workload: Workload) -> list[Contestant]:
    g, is_batch = workload.geometry, workload.task == "batch_matmul"
    ways: list[tuple[Way, int]] = []
    if workload.task == "conv2d" and g.groups == 1 and (g.top, g.left) == (g.bottom, g.right):
        ways.append((convgemm, TRANSPOSED))
    for turn in (TRANSPOSED, AS_IS)[: workload.is_product * (2 - is_batch)]:
        ways.append((partial(gemm, turn, is_batch), turn))
        ways += [(partial(gemv, turn), turn)] * (g.n * g.h * g.w == 1)
    return [
        Contestant(NAME, partial(prepare, way, turn, is_tuned))
        for way, turn in ways
        for is_tuned in (False, True)
    ]
