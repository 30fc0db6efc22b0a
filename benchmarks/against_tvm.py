"""ResNet-18's layers, tuned by TVM for minutes and by autotune for a hundredth of that."""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import ours
import plot
import tvm_peer
from race import Contestant, race
from workload import Workload

LAYERS = {
    "56x56x64, 3x3": "h=56,w=56,ci=64,co=64,k=3,pad=1",
    "14x14x256, 3x3": "h=14,w=14,ci=256,co=256,k=3,pad=1",
    "28x28x128, 1x1, stride 2": "h=28,w=28,ci=128,co=256,k=1,stride=2",
}
SHARES = (0.005, 0.01, 0.02, 0.05)  # of TVM's time, for autotune
ROUNDS = 15


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=240, help="for each of TVM's searches")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")


class Layer:
    def __init__(self, folder: Path, shape: str, options: argparse.Namespace) -> None:
        self.folder, self.options = folder, options
        self.workload = Workload("conv2d", shape)
        self.contestants: list[Contestant] = []
        self.efforts: dict[str, tuple[float, int]] = {}  # seconds and trials
        self.by_trials: list[plot.Line] = []
        self.by_seconds: list[plot.Line] = []

    def speeds(self, times: list[float]) -> list[float]:
        return list(self.workload.geometry.flops / 1e6 / np.minimum.accumulate(times))

    def add_line(self, name: str, trial_times: list[float], history: tvm_peer.History) -> None:
        trials = range(1, len(trial_times) + 1)
        self.by_trials.append(plot.Line(name, trials, self.speeds(trial_times)))
        seconds, times = zip(*history, strict=True)
        self.by_seconds.append(plot.Line(name, seconds, self.speeds(list(times))))

    def tune_ours(self) -> None:
        """Each run starts from an empty log and compile cache."""
        arguments = [*self.workload.arguments(), "--threads", str(self.options.threads)]
        history = tvm_peer.History()
        for share in SHARES:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            start = time.perf_counter()
            result = ours.autotune(folder, *arguments, "--time", str(share * self.options.seconds))
            history.append((time.perf_counter() - start, result["time_ms"]))
            self.contestants.append(ours.emitted(f"autotune-{share:.1%}", folder, arguments))
            self.efforts[self.contestants[-1].name] = history[-1][0], result["trials"]
        times = [ms for (ms,) in ours.ask(folder, "SELECT time_ms FROM trials ORDER BY id")]
        self.add_line("autotune", times, history)

    def tune_theirs(self, form: str) -> None:
        settings = (self.folder / form, self.options.threads, self.options.seconds)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            history = fresh.submit(tvm_peer.tune, self.workload, form, *settings).result()
        self.contestants.append(tvm_peer.contestant(form, self.folder / form))
        self.efforts[self.contestants[-1].name] = history[-1][0], len(history)
        self.add_line(self.contestants[-1].name, [ms for _, ms in history], history)

    def compare(self) -> None:
        results = race(self.contestants, self.workload, self.options.threads, ROUNDS)
        theirs = min(r.ms for name, r in results.items() if name.startswith(tvm_peer.NAME))
        print(f"\n{self.workload}, {self.options.threads} threads")
        for name, (seconds, trials) in self.efforts.items():
            ms, error = results[name].ms, results[name].error
            print(f"  {name:14} {seconds:6.1f} s {trials:5} trials {ms:8.4f} ms", end="")
            print(f"  error {error:.0e}  {theirs / ms:.2f}x TVM's best", flush=True)


def run(options: argparse.Namespace) -> None:
    panels = []
    for title, shape in LAYERS.items():
        with tempfile.TemporaryDirectory() as folder:
            layer = Layer(Path(folder), shape, options)
            layer.tune_ours()
            for form in tvm_peer.forms(layer.workload):
                layer.tune_theirs(form)
            layer.compare()
        for unit, lines in (("trials", layer.by_trials), ("seconds", layer.by_seconds)):
            panels.append(plot.Panel(title, unit, "GFLOP/s, best so far", lines, log_x=True))
    if options.plot:
        plot.save(options.plot, panels, columns=2)
