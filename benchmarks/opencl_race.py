"""Emitted OpenCL beside CLBlast, on the same device."""

import ctypes
import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import clblast
import race as racing
from opencl import Device, check, create
from race import Contestant, Kernel, Result
from workload import Tensors, Workload

ROUNDS = 7


def describe() -> str:
    return Device().name()


def build(folders: list[Path]) -> None:
    for source in (source for folder in folders for source in folder.glob("*.c")):
        command = ["cc", "-O2", "-shared", "-fPIC", "-o", str(source.with_suffix(".so"))]
        subprocess.run([*command, source, "-l:libOpenCL.so.1"], check=True)


def prepare(path: Path, tensors: Tensors, _threads: int) -> Kernel:
    device, library = Device(), ctypes.CDLL(str(path))
    program = create(library.k_build, device.queue)
    buffers = [device.copy_of(array) for array in tensors.operands()]
    library.k_workspace_size.restype = ctypes.c_size_t
    workspace = device.copy_of(np.zeros(1 + library.k_workspace_size(), np.uint8))
    if tensors.workload.task != "batch_matmul":
        library.k_packed_size.restype = ctypes.c_size_t
        weights = buffers[1]
        buffers[1] = device.copy_of(np.zeros(library.k_packed_size(), np.uint8))
        check(library.k_pack(program, weights, buffers[1], device.queue))
    enqueue = partial(library.k, program, *buffers, workspace, device.queue)
    return device.kernel(enqueue, partial(device.read, buffers[-1], tensors.output))


def race(folder: Path, workload: Workload) -> dict[str, Result]:
    names = ("default", "tuned")
    contestants = [Contestant(name, partial(prepare, folder / f"{name}.so")) for name in names]
    contestants += clblast.contestants(workload)
    return racing.race(contestants, workload, len(os.sched_getaffinity(0)), ROUNDS)
