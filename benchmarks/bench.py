"""The benchmarks; docs/benchmarks.md has their method. Start them with ./dev bench NAME."""

import argparse

import against_tvm
import budget
import gpu
import kernels
import lab
import large_log
import main_job
import nearest
import network
import own_code
import plain_c
import record
import search

BENCHMARKS = {
    "conv2d": main_job,
    "kernels": kernels,
    "search": search,
    "record": record,
    "budget": budget,
    "tvm": against_tvm,
    "log": large_log,
    "nearest": nearest,
    "lab": lab,
    "own": own_code,
    "c": plain_c,
    "gpu": gpu,
    "network": network,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    names = parser.add_subparsers()
    for name, module in BENCHMARKS.items():
        options = names.add_parser(name, help=module.__doc__)
        options.set_defaults(run=module.run)
        if hasattr(module, "add_options"):
            module.add_options(options)
    parser.set_defaults(run=main_job.run)
    chosen = parser.parse_args()
    chosen.run(chosen)


if __name__ == "__main__":
    main()
