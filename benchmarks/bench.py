"""The benchmarks; docs/benchmarks.md has their method. Start them with ./dev bench NAME."""

import argparse

import kernels
import main_job


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    names = parser.add_subparsers(dest="name")
    names.add_parser("conv2d", help=main_job.__doc__)
    kernels.add_options(names.add_parser("kernels", help=kernels.__doc__))
    options = parser.parse_args()
    if options.name == "kernels":
        kernels.run(options)
    else:
        main_job.run()


if __name__ == "__main__":
    main()
