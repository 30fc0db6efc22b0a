"""Users' own code: the examples against plain loops, and spaces and tuning against Kernel Tuner."""

import argparse
import ctypes
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

import ours
from native import BUILD, HERE, address, build_driver
from race import Kernel, take_turn
from workload import aligned

EXAMPLES = HERE.parent / "examples"
PLAIN_FLAGS = "-O3 -march=native"
ROUNDS = 15
SIDE = 320


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("t1", nargs="*", type=Path, help="T1 files, whose spaces both count")
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS)
    parser.add_argument("--trials", type=int, default=200, help="each tuner's budget")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--strategies", nargs="+", default=["genetic_algorithm", "dual_annealing"])


def ask_peer(folder: Path, **job: Any) -> Any:
    command = [sys.executable, "-B", "-Wignore", str(HERE / "kernel_tuner_peer.py")]
    printed = subprocess.check_output(command, input=json.dumps(job), text=True, cwd=folder)
    return json.loads(printed.splitlines()[-1])


def build(source: Path, flags: str) -> Path:
    library = source.with_suffix(".so")
    command = ["clang", str(source), "-shared", "-fPIC", "-o", str(library), *shlex.split(flags)]
    subprocess.run(command, check=True)
    return library


def race(libraries: list[Path], dtype: type) -> list[float]:
    """The times of their functions `k`, in turn, on one core and the same arguments."""
    arrays = [aligned(np.random.uniform(1, 100, 1 << 22).astype(dtype)) for _ in range(3)]
    pointers = (ctypes.c_void_p * 8)(*map(address, arrays))
    repeat = ctypes.CDLL(str(build_driver("repeat"))).repeat
    functions = [ctypes.CDLL(str(library)).k for library in libraries]
    kernels = [Kernel(partial(repeat, k, pointers), lambda: arrays[-1]) for k in functions]
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    turns = [[take_turn(kernel) for kernel in kernels] for _ in range(ROUNDS)]
    os.sched_setaffinity(0, cores)
    return [median(times) for times in zip(*turns, strict=True)]


def emit(folder: Path, template: Path, name: str, flags: str | None = None) -> Path:
    arguments = ["--template", str(template), "--threads", "1", "--name", "k", "-o", f"{name}.c"]
    answer = ours.autotune(folder, "emit", *arguments)
    return build(folder / f"{name}.c", flags or answer["cflags"])


def compare_examples(folder: Path, _options: argparse.Namespace) -> None:
    print(f"On one thread, against the reference with clang {PLAIN_FLAGS}")
    ours.autotune(folder, "new", "starter.c")
    for template, dtype in (
        (folder / "starter.c", np.float32),
        (EXAMPLES / "stencil" / "heat.c", np.float64),
        (EXAMPLES / "filter" / "blur.c", np.uint8),
    ):
        run = ours.autotune(folder, "--template", str(template), "--threads", "1")
        text = template.read_text().replace("void kernel(", "void unused(")
        (folder / "loops.c").write_text(text.replace("void reference(", "void kernel("))
        plain = emit(folder, folder / "loops.c", f"{template.stem}_plain", PLAIN_FLAGS)
        before, after = race([plain, emit(folder, template, f"{template.stem}_tuned")], dtype)
        show_gain(template.name, before, after, "ms", run)
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    script = [str(EXAMPLES / "flags" / "tune.sh"), "--json", "--db", str(folder / "autotune.db")]
    run = json.loads(subprocess.check_output(script, env=environment, stderr=subprocess.DEVNULL))
    show_gain("orbits.c", run["default_cost"], run["cost"], "ms", run)
    run = ours.autotune(folder, "--template", str(EXAMPLES / "accelerator" / "product.c"))
    show_gain("product.c", run["default_cost"], run["cost"], "simulated cycles", run)


def show_gain(name: str, before: float, after: float, unit: str, run: Any) -> None:
    effort = f"{run['trials']} trials in {run['elapsed_s']:.1f} s"
    print(f"  {name:10} {before / after:6.2f}x  {before:.7g} to {after:.7g} {unit}, {effort}")


