"""Runs CLBlast's own tuners on the device, once, and keeps each kernel's best parameters. In full
they would take days on a CPU, so each samples its space for a limited time."""

import json
import re
import subprocess
import tempfile

from native import BUILD

FILE = BUILD / "clblast.json"
SECONDS = 100
SMALL = "-m 256 -n 256 -k 256"

# The second run of xgemm gets past its fixed list, to its wide spaces.
RUNS = [
    f"xgemm {SMALL} -fraction 6",
    f"xgemm {SMALL} -fraction 2000",
    "xgemm_direct",
    "xconvgemm -batch_num 1 -fraction 2",
    "xgemv -m 512 -n 512",
]
KERNELS = {"MWG": "Xgemm", "WGS1": "Xgemv", "WGS2": "XgemvFast", "WGS3": "XgemvFastRot"}

Parameters = dict[str, dict[str, int]]


def printed_by(run: str) -> str:
    command = f"timeout {SECONDS} stdbuf -oL clblast_tuner_{run} -runs 3".split()
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def tune() -> Parameters:
    timed: list[tuple[float, str, dict[str, int]]] = []
    for run in RUNS:
        for table in printed_by(run).split("Parameters explored:")[1:]:
            names = table.splitlines()[0].split()
            otherwise = "Xconvgemm" if run.startswith("xconv") else "XgemmDirect"
            kernel = next((KERNELS[name] for name in names if name in KERNELS), otherwise)
            for row in re.findall(r".*results match", table):
                cells = row.split("|")
                values = dict(zip(names, map(int, cells[3].split()), strict=True))
                timed.append((float(cells[7].split()[0]), kernel, values))
    return {kernel: values for _, kernel, values in sorted(timed, key=lambda entry: -entry[0])}


def parameters(device: str) -> Parameters:
    known: dict[str, Parameters] = json.loads(FILE.read_text()) if FILE.exists() else {}
    if device not in known:
        print("CLBlast is being tuned, which takes some minutes", flush=True)
        known[device] = tune()
        FILE.write_text(json.dumps(known))
    return known[device]
