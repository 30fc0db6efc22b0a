"""The bare command from an empty log and cache, and its emitted kernel against oneDNN."""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import onednn
import ours
from race import race
from workload import Workload

COMMAND = ["--task", "conv2d", "--target", "llvm"]
ROUNDS = 40


def tune(folder: Path, arguments: list[str]) -> tuple[Any, float, float]:
    """The result, its wall time, and the megabytes of the largest process that it took."""
    start = time.perf_counter()
    result = ours.autotune(folder, *arguments)
    seconds = time.perf_counter() - start
    return result, seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6


def measure(folder: Path, arguments: list[str]) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # so that the peak is this run's
        result, seconds, megabytes = fresh.submit(tune, folder, arguments).result()
    query = "SELECT count(DISTINCT template || config) FROM trials WHERE status = 'ok'"
    [(checked,)] = ours.ask(folder, query)
    workload = Workload(result["task"], result["workload"])
    contestants = [ours.emitted("autotune", folder, arguments), *onednn.contestants(workload)]
    results = race(contestants, workload, result["threads"], ROUNDS)
    kernel, peer = results["autotune"], results[onednn.NAME]
    print(f"autotune {' '.join(arguments)}   ({result['threads']} threads)")
    print(f"  tuning    {seconds:.1f} s, {checked} distinct checked configurations, ", end="")
    print(f"{checked / seconds:.0f} a second, largest process {megabytes:.0f} MB")
    print(f"  winner    {result['template']} {result['config']}")
    print(f"  autotune  {kernel.ms:.4f} ms, error {kernel.error:.1e}")
    print(f"  oneDNN    {peer.ms:.4f} ms, error {peer.error:.1e}")
    print(f"  ratio     {peer.ms / kernel.ms:.2f}x")
    print(f"  reported  {result['time_ms']:.4f} ms, {result['time_ms'] / kernel.ms - 1:+.1%}")


def run(_options: argparse.Namespace) -> None:
    print(f"oneDNN {onednn.version()}, {len(os.sched_getaffinity(0))} cores")
    for arguments in ([*COMMAND, "--threads", "1"], COMMAND):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), arguments)
