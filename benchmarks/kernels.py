"""Tuned and default kernels against oneDNN, ncnn and OpenBLAS, on a list of workloads."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import ncnn_peer
import onednn
import openblas
import ours
from draw import draw
from native import HERE
from race import Result, race
from workload import Tensors, Workload

PEERS = (onednn.NAME, ncnn_peer.NAME, openblas.NAME)
ROUNDS = 7


@dataclass(frozen=True)
class Row:
    workload: Workload
    results: dict[str, Result]

    def gain(self, *peers: str) -> float:
        """Over the fastest of these."""
        times = [self.results[peer].ms for peer in peers if peer in self.results]
        return min(times) / self.results["tuned"].ms


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default=HERE / "workloads.txt", type=Path)
    parser.add_argument("--random", type=int, metavar="N", help="draw N workloads instead")
    parser.add_argument("--seed", type=int, default=1, help="of that draw")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", default="5", help="of tuning for each workload")
    parser.add_argument("--layout", default="nhwc", help="for convolutions that name none")
    parser.add_argument("--dtype", default="f32", help="for workloads that name none")
    parser.add_argument("--only", default="", help="keep the classes whose names start so")
    parser.add_argument("--knobs", action="store_true", help="print each winner's")
    parser.add_argument("--avx2", action="store_true", help="hold autotune and oneDNN to AVX2")


def read_workloads(folder: Path, options: argparse.Namespace) -> list[Workload]:
    """Workloads that cannot have the layout or type asked for are left out."""
    text = draw(options.random, options.seed) if options.random else options.file.read_text()
    unfit: tuple[str, ...] = ("dense", "batch_matmul") if options.layout != "nhwc" else ()
    unfit += ("batch_matmul",) if options.dtype != "f32" else ()
    lines = [line for line in text.splitlines() if not line.startswith(unfit)]
    (folder / "list.txt").write_text("\n".join(lines))
    arguments = ["--workloads", "list.txt", "--layout", options.layout, "--dtype", options.dtype]
    return ours.listed(folder, *arguments)


def share_of_limit(limits: Path, workload: Workload, threads: int, ms: float) -> str:
    """Of whichever takes longer at best: direct arithmetic, or reading the tensors."""
    tensors = Tensors(workload)
    size = tensors.input.nbytes + tensors.weights.nbytes + tensors.output.nbytes
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true"}
    peak, bandwidth = map(
        float, subprocess.check_output([limits, str(size)], env=environment).split()
    )
    arithmetic = workload.geometry.flops / peak / (4 if workload.is_quantised else 1)
    return f"{max(arithmetic, size / bandwidth) / ms / 1e6:4.0%} " + (
        "FMA " if arithmetic > size / bandwidth else "read"
    )


def measure(folder: Path, workload: Workload, options: argparse.Namespace, lanes: int) -> Row:
    target = "llvm -mcpu=core-avx2" if options.avx2 else "llvm"
    arguments = [*workload.arguments(), "--target", target, "--threads", str(options.threads)]
    (folder / "autotune.db").unlink(missing_ok=True)
    contestants = [ours.emitted("default", folder, arguments)]
    tuned = ours.autotune(folder, *arguments, "--time", options.seconds)
    contestants += [ours.emitted("tuned", folder, arguments), *onednn.contestants(workload)]
    if not options.avx2:
        contestants += ncnn_peer.contestants(workload, lanes) + openblas.contestants(workload)
    row = Row(workload, race(contestants, workload, options.threads, ROUNDS))
    best = row.results["tuned"]
    gains = [
        f"{row.gain(peer):5.2f}x {row.results[peer].error:5.0e}"
        if peer in row.results
        else " " * 12
        for peer in PEERS
    ]
    print(
        f"{best.ms:9.4f} {best.error:5.0e}",
        share_of_limit(folder / "limits", workload, options.threads, best.ms),
        f"{tuned['workspace_bytes'] / 1024:6.0f} {1 / row.gain('default'):5.2f}",
        *gains,
        f"{tuned['template']:11} {workload}"
        + (f" ({tuned['failed']} FAILED)" if tuned["failed"] else ""),
        flush=True,
    )
    if options.knobs:
        print(" " * 9, *(f"{knob}={value}" for knob, value in tuned["config"].items()))
    return row


def is_f32_nhwc_conv(w: Workload) -> bool:
    return w.task == "conv2d" and not w.is_nchw and not w.is_quantised


def is_large_3x3(w: Workload) -> bool:
    return is_f32_nhwc_conv(w) and w.geometry.is_plain_3x3 and min(w.geometry.h, w.geometry.w) >= 14


def has_groups_of(w: Workload, *sizes: int) -> bool:
    g = w.geometry
    return is_f32_nhwc_conv(w) and g.groups > 1 and g.ci // g.groups in sizes


def is_odd_product(w: Workload) -> bool:
    """Small, thin, or with a prime side."""
    sides = (w.geometry.w, w.geometry.co, w.geometry.ci)
    prime = any(all(side % factor for factor in range(2, side)) for side in sides)
    return (
        w.task != "conv2d"
        and not w.is_quantised
        and (prime or min(sides) <= 16 or max(sides) <= 128)
    )


CLASSES: list[tuple[str, Callable[[Workload], bool], tuple[str, ...]]] = [
    ("3x3 stride 1, maps of 14 and up", is_large_3x3, (onednn.NAME,)),
    ("3x3 stride 1, maps of 14 and up", is_large_3x3, (ncnn_peer.NAME,)),
    ("groups of 4 or 8", lambda w: has_groups_of(w, 4, 8), (onednn.NAME,)),
    ("depthwise", lambda w: has_groups_of(w, 1), (onednn.NAME,)),
    ("NCHW", lambda w: w.is_nchw and not w.is_quantised, (onednn.NAME,)),
    ("small, thin and prime products", is_odd_product, (onednn.NAME, openblas.NAME)),
    ("i8", lambda w: w.is_quantised, (onednn.NAME,)),
    ("all", lambda w: True, PEERS),
    ("all", lambda w: True, ("default",)),
]


def summarise(rows: list[Row]) -> None:
    print("\ngeometric mean, least, workloads, class, against")
    for name, holds, peers in CLASSES:
        gains = [r.gain(*peers) for r in rows if holds(r.workload) and r.results.keys() & peers]
        if gains:
            mean = geometric_mean(gains)
            print(f"{mean:5.2f}x {min(gains):5.2f}x {len(gains):3}  {name}: {', '.join(peers)}")
    ours_ms, theirs_ms = (
        sum(row.workload.count * row.results[name].ms for row in rows)
        for name in ("tuned", onednn.NAME)
    )
    print(f"{theirs_ms / ours_ms:5.2f}x summed by occurrence: {ours_ms:.3f} ms, against oneDNN")


def run(options: argparse.Namespace) -> None:
    flags = Path("/proc/cpuinfo").read_text().split()
    lanes = 16 if "avx512f" in flags and not options.avx2 else 8 if "avx" in flags else 4
    if options.avx2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    print(
        f"oneDNN {onednn.version()}, {options.threads} threads, {options.seconds} s of tuning each"
    )
    print("       ms error  of limit ws KiB deflt", *(f"{peer:>6.6} error" for peer in PEERS))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = ["cc", "-O2", "-march=native", "-fopenmp", f"-DLANES={lanes}", "-o", "limits"]
        subprocess.run([*command, HERE / "limits.c"], cwd=folder, check=True)
        tests = [holds for name, holds, _ in CLASSES if name.startswith(options.only)]
        kept = [w for w in read_workloads(folder, options) if any(holds(w) for holds in tests)]
        summarise([measure(folder, w, options, lanes) for w in kept])
