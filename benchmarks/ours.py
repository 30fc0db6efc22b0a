"""autotune as a user meets it: the command, and the C that it emits."""

import ctypes
import json
import os
import shlex
import sqlite3
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from native import BUILD, address, build_driver
from race import Contestant, Kernel
from workload import Tensors, Workload, aligned


def autotune(folder: Path, *arguments: str) -> Any:
    """Runs it with the log and the compile cache in `folder`."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
    environment.pop("AUTOTUNE_DB", None)
    command = [str(BUILD / "autotune"), *arguments, "--json"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)}\n{done.stderr}")
    return json.loads(done.stdout)


def listed(folder: Path, *arguments: str) -> list[Workload]:
    entries = autotune(folder, "tasks", *arguments)["workloads"]
    return [Workload(entry["task"], entry["workload"], entry["count"]) for entry in entries]


def ask(folder: Path, query: str, *parameters: object) -> list[Any]:
    """The rows that a query on the log in `folder` gives."""
    with closing(sqlite3.connect(folder / "autotune.db")) as connection:
        return connection.execute(query, parameters).fetchall()


def prepare(path: Path, tensors: Tensors, _threads: int) -> Kernel:
    library, driver = ctypes.CDLL(str(path)), ctypes.CDLL(str(build_driver("repeat")))
    library.k_workspace_size.restype = ctypes.c_size_t
    workspace = aligned(np.zeros(library.k_workspace_size(), np.uint8))
    arrays = [*tensors.operands(), workspace]
    if tensors.workload.task != "batch_matmul":
        library.k_packed_size.restype = ctypes.c_size_t
        arrays[1] = aligned(np.zeros(library.k_packed_size(), np.uint8))
        library.k_pack(address(tensors.weights), address(arrays[1]))
    pointers = (ctypes.c_void_p * 8)(*map(address, arrays))
    return Kernel(partial(driver.repeat, library.k, pointers), lambda: arrays[-2])


def emitted(name: str, folder: Path, arguments: list[str]) -> Contestant:
    """Emits C from the log in `folder`, and builds it as `emit` says to."""
    answer = autotune(folder, "emit", *arguments, "--name", "k", "-o", f"{name}.c")
    command = f"{answer['cc']} {name}.c -shared -fPIC -o {name}.so {answer['cflags']}"
    subprocess.run(shlex.split(command), cwd=folder, check=True)
    return Contestant(name, partial(prepare, folder / f"{name}.so"))
