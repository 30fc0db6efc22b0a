"""Emitted CUDA beside cuBLAS and cuDNN, which PyTorch calls with TF32 off. Every contestant runs
from a graph, so that nobody's time on the host counts. Peers are spared the epilogue."""

import ctypes
import importlib
import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from race import Result, error_of
from workload import Tensors, Workload

ROUNDS = 7
GRAPH_MS = 2.0
MOST_CALLS = 400

Call = Callable[[], Any]  # returns the output


@cache
def pytorch() -> Any:
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    torch = importlib.import_module("torch")
    torch.backends.cudnn.benchmark_limit = 0  # it tries all of cuDNN's engines
    return torch


def describe() -> str:
    torch = pytorch()
    cudnn = torch.backends.cudnn.version()
    return f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}, cuDNN {cudnn}"


def build(folders: list[Path]) -> None:
    def compile_one(source: Path) -> None:
        command = ["nvcc", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-o"]
        subprocess.run([*command, source.with_suffix(".so"), source], check=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, [source for f in folders for source in f.glob("*.cu")]))


def emitted(path: Path, tensors: Tensors) -> Call:
    torch, library = pytorch(), ctypes.CDLL(str(path))

    def room(size: Any) -> Any:
        size.restype = ctypes.c_size_t
        return torch.empty(size(), dtype=torch.uint8, device="cuda")

    def start(function: Any, *arrays: Any) -> None:
        handles = [*(array.data_ptr() for array in arrays), torch.cuda.current_stream().cuda_stream]
        if error := function(*map(ctypes.c_void_p, handles)):
            raise RuntimeError(f"{path} gave CUDA's error {error}")

    arrays = [torch.tensor(array, device="cuda") for array in tensors.operands()]
    if tensors.workload.task != "batch_matmul":
        weights, arrays[1] = arrays[1], room(library.k_packed_size)
        start(library.k_pack, weights, arrays[1])
    workspace = room(library.k_workspace_size)

    def call() -> Any:
        start(library.k, *arrays, workspace)
        return arrays[-1]

    return call


def products(tensors: Tensors) -> Iterator[tuple[str, Call]]:
    """Constant weights are offered both ways round."""
    torch, g = pytorch(), tensors.workload.geometry
    batch = (g.n,) if tensors.workload.task == "batch_matmul" else ()
    a = torch.tensor(tensors.input, device="cuda").reshape(*batch, -1, g.ci)
    b = torch.tensor(tensors.weights, device="cuda").reshape(*batch, g.co, g.ci).mT

    def multiply(library: str, weights: Any) -> Any:
        torch.backends.cuda.preferred_blas_library(library)
        return torch.matmul(a, weights)

    for name in ("cuBLAS", "cuBLASLt"):
        for weights in [b] if batch else [b, b.contiguous()]:
            yield name, partial(multiply, name.lower(), weights)


def convolutions(tensors: Tensors) -> Iterator[tuple[str, Call]]:
    """cuDNN may have its tensors in either layout, and uneven padding done beforehand."""
    torch, g, is_nchw = pytorch(), tensors.workload.geometry, tensors.workload.is_nchw
    image = torch.tensor(tensors.input, device="cuda")
    image, padding = image if is_nchw else image.permute(0, 3, 1, 2), (g.top, g.left)
    if padding != (g.bottom, g.right):
        image, padding = torch.nn.functional.pad(image, (g.left, g.right, g.top, g.bottom)), (0, 0)
    steps = (g.stride_h, g.stride_w), (g.dilation_h, g.dilation_w), g.groups

    def convolve(x: Any, w: Any) -> Any:
        y = torch.cudnn_convolution(
            x, w, padding, *steps, benchmark=True, deterministic=False, allow_tf32=False
        )
        return y if is_nchw else y.permute(0, 2, 3, 1)

    for name, layout in (("NCHW", torch.contiguous_format), ("NHWC", torch.channels_last)):
        pair = (image, torch.tensor(tensors.weights, device="cuda"))
        yield f"cuDNN {name}", partial(convolve, *(t.clone(memory_format=layout) for t in pair))


class Replay:
    def __init__(self, call: Call, calls: int) -> None:
        self.graph, self.calls = pytorch().cuda.CUDAGraph(), calls
        self.graph.capture_begin()
        for _ in range(calls):
            self.output = None  # so that every call gets the same memory
            self.output = call()
        self.graph.capture_end()

    def ms(self) -> float:
        start, end = (pytorch().cuda.Event(enable_timing=True) for _ in range(2))
        self.graph.replay()
        start.record()
        self.graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / self.calls


def replay_of(call: Call) -> Replay:
    call()
    return Replay(call, min(MOST_CALLS, 1 + int(GRAPH_MS / Replay(call, 4).ms())))


def race(folder: Path, workload: Workload) -> dict[str, Result]:
    """Of several ways with one name, the fastest counts."""
    torch, tensors = pytorch(), Tensors(workload)
    with torch.cuda.stream(torch.cuda.Stream()):
        ways = [(name, emitted(folder / f"{name}.so", tensors)) for name in ("default", "tuned")]
        ways += convolutions(tensors) if workload.task == "conv2d" else []
        ways += products(tensors) if workload.is_product else []
        replays = [replay_of(call) for _, call in ways]
        times = np.array([[replay.ms() for replay in replays] for _ in range(ROUNDS)])
        results: dict[str, Result] = {}
        for index in np.argsort(-np.median(times, axis=0)):
            name, output = ways[index][0], replays[index].output
            expected = tensors.expected() if name in ("default", "tuned") else tensors.bare()
            error = error_of(output.cpu().numpy(), expected)
            results[name] = Result(statistics.median(times[:, index]), error)
    return results