def timed(action: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def compare_spaces(folder: Path, options: argparse.Namespace) -> None:
    """Kernel Tuner gets the values ready, and autotune reads them from the file."""
    for path in options.t1:
        count = partial(ours.autotune, folder, "space", "--t1", str(path.resolve()))
        (space,) = count()["templates"]
        knobs = {knob["name"]: knob["values"] for knob in space["knobs"]}
        theirs = partial(ask_peer, folder, knobs=knobs, constraints=space["constraints"])
        rounds = [(*timed(count), *timed(theirs)) for _ in range(7)]
        inner = [median(r[0]["elapsed_s"] for r in rounds), median(r[2]["seconds"] for r in rounds)]
        whole = [median(r[1] for r in rounds), median(r[3] for r in rounds)]
        print(f"{path.name}: {space['size']} and {rounds[0][2]['size']} configurations")
        for label, (we, they) in (("the space alone", inner), ("the whole process", whole)):
            print(f"  {label:18} {1e3 * we:8.2f} ms against {1e3 * they:8.1f}: {they / we:.1f}x")


def tune_beside(folder: Path, options: argparse.Namespace, strategy: str, seed: int) -> list[float]:
    """Our speed over its winner's: with run-time knobs, and with every knob compiled."""
    source = (HERE / "matmul.c").read_text()
    setting = ["--template", str(HERE / "matmul.c"), "--threads", "1"]
    (space,) = ours.autotune(folder, "space", *setting)["templates"]
    flags = ours.autotune(folder, "best", *setting)["cflags"].removesuffix(" -lm")
    theirs = ask_peer(
        folder,
        source=source,
        side=SIDE,
        knobs={knob["name"]: knob["values"] for knob in space["knobs"]},
        constraints=space["constraints"],
        flags=shlex.split(flags),
        strategy=strategy,
        trials=options.trials,
        seed=seed,
    )
    macros = {**theirs["config"], "N": SIDE, "kernel": "k"}
    (folder / "theirs.c").write_text(source)
    libraries = [
        build(folder / "theirs.c", flags + "".join(f" -D{k}={v}" for k, v in macros.items()))
    ]
    line = f"{strategy:18} {theirs['trials']:4} trials {theirs['seconds']:5.1f} s"
    for name, text in (("marked", source), ("compiled", re.sub(r" runtime\n", "\n", source))):
        (folder / f"{name}.c").write_text(text)
        budget = ["--trials", str(options.trials), "--time", str(0.9 * theirs["seconds"] / 5)]
        arguments = ["--template", f"{name}.c", "--threads", "1", "--seed", str(seed), *budget]
        run, seconds = timed(partial(ours.autotune, folder, *arguments))
        libraries.append(emit(folder, folder / f"{name}.c", f"{name}_tuned"))
        line += f" | {name} {run['trials']:3} trials, {seconds / theirs['seconds']:.2f} of its time"
    their_ms, *our_ms = race(libraries, np.float32)
    print(line, "|", *(f"{ms:.4f}" for ms in (their_ms, *our_ms)), "ms", flush=True)
    return [their_ms / ms for ms in our_ms]


def compare_tuning(folder: Path, options: argparse.Namespace) -> None:
    for strategy in options.strategies:
        gains = []
        for seed in range(options.seeds):
            (folder / f"{strategy}{seed}").mkdir()
            gains.append(tune_beside(folder / f"{strategy}{seed}", options, strategy, seed))
        for name, column in zip(("marked", "compiled"), zip(*gains, strict=True), strict=True):
            print(f"  {name}: {geometric_mean(column):.3f}x its speed, least {min(column):.3f}x")


PARTS = {"examples": compare_examples, "spaces": compare_spaces, "tuning": compare_tuning}


def run(options: argparse.Namespace) -> None:
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder), options)
