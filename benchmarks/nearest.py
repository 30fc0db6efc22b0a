"""Look-ups of shapes that a tuned log lacks, against tuning them and against their defaults."""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import geometric_mean

import ours
from draw import draw
from native import HERE
from race import race
from workload import Workload

ROUNDS = 9


def add_options(parser: argparse.ArgumentParser) -> None:
    lists = [HERE / "workloads.txt", HERE / "resnet18.txt"]
    parser.add_argument("--known", nargs="+", default=lists, type=Path, help="what the log holds")
    parser.add_argument("--unseen", type=Path, help="workloads (default: a random draw)")
    parser.add_argument("--random", type=int, default=24, metavar="N", help="the size of that draw")
    parser.add_argument("--seed", type=int, default=1, help="of that draw")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=3, help="of tuning for each workload")


def read_workloads(folder: Path, text: str) -> list[Workload]:
    (folder / "list.txt").write_text(text)
    return ours.listed(folder, "--workloads", "list.txt")


def compare(
    root: Path, workload: Workload, options: argparse.Namespace
) -> tuple[str, float, float]:
    """The answer's source, and speeds over the tuned one's: of the look-up, and of the default."""
    arguments = [*workload.arguments(), "--threads", str(options.threads)]
    (root / "tuned" / "autotune.db").unlink(missing_ok=True)
    ours.autotune(root / "tuned", *arguments, "--time", str(options.seconds))
    names = ("tuned", "known", "default")
    results = race(
        [ours.emitted(name, root / name, arguments) for name in names],
        workload,
        options.threads,
        ROUNDS,
    )
    tuned, known, default = (results[name].ms for name in names)
    source = ours.autotune(root / "known", "best", *arguments)["source"]
    print(f"{tuned / known:6.2f} {default / known:8.2f}  {source:8} {workload}", flush=True)
    return source, tuned / known, tuned / default


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for folder in ("tuned", "known", "default"):
            (root / folder).mkdir()
        known = read_workloads(root, "\n".join(path.read_text() for path in options.known))
        for workload in known:
            arguments = ["--threads", str(options.threads), "--time", str(options.seconds)]
            ours.autotune(root / "known", *workload.arguments(), *arguments)
        text = options.unseen.read_text() if options.unseen else draw(options.random, options.seed)
        print("the look-up's speed over that of\n tuned  default")
        rows = [compare(root, w, options) for w in read_workloads(root, text) if w not in known]
    print("answers  count  look-up over tuned  default over tuned  least look-up over default")
    for title, sources in (("nearest", ["nearest"]), ("all", ["nearest", "default"])):
        pairs = [(known, default) for source, known, default in rows if source in sources]
        if pairs:
            means = (f"{geometric_mean(speeds):19.3f}" for speeds in zip(*pairs, strict=True))
            print(f"{title:8}{len(pairs):6}", *means, f"{min(a / b for a, b in pairs):27.3f}")
