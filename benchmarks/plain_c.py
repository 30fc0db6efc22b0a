"""Tuned ISO C against the plain loop nest in its best order, here and on the Cortex-M4."""

import argparse
import ctypes
import shlex
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import ours
from loop_nest import ROUNDING, Nest, best_nest
from native import HERE, address, build_driver
from race import Contestant, Kernel, race
from workload import Tensors, Workload, aligned

ROUNDS = 5
BOARD = ["--board", "mps2-an386"]
BOARD_WORKLOADS = [
    Workload("conv2d", "h=16,w=16,ci=16,co=32,k=3,pad=1 dtype=i8 epilogue=bias"),
    Workload("conv2d", "h=8,w=8,ci=64,co=64,k=3,pad=1 dtype=i8 epilogue=bias"),
    Workload("conv2d", "h=25,w=5,ci=64,co=64,k=1 dtype=i8 epilogue=bias"),
    Workload("dense", "m=1,n=128,k=640 dtype=i8 epilogue=bias"),
    Workload("dense", "m=8,n=64,k=256 dtype=i8 epilogue=bias"),
]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default=HERE / "resnet18.txt", type=Path)
    parser.add_argument("--parts", nargs="+", choices=("here", "board"), default=("here", "board"))
    parser.add_argument("--cflags", default="", help="for gcc here, after -O2")
    parser.add_argument("--seconds", default="8", help="of tuning for each workload")
    parser.add_argument("--transposed", action="store_true", help="give the nest such weights")


def build_nests(folder: Path, flags: str, nests: list[Nest]) -> Path:
    """A loaded library stays known by its path, so each gets a new one."""
    source = folder / f"nests{time.monotonic_ns()}.c"
    head = "(const float *restrict input, const float *restrict weights, float *restrict output)"
    source.write_text("".join(f"void nest{i}{head} {{{n.body()}}}\n" for i, n in enumerate(nests)))
    library = source.with_suffix(".so")
    command = ["gcc", str(source), "-shared", "-fPIC", "-o", str(library), *shlex.split(flags)]
    subprocess.run(command, check=True)
    return library


def prepare(library: Path, index: int, nest: Nest, tensors: Tensors, _threads: int) -> Kernel:
    weights = tensors.weights.transpose(2, 3, 1, 0) if nest.is_transposed else tensors.weights
    arrays = [tensors.input, aligned(weights), tensors.output]
    pointers = (ctypes.c_void_p * 8)(*map(address, arrays))
    call = getattr(ctypes.CDLL(str(library)), f"nest{index}")
    repeat = ctypes.CDLL(str(build_driver("repeat"))).repeat
    return Kernel(partial(repeat, call, pointers), lambda: arrays[-1])


def time_nests(folder: Path, flags: str, nests: list[Nest]) -> list[float]:
    library, tensors, times = build_nests(folder, flags, nests), Tensors(nests[0].workload), []
    for index, nest in enumerate(nests):
        kernel, start = prepare(library, index, nest, tensors, 1), time.perf_counter()
        kernel.repeat(1)
        times.append(time.perf_counter() - start)
    return times


def compare_here(folder: Path, workload: Workload, options: argparse.Namespace) -> list[float]:
    arguments = [*workload.arguments(), "--target", "c", "--cc", "gcc", "--cflags", options.cflags]
    tuned = ours.autotune(folder, *arguments, "--time", options.seconds)
    nest, _ = best_nest(workload, options.transposed, partial(time_nests, folder, tuned["cflags"]))
    plain = Contestant(
        "nest", partial(prepare, build_nests(folder, tuned["cflags"], [nest]), 0, nest)
    )
    results = race([ours.emitted("tuned", folder, arguments), plain], workload, 1, ROUNDS)
    if max(result.error for result in results.values()) > 1e-4:
        raise SystemExit(f"a result is wrong: {results}")
    ms = [results["tuned"].ms, results["nest"].ms]
    print(f"{ms[0]:9.3f} {ms[1]:9.3f} {ms[1] / ms[0]:6.2f}x {tuned['template']:15}", end=" ")
    print(f"{','.join(nest.order):17} {workload}", flush=True)
    return ms


def count_nests(folder: Path, nests: list[Nest]) -> list[float]:
    """As one template, whose knob picks the nest. Each is checked against the first."""
    g, outputs = nests[0].workload.geometry, Tensors(nests[0].workload).output.size
    head = """(const int8_t *restrict input, const int8_t *restrict weights, const int32_t *bias,
              const float *scales, const int32_t *zeros, int8_t *restrict output)"""
    text = f"""
#pragma autotune in int8_t input[{g.h * g.w * g.ci}], weights[{g.co * g.depth}]
#pragma autotune in int32_t bias[{g.co}]
#pragma autotune in float scales[{3 + g.co}] range {0.006 / g.depth**0.5}..{0.012 / g.depth**0.5}
#pragma autotune in int32_t zeros[3] range -40..40
#pragma autotune out int8_t output[{outputs}]
#pragma autotune knob NEST 0..{len(nests) - 1}
static int32_t sums[{outputs}];
{ROUNDING}
void reference{head} {{{replace(nests[0], order=tuple(sorted(nests[0].order))).body()}}}
"""
    for index, nest in enumerate(nests):
        text += f"#if NEST == {index}\nvoid kernel{head} {{{nest.body()}}}\n#endif\n"
    (folder / "nests.c").write_text("#include <stdint.h>\n" + text)
    (folder / "autotune.db").unlink(missing_ok=True)
    ours.autotune(
        folder, "--template", "nests.c", *BOARD, "--tuner", "gridsearch", "--trials", "99"
    )
    costs = [
        cost for (cost,) in ours.ask(folder, "SELECT cost FROM trials ORDER BY config->>'NEST'")
    ]
    if None in costs:
        raise SystemExit("a nest has failed")
    return costs


def compare_on_board(folder: Path, workload: Workload, options: argparse.Namespace) -> None:
    nest, plain = best_nest(workload, options.transposed, partial(count_nests, folder))
    tuned = ours.autotune(folder, *workload.arguments(), *BOARD, "--time", options.seconds)
    each = tuned["cost"] / workload.geometry.flops * 2
    print(f"{tuned['cost']:9.0f} {plain:9.0f} {plain / tuned['cost']:6.2f}x {each:5.2f}", end=" ")
    print(f"{','.join(nest.order):17} {workload}", flush=True)


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "here" in options.parts:
            print("    tuned      nest ms, one thread")
            workloads = ours.listed(folder, "--workloads", str(options.file.resolve()))
            rows = [(w.count, *compare_here(folder, w, options)) for w in workloads]
            gains = [plain / tuned for _, tuned, plain in rows]
            summed = sum(n * plain for n, _, plain in rows) / sum(n * tuned for n, tuned, _ in rows)
            print(f"{summed:.2f}x summed by occurrence, {geometric_mean(gains):.2f}x", end=" ")
            print(f"geometric mean, {min(gains):.2f}x least")
        if "board" in options.parts:
            print("    tuned      nest instructions, and ours for each multiply-add")
            for workload in BOARD_WORKLOADS:
                compare_on_board(folder, workload, options)
