"""A lab on loopback: its overhead, many workers, a long way round, and a long run."""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import ours
from native import BUILD, HERE

TINY = ["--task", "dense", "--shape", "m=1,n=1,k=1", "--threads", "1"]
ROUNDS = 5
PARTS = ("overhead", "scaling", "distance", "soak")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--workers", type=int, default=64, help="for scaling")
    parser.add_argument("--round-trip", type=float, default=20, metavar="MS", help="for distance")
    parser.add_argument("--trials", type=int, default=50_000, help="for soak")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Lab:
    def __init__(self, folder: Path, stack: ExitStack, workers: int, round_trip_ms: float) -> None:
        self.folder, self.stack = folder, stack
        port = way_in = free_port()
        self.tracker = self.start("tracker", "tracker", "--dir", "tracker", "--port", str(port))
        if round_trip_ms:
            way_in = free_port()
            numbers = map(str, (way_in, port, round_trip_ms / 2e3))
            self.start("relay", str(HERE / "delay.py"), *numbers, program=sys.executable)
        file, address = folder / "tracker" / "lab.json", f"127.0.0.1:{way_in}"
        while not file.exists():
            time.sleep(0.1)
        reach = ["--lab", str(file), "--tracker", address]
        self.workers = [
            self.start("worker", "worker", *reach, "--key", "k") for _ in range(workers)
        ]
        while len(ours.autotune(folder, "devices", *reach)) < workers:
            pass
        self.options = ["--lab", str(file), "--rpc-tracker", address, "--rpc-key", "k"]

    def start(self, name: str, *arguments: str, program: str = str(BUILD / "autotune")) -> int:
        (self.folder / name).mkdir(exist_ok=True)
        environment = {**os.environ, "TMPDIR": str(self.folder / name)}
        process = self.stack.enter_context(
            subprocess.Popen(
                [program, *arguments],
                cwd=self.folder,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        )
        self.stack.callback(process.kill)
        return process.pid


@contextmanager
def lab(workers: int, round_trip_ms: float = 0) -> Iterator[Lab]:
    """Its log has the built-in templates' few configurations, so that later trials all sleep."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, ExitStack() as stack:
        ours.autotune(Path(name), *TINY, "--trials", "999")
        shutil.copy(Path(name) / "autotune.db", Path(name) / "start.db")
        yield Lab(Path(name), stack, workers, round_trip_ms)


def sleeper(folder: Path, ms: float, trials: int) -> list[str]:
    """The arguments of a run. Flags are part of a record's key, so the time goes in the file."""
    shutil.copy(folder / "start.db", folder / "autotune.db")
    text = (HERE / "sleeper.c").read_text().replace("MICROSECONDS", str(round(1e3 * ms)))
    (folder / "sleeper.c").write_text(text)
    return [*TINY, "--template", "sleeper.c", "--trials", str(trials)]


def count_sleepers(folder: Path) -> int:
    query = "SELECT count(DISTINCT config) FROM trials WHERE template = 'sleeper' AND status = 'ok'"
    return int(ours.ask(folder, query)[0][0])


def ms_per_trial(folder: Path, ms: float, trials: int, *options: str) -> float:
    """Of the whole command, with its start and its final."""
    result = ours.autotune(folder, *sleeper(folder, ms, trials), *options)
    if count_sleepers(folder) != trials:
        raise SystemExit(f"only {count_sleepers(folder)} of {trials} trials slept")
    return 1e3 * float(result["elapsed_s"]) / trials


def overhead(_: argparse.Namespace) -> None:
    with lab(1) as one:
        for ms, trials in ((1, 3000), (25, 400)):
            turns = [
                ms_per_trial(one.folder, ms, trials, "--tuner", "random", *way)
                for way in [[], one.options] * ROUNDS
            ]
            here, there = turns[::2], turns[1::2]
            more = median(b - a for a, b in zip(here, there, strict=True))
            print(f"{ms} ms kernels: {median(here):.2f} ms a trial here, {more:+.2f} in the lab")


def scaling(options: argparse.Namespace) -> None:
    rates = []
    for workers in (1, options.workers):
        with lab(workers) as many:
            rates.append(1e3 / ms_per_trial(many.folder, 100, 500 * workers, *many.options))
        print(f"{workers} workers, 100 ms kernels: {rates[-1]:.1f} trials a second", end=", ")
        print(
            f"{rates[-1] / rates[0] / workers:.1%} of linear, {rates[-1] / 10 / workers:.1%} busy"
        )


def distance(options: argparse.Namespace) -> None:
    with lab(4, options.round_trip) as far:
        for ms, trials in ((100, 2000), (5, 40000)):
            busy = ms / 4 / ms_per_trial(far.folder, ms, trials, *far.options)
            print(f"4 workers {options.round_trip:g} ms away, {ms} ms kernels: {busy:.1%} busy")


def footprint(process: int, folder: Path) -> str:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    descriptors = len(list(Path(f"/proc/{process}/fd").iterdir()))
    disk = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout.split()[0]
    return f"{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:7.1f} {descriptors:3} {disk:>5}"


def soak(options: argparse.Namespace) -> None:
    print("trials; MiB, descriptors and KiB of files (but the log) of tuner, worker and tracker")
    with lab(2) as two:
        user = two.start("user", *sleeper(two.folder, 1, options.trials), *two.options)
        for share in (0.1, 0.4, 0.7, 0.97):
            while ours.ask(two.folder, "SELECT max(id) FROM trials")[0][0] < share * options.trials:
                time.sleep(0.2)
            programs = {"user": user, "worker": two.workers[0], "tracker": two.tracker}
            print(
                f"{share * options.trials:6.0f}",
                *(footprint(p, two.folder / n) for n, p in programs.items()),
                flush=True,
            )
        os.waitid(os.P_PID, user, os.WEXITED | os.WNOWAIT)
        print(f"{count_sleepers(two.folder)} distinct trials logged")


def run(options: argparse.Namespace) -> None:
    for part in (overhead, scaling, distance, soak):
        if part.__name__ in options.parts:
            part(options)
