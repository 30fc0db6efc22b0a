"""Whole networks against ONNX Runtime and OpenVINO, in f32 at batch 1; and an int8 one's error."""

import argparse
import ctypes
import importlib
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import models
import ours
from native import BUILD, address
from race import Kernel, race_prepared
from workload import Array, aligned

ROUNDS = 15
IMAGE = (1, 3, 224, 224)
PEERS = ("ONNX Runtime", "OpenVINO")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", default=[*models.USUAL, "int8"], help="torchvision's")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--seconds", default="120", help="of tuning for each; 0 for none")
    parser.add_argument("--folder", type=Path, help="keep the log and the libraries there")


def repeated(call: Callable[[], Any]) -> Kernel:
    def repeat(calls: int) -> None:
        for _ in range(calls):
            call()

    return Kernel(repeat, lambda: np.array(call()))


def session(model: Path, threads: int, is_optimised: bool = True) -> Any:
    ort = importlib.import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    if not is_optimised:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options)


def onnx_runtime(model: Path, threads: int) -> Kernel:
    run, inputs = session(model, threads).run, {"x": models.image(*IMAGE)}
    return repeated(lambda: run(None, inputs)[0])


def openvino(model: Path, threads: int) -> Kernel:
    library = importlib.import_module("openvino")
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    compiled = library.Core().compile_model(
        model, "CPU", {**settings, "INFERENCE_NUM_THREADS": threads}
    )
    request = compiled.create_infer_request()
    request.set_input_tensor(library.Tensor(models.image(*IMAGE)))
    return repeated(lambda: request.infer(share_outputs=True)[0])


def emitted(path: Path, shape: tuple[int, ...]) -> Kernel:
    library = ctypes.CDLL(str(path))
    library.net_workspace_size.restype = ctypes.c_size_t
    arrays = [aligned(models.image(*IMAGE)), aligned(np.zeros(shape, np.float32))]
    workspace = aligned(np.zeros(library.net_workspace_size(), np.uint8))
    inputs, outputs = (ctypes.pointer(address(array)) for array in arrays)
    return repeated(lambda: (library.net(inputs, outputs, address(workspace)), arrays[1])[1])


def emit(folder: Path, arguments: list[str], library: Path) -> str:
    """Its time, and the memory of its largest process."""
    command = [
        "time",
        "-f",
        "%e %M",
        str(BUILD / "autotune"),
        "emit",
        *arguments,
        "-o",
        str(library),
    ]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    seconds, kibibytes = map(float, said.split()[-2:])
    return f"{seconds:4.1f} s {kibibytes / 2**10:4.0f} MiB"


def compare(folder: Path, model: Path, threads: int, seconds: str) -> None:
    arguments = ["--model", str(model), "--threads", str(threads)]
    tuned = ours.autotune(folder, *arguments, "--time", seconds)
    library = folder / f"{model.stem}{threads}.so"
    effort = emit(folder, arguments, library)
    expected = session(model, 1).run(None, {"x": models.image(*IMAGE)})[0]
    starts: list[tuple[str, Callable[[], Kernel]]] = [
        ("ours", partial(emitted, library, expected.shape)),
        (PEERS[0], partial(onnx_runtime, model, threads)),
        (PEERS[1], partial(openvino, model, threads)),
    ]
    results = race_prepared(starts, expected, threads, ROUNDS)
    ms, peers = results["ours"].ms, [results[peer].ms for peer in PEERS]
    said = [
        tuned[key] / ms - 1 if tuned[key] else np.nan for key in ("time_ms", "predicted_time_ms")
    ]
    print(
        f"{threads:7} {ms:7.3f} {peers[0]:7.3f} {peers[1]:7.3f} {min(peers) / ms:5.2f}x",
        f"{results['ours'].error:5.0e} {said[0]:+8.1%} {said[1]:+7.1%} {tuned['elapsed_s']:4.0f} s",
        effort,
        model.stem,
        flush=True,
    )


def compare_quantised(folder: Path, model: Path) -> None:
    """Without VNNI, ONNX Runtime's fused kernels saturate, so it runs the graph as it stands."""
    graph = importlib.import_module("onnx").load(model).graph
    scale = next(node for node in graph.node if node.output[0] == graph.output[0].name).input[1]
    to_array = importlib.import_module("onnx.numpy_helper").to_array
    step = float(next(to_array(tensor) for tensor in graph.initializer if tensor.name == scale))
    for place in (["--target", "llvm"], ["--target", "c"], ["--board", "mps2-an386"]):
        steps: list[Array] = []
        for seed in range(100, 108):
            image = models.image(1, 3, 32, 32, seed=seed)
            np.save(folder / "x.npy", image)
            files = ["--input", "x.npy", "--output", "y.npy", "--time", "0"]
            ran = ours.autotune(folder, "run", "--model", str(model), *files, *place)
            expected = session(model, 1, is_optimised=False).run(None, {"x": image})[0]
            steps.append(np.abs(np.load(folder / "y.npy") - expected) / step)
        cost = f"{ran['time_ms']:.3f} ms" if ran["time_ms"] else f"{ran['cost']:.0f} instructions"
        print(
            f"{model.stem} on {place[1]}: at most {np.max(steps):.0f} steps off; {cost}", flush=True
        )


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = options.folder or Path(name)
        folder.mkdir(exist_ok=True)
        paths = [models.exported(name) for name in options.names if name != "int8"]
        print(
            *(f"{m} {importlib.import_module(m).__version__}" for m in ("onnxruntime", "openvino"))
        )
        print("threads ours ms     ORT      OV   gain error reported  layers tuning emitting")
        for path in paths:
            for threads in dict.fromkeys(options.threads):
                compare(folder, path, threads, options.seconds)
        for activations in ("int8", "uint8") if "int8" in options.names else ():
            compare_quantised(folder, models.small_quantised(activations))
