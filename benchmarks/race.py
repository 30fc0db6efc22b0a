"""Times contestants in turn. Each has a process of its own, which is stopped outside its turn,
because the idle threads of one OpenMP runtime would spin against those of another."""

import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection

import numpy as np

from workload import Array, Tensors, Workload

SAMPLE_SECONDS = 2e-4
TURN_SECONDS = 0.03
LEAST_SAMPLES = 3
HOPELESS = 1.5  # a way this much slower than its library's best gets two turns only


class UnsupportedError(Exception):
    """The contestant has no kernel for this workload."""


@dataclass(frozen=True)
class Kernel:
    repeat: Callable[[int], object]
    output: Callable[[], Array]


@dataclass(frozen=True)
class Contestant:
    """Several of one name are a library's ways to do the job, and its fastest counts."""

    name: str
    prepare: Callable[[Tensors, int], Kernel]


@dataclass(frozen=True)
class Result:
    ms: float
    error: float
    turns: Sequence[float] = ()


def error_of(output: Array, expected: Array) -> float:
    """The largest, as a share of the largest output."""
    return float(np.abs(output.reshape(expected.shape) - expected).max() / np.abs(expected).max())


def levelled(results: Sequence[Result]) -> list[float]:
    """Median times, with each round brought to the usual pace. All must have had every turn."""
    logs = np.log([result.turns for result in results])
    paces = np.median(logs - np.median(logs, axis=1, keepdims=True), axis=0)
    return [float(ms) for ms in np.exp(np.median(logs - paces, axis=1))]


def seconds_per_call(kernel: Kernel, calls: int) -> float:
    start = time.perf_counter()
    kernel.repeat(calls)
    return (time.perf_counter() - start) / calls


def take_turn(kernel: Kernel) -> float:
    calls, samples = 1, list[float]()
    kernel.repeat(1)
    while seconds_per_call(kernel, calls) * calls < SAMPLE_SECONDS:
        calls *= 2
    end = time.perf_counter() + TURN_SECONDS
    while len(samples) < LEAST_SAMPLES or time.perf_counter() < end:
        samples.append(seconds_per_call(kernel, calls))
    return 1e3 * statistics.median(samples)


def serve(start: Callable[[], Kernel], threads: int, pipe: Connection) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(OMP_NUM_THREADS=str(threads), OMP_PROC_BIND="true", OMP_PLACES="threads")
    try:
        kernel = start()
    except UnsupportedError:
        pipe.send(None)
        return
    kernel.repeat(1)
    pipe.send(kernel.output())
    while True:
        pipe.recv()
        pipe.send(take_turn(kernel))


class Lane:
    def __init__(self, name: str, start: Callable[[], Kernel], threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.name = name
        self.times: list[float] = []
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(start, threads, theirs))
        self.process.start()
        theirs.close()
        self.output: Array | None = self.pipe.recv()
        self.send_signal(signal.SIGSTOP)

    def send_signal(self, number: int) -> None:
        if self.process.pid and self.process.is_alive():
            os.kill(self.process.pid, number)

    def run_turn(self) -> None:
        self.send_signal(signal.SIGCONT)
        self.pipe.send("your turn")
        self.times.append(self.pipe.recv())
        self.send_signal(signal.SIGSTOP)

    def close(self) -> None:
        self.process.kill()  # without libraries' destructors, which Python may run in any order
        self.process.join()


def race_prepared(
    starts: Sequence[tuple[str, Callable[[], Kernel]]], expected: Array, threads: int, rounds: int
) -> dict[str, Result]:
    """Each name's median time, and its error."""
    lanes: list[Lane] = []
    try:
        for name, start in starts:
            lanes.append(Lane(name, start, threads))
        running = [lane for lane in lanes if lane.output is not None]
        for turn, lane in enumerate(running * rounds):
            rivals = [
                min(other.times) for other in running if other.name == lane.name and other.times
            ]
            if turn < 2 * len(running) or min(lane.times) < HOPELESS * min(rivals):
                lane.run_turn()
    finally:
        for lane in lanes:
            lane.close()
    results = {}
    for lane in sorted(running, key=lambda lane: -statistics.median(lane.times)):
        error = error_of(np.asarray(lane.output), expected)
        results[lane.name] = Result(statistics.median(lane.times), error, lane.times)
    return results


def prepare(contestant: Contestant, workload: Workload, threads: int) -> Kernel:
    return contestant.prepare(Tensors(workload), threads)


def race(
    contestants: Sequence[Contestant], workload: Workload, threads: int, rounds: int
) -> dict[str, Result]:
    starts = [(c.name, partial(prepare, c, workload, threads)) for c in contestants]
    return race_prepared(starts, Tensors(workload).expected(), threads, rounds)
