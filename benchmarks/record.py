"""Records whole spaces of the built-in templates, as files for the search benchmark."""

import argparse
import csv
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import ours

PASSES = 3  # a configuration's least time counts, since neighbours only ever slow it

# Each records its workload's smallest template.
WORKLOADS = {
    "depthwise": "conv2d --shape h=4,w=12,ci=48,co=48,k=3,pad=1,groups=48",
    "pointwise": "conv2d --shape h=14,w=14,ci=64,co=48,k=1 --layout nchw",
    "quantised": "dense --shape m=25,n=40,k=200 --dtype i8",
    "thin": "dense --shape m=300,n=6,k=256",
    "attention": "batch_matmul --shape b=4,m=50,n=70,k=64",
    "product": "batch_matmul --shape b=1,m=40,n=48,k=128",
    "first_layer": "conv2d --shape h=32,w=32,ci=3,co=16,k=3,stride=2,pad=1 --layout nchw",
    "filter": "conv2d --shape h=1,w=24,ci=31,co=32,kh=1,kw=5",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="where to write them")


def record(folder: Path, arguments: list[str], output: Path) -> None:
    templates = ours.autotune(folder, "space", *arguments)["templates"]
    smallest = min(templates, key=lambda template: template["size"])
    trials = len(templates) * (smallest["size"] + 1)  # the templates take turns
    query = "SELECT config, time_ms FROM trials WHERE template = ?"
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(PASSES):
        ours.autotune(folder, *arguments, "--tuner", "gridsearch", "--trials", str(trials))
        for config, ms in ours.ask(folder, query, smallest["name"]):
            times[config].append(ms)
        for path in folder.glob("autotune.db*"):
            path.unlink()
    rows = [
        {**json.loads(config), "time_ms": min(all_ms)}
        for config, all_ms in times.items()
        if json.loads(config) != smallest["default"]  # timed without variables, it would stand out
    ]
    if len(rows) != smallest["size"] - 1:
        raise SystemExit(f"{output}: {len(rows)} of {smallest['size']} configurations were tried")
    with output.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    print(f"{output}: {len(rows)} configurations of {smallest['name']}")


def run(options: argparse.Namespace) -> None:
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, workload in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as folder:
            arguments = ["--task", *workload.split(), "--threads", "1"]
            record(Path(folder), arguments, options.folder / f"{name}.csv")
