"""Runs `train` as a user does, and reads what it left."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

TRAIN = str(Path(sys.executable).with_name("train"))
TRAINER = str(Path(sys.executable).with_name("trainer"))


def train(*overrides: str) -> dict[str, Any]:
    """The run's summary, with the whole command's time as `wall`."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run([TRAIN, *overrides, f"output={folder}"], check=True, stdout=subprocess.DEVNULL)
        wall = time.perf_counter() - started
        return json.loads(Path(folder, "summary.json").read_text()) | {"wall": wall}


class Measured(NamedTuple):
    """Each line that a command printed, with the seconds at which it came."""

    lines: list[tuple[float, str]]
    seconds: float
    megabytes: int


def measure(*command: object, cwd: Path | None = None) -> Measured:
    """Time and peak memory, which is that of the largest process. Needs Linux."""
    started = time.perf_counter()
    options = {"cwd": cwd, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(list(map(str, command)), **options) as process:
        lines = [(time.perf_counter() - started, line.rstrip()) for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, "\n".join(line for _, line in lines)
    return Measured(lines, time.perf_counter() - started, usage.ru_maxrss >> 10)


def cpu_seconds() -> float:
    """Of all the commands that have ended."""
    return os.times().children_user + os.times().children_system


def write_rows(path: Path, count: int) -> None:
    """A part at a time: a command's peak memory starts from that of the process that runs it."""
    draw = np.random.RandomState(0)
    for first in range(0, count, 10_000):
        ids = pd.RangeIndex(first, first + 10_000, name="id")
        frame = pd.DataFrame(draw.randn(10_000, 10).round(4), ids).add_prefix("x")
        frame = frame.assign(town=[f"town {n}" for n in draw.randint(50, size=10_000)], y=frame["x0"])
        frame.to_csv(path, mode="a" if first else "w", header=not first)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
