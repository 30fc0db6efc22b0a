"""Every strategy on a folder of recorded spaces: the optimum over the best found in N trials."""

import argparse
import csv
import os
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import permutations, product
from pathlib import Path
from statistics import mean

import numpy as np

import ours
import plot
from workload import Array

TUNERS = "model,xgb,ga,anneal,random"
MARKS = (8, 17, 33, 50, 100, 200)
CORES = len(os.sched_getaffinity(0))
PEER_FILE = "kernel-tuner.csv"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help=f"of recordings; {PEER_FILE} has a peer's scores")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--tuners", default=TUNERS)
    parser.add_argument("--warm", action="store_true", help="also with another space in the log")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")


def replay(folder: Path, path: Path, tuner: str, seed: int) -> Array:
    """The score after each trial, with the log in `folder`."""
    arguments = ["--tuner", tuner, "--seed", str(seed), "--trials", str(MARKS[-1])]
    result = ours.autotune(folder, "--replay", str(path), "--db", "autotune.db", *arguments)
    latest = "SELECT run FROM trials ORDER BY id DESC LIMIT 1"
    query = f"SELECT time_ms FROM trials WHERE run = ({latest}) ORDER BY id"
    scores = [result["optimum_ms"] / ms if ms else 0 for (ms,) in ours.ask(folder, query)]
    return np.maximum.accumulate(np.pad(scores, (0, MARKS[-1] - len(scores))))


def replay_afresh(tuner: str, job: tuple[Path, int]) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        return replay(Path(folder), job[0], tuner, job[1])


def replay_after(job: tuple[tuple[Path, Path], int]) -> Array:
    (earlier, path), seed = job
    with tempfile.TemporaryDirectory() as folder:
        replay(Path(folder), earlier, "model", seed)
        return replay(Path(folder), path, "model", seed)


def print_warm_starts(paths: list[Path], seeds: int, cold: Array) -> None:
    """For each pair of spaces with the same knobs, the second after a search of the first."""
    with tempfile.TemporaryDirectory() as folder:
        tried = [ours.autotune(Path(folder), "--replay", str(p), "--trials", "20") for p in paths]
    knobs = {path: list(result["config"]) for path, result in zip(paths, tried, strict=True)}
    pairs = [(a, b) for a, b in permutations(paths, 2) if knobs[a] == knobs[b]]
    with ThreadPoolExecutor(CORES) as pool:
        runs = list(pool.map(replay_after, product(pairs, range(seeds))))
    warm = np.reshape(runs, (len(pairs), seeds, MARKS[-1])).mean(axis=1)
    for (a, b), curve in zip(pairs, warm, strict=True):
        print_row(f"  {b.name.split('.')[0][-16:]} after {a.name.split('.')[0][-10:]}", curve)
    if pairs:
        print_row(f"model, {len(pairs)} pairs, warm", warm.mean(axis=0))
        print_row("model, the same, cold", cold[[paths.index(b) for _, b in pairs]].mean(axis=0))


def peer_scores(path: Path) -> dict[int, float]:
    """At each number of trials, the mean over the spaces of the strategy that is best there."""
    scores: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(path.read_text().splitlines()):
        for mark in MARKS:
            if f"score_{mark}" in row:
                scores[mark][row["strategy"]].append(float(row[f"score_{mark}"]))
    return {mark: max(map(mean, by_strategy.values())) for mark, by_strategy in scores.items()}


def print_row(name: str, curve: Array) -> None:
    print(f"{name:36}", *(f"{curve[mark - 1]:6.3f}" for mark in MARKS), flush=True)


def run(options: argparse.Namespace) -> None:
    files = sorted(options.folder.resolve().iterdir())
    paths = [p for p in files if {".csv", ".json"} & {*p.suffixes} and p.name != PEER_FILE]
    if not paths:
        raise SystemExit(f"{options.folder} has no recordings")
    print(f"{f'{len(paths)} spaces, {options.seeds} seeds':36}", *(f"{mark:6}" for mark in MARKS))
    lines: list[plot.Line] = []
    for tuner in options.tuners.split(","):
        with ThreadPoolExecutor(CORES) as pool:
            runs = list(
                pool.map(partial(replay_afresh, tuner), product(paths, range(options.seeds)))
            )
        curves = np.reshape(runs, (len(paths), options.seeds, -1)).mean(axis=1)
        for path, curve in zip(paths, curves, strict=True) if not lines else ():
            print_row(f"  {path.name}", curve)
        print_row(tuner, curves.mean(axis=0))
        if tuner == "model" and options.warm:
            print_warm_starts(paths, options.seeds // 4 or 1, curves)
        lines.append(plot.Line(tuner, range(1, MARKS[-1] + 1), list(curves.mean(axis=0))))
    if (options.folder / PEER_FILE).exists():
        peer = peer_scores(options.folder / PEER_FILE)
        name = "Kernel Tuner's best strategy"
        print(f"{name:36}", *(f"{peer[mark]:6.3f}" if mark in peer else " " * 6 for mark in MARKS))
        lines.append(plot.Line(name, list(peer), list(peer.values()), points_only=True))
    if options.plot:
        plot.save(
            options.plot, [plot.Panel("", "trials", "optimum / best so far", lines, (0.6, 1))]
        )
