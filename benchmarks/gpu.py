"""Kernels for CUDA against cuBLAS and cuDNN, or for OpenCL against CLBlast."""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import cuda_race
import opencl_race
import ours
from draw import draw
from native import HERE
from race import Result
from workload import Workload

LARGE_FLOPS = 2e9
LARGE_ELEMENTS = 1e7


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", choices=("cuda", "opencl"))
    parser.add_argument("files", nargs="*", type=Path, help="of workloads")
    parser.add_argument("--random", type=int, default=0, metavar="N", help="draw N workloads")
    parser.add_argument("--seed", type=int, default=1, help="of that draw")
    parser.add_argument("--seconds", default="10", help="of tuning for each workload")
    parser.add_argument("--folder", type=Path, help="keep the log and the code there")


def read_workloads(folder: Path, options: argparse.Namespace) -> list[Workload]:
    usual = ["gpu_large.txt"] * (options.target == "cuda") + ["workloads.txt"]
    files = options.files or ([] if options.random else [HERE / name for name in usual])
    texts = [file.read_text() for file in files] + [draw(options.random, options.seed)]
    (folder / "list.txt").write_text("\n".join(texts))
    return ours.listed(folder, "--workloads", "list.txt")


def is_large(workload: Workload) -> bool:
    g = workload.geometry
    return g.flops >= LARGE_FLOPS or g.n * g.h * g.w * g.ci >= LARGE_ELEMENTS


def tune(folder: Path, workload: Workload, options: argparse.Namespace) -> str:
    """Emits `default` and `tuned` into the folder, and describes the winner."""
    folder.mkdir()
    arguments = [*workload.arguments(), "--target", options.target]
    suffix = ".cu" if options.target == "cuda" else ".c"
    ours.autotune(folder, "emit", *arguments, "--name", "k", "-o", f"default{suffix}")
    best = ours.autotune(folder, *arguments, "--time", options.seconds)
    ours.autotune(folder, "emit", *arguments, "--name", "k", "-o", f"tuned{suffix}")
    failed = f" ({best['failed']} FAILED)" if best["failed"] else ""
    return f"{best['trials']:6} {best['template']:13} {workload}{failed}"


def report(workload: Workload, results: dict[str, Result], winner: str) -> float | None:
    """Prints a row, and returns the gain over the fastest peer."""
    tuned, default = results.pop("tuned"), results.pop("default")
    peer = min(results, key=lambda name: results[name].ms, default=None)
    gain = results[peer].ms / tuned.ms if peer else None
    print(
        f"{tuned.ms:9.4f} {workload.geometry.flops / tuned.ms / 1e6:7.0f} {tuned.error:5.0e}",
        f"{tuned.ms / default.ms:5.2f}",
        f"{gain:5.2f}x {results[peer].error:5.0e} {peer:10}" if peer else " " * 23,
        winner,
        flush=True,
    )
    return gain


def run(options: argparse.Namespace) -> None:
    racer = cuda_race if options.target == "cuda" else opencl_race
    with tempfile.TemporaryDirectory() as name:
        top = options.folder or Path(name)
        top.mkdir(exist_ok=True)
        workloads = read_workloads(top, options)
        folders = [top / str(index) for index in range(len(workloads))]
        winners = [tune(f, w, options) for f, w in zip(folders, workloads, strict=True)]
        racer.build(folders)
        print(f"{racer.describe()}; {options.seconds} s of tuning each")
        print("       ms GFLOP/s error deflt   gain error over       trials")
        gains = [
            (w, report(w, racer.race(folder, w), winner))
            for w, folder, winner in zip(workloads, folders, winners, strict=True)
        ]
    print("\ngeometric mean, least, workloads")
    for label, large in (("large", True), ("small and odd", False)):
        if chosen := [gain for w, gain in gains if gain and is_large(w) == large]:
            print(f"{geometric_mean(chosen):5.2f}x {min(chosen):5.2f}x {len(chosen):3}  {label}")
