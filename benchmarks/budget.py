"""What short searches find on a list of workloads, against what a long one finds."""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

import ours
from native import HERE
from race import levelled, race

ROUNDS = 15


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default=HERE / "resnet18.txt", type=Path)
    parser.add_argument("--neighbours", default=HERE / "resnet18_192.txt", type=Path)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--short", default="10", help="seconds")
    parser.add_argument("--long", default="300", help="seconds")
    parser.add_argument("--trials", type=int, default=60, help="of the search with neighbours")
    parser.add_argument("--repeats", type=int, default=3, help="of each search under --warm")
    parser.add_argument("--warm", action="store_true", help="compare warm and cold starts instead")


class Comparison:
    """Each search has a folder, and starts with an empty compile cache."""

    def __init__(self, root: Path, options: argparse.Namespace) -> None:
        self.root, self.threads = root, ["--threads", str(options.threads)]
        self.listed = ["--workloads", str(options.file.resolve())]
        self.efforts: dict[str, tuple[float, int]] = {}
        self.workloads = ours.listed(root, *self.listed)

    def tune(self, name: str, *arguments: str) -> None:
        (self.root / name).mkdir(exist_ok=True)
        result = ours.autotune(self.root / name, *self.threads, *arguments)
        seconds, trials = self.efforts.get(name, (0, 0))
        self.efforts[name] = seconds + result["elapsed_s"], trials + result["trials"]

    def report(self) -> None:
        sums = dict.fromkeys(self.efforts, 0.0)
        for number, workload in enumerate(self.workloads):
            arguments = [*workload.arguments(), *self.threads]
            kernels = [ours.emitted(name, self.root / name, arguments) for name in sums]
            results = race(kernels, workload, int(self.threads[1]), ROUNDS)
            times = levelled([results[name] for name in sums])
            if not number:
                print(*(f"{name:>10}" for name in sums))
            print(*(f"{ms:10.4f}" for ms in times), workload, flush=True)
            for name, ms in zip(sums, times, strict=True):
                sums[name] += workload.count * ms
        print(*(f"{ms:10.4f}" for ms in sums.values()), "ms, summed by occurrence")
        base = statistics.mean(ms for name, ms in sums.items() if name.startswith("long"))
        print(*(f"{ms / base - 1:+10.1%}" for ms in sums.values()), "over the long ones' mean")
        print(*(f"{seconds:10.1f}" for seconds, _ in self.efforts.values()), "seconds")
        print(*(f"{trials:10}" for _, trials in self.efforts.values()), "trials")


def compare_times(c: Comparison, options: argparse.Namespace) -> None:
    c.tune("short", *c.listed, "--time", options.short)
    for workload in c.workloads:
        c.tune("short-each", *workload.arguments(), "--time", options.short)
    c.tune("long", *c.listed, "--time", options.long)


def compare_starts(c: Comparison, options: argparse.Namespace) -> None:
    for repeat in range(1, options.repeats + 1):
        warm = f"warm-{repeat}"
        c.tune(warm, "--workloads", str(options.neighbours.resolve()), "--time", "60")
        shutil.rmtree(c.root / warm / "cache")
        del c.efforts[warm]
        for name, share in (("warm", 1), ("cold", 1), ("long", 3)):
            c.tune(f"{name}-{repeat}", *c.listed, "--trials", str(share * options.trials))


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(Path(folder), options)
        comparison.tune("default", *comparison.listed, "--trials", "0")
        (compare_starts if options.warm else compare_times)(comparison, options)
        comparison.report()
