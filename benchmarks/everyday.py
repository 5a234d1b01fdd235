"""Each everyday job, on small and large generated inputs, beside the script in `plain.py` that does the like.

usage: python benchmarks/everyday.py [--rounds N] [WORD...]     (only the jobs that hold one of the words). Needs Linux.

A command is timed whole. A call from Python is timed once both sides have imported all they need.
"""

import argparse
import contextlib
import io
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import PIL.Image
import plain
from harness import TRAIN, TRAINER, measure, row, write_rows

import trainer

TABLE = "data=table model=mlp model.bins=0 data.target=y epochs=1 batch_size=256 figures=false"
TEXT = "data=text model=lstm epochs=1 batch_size=64 figures=false"
PHOTOS = "data=folder model=mlp epochs=1 batch_size=32 figures=false"
GRID = "-m optimizer.lr=0.01,0.02,0.04 seed=0,1,2,3"


class Job(NamedTuple):
    """Our command, the script's arguments, the same from Python, and the line at which ours is done if not its last."""

    command: str
    script: str
    call: Callable[[], object] | None = None
    until: str = ""


def training(overrides: str, script: str) -> Job:
    return Job(f"train {overrides}", script, lambda: trainer.train(overrides.split(), quiet=True))


def predicting(file: str) -> Job:
    def call() -> None:
        trainer.load("table").predict(file).to_csv("out.csv")

    return Job(f"trainer predict table {file} -o out.csv", f"predict {file}", call)


def generating(length: int) -> Job:
    return Job(
        f"trainer generate corpus --length {length}",
        f"generate {length}",
        lambda: trainer.load("corpus").generate("", length),
    )


def translating(file: str) -> Job:
    return Job(
        f"trainer predict pairs {file} -o out.csv",
        f"translate {file}",
        lambda: trainer.load("pairs").predict(Path(file)),
    )


JOBS = {
    "Train on 10,000 rows": training(f"{TABLE} data.path=rows.csv", "table rows.csv"),
    "Read a million rows for training": Job(
        f"train {TABLE} data.path=million.csv time_limit=1s", "read million.csv", until="run "
    ),
    "Predict one row": predicting("row.csv"),
    "Predict a million rows": predicting("million.csv"),
    "Decode 100 photos and train": training(f"{PHOTOS} data.path=photos100", "photos photos100"),
    "Decode 2,000 photos and train": training(f"{PHOTOS} data.path=photos2000", "photos photos2000"),
    "Tokenise 100,000 texts": Job(
        f"train {TEXT} data.path=texts100000.csv time_limit=1s", "text texts100000.csv 0", until="run "
    ),
    "LSTM on 1,000 texts": training(f"{TEXT} data.path=texts1000.csv", "text texts1000.csv 1"),
    "LSTM on 10,000 texts": training(f"{TEXT} data.path=texts10000.csv", "text texts10000.csv 1"),
    "Generate 100 characters": generating(100),
    "Generate 5,000 characters": generating(5000),
    "Translate one sentence": translating("english1.txt"),
    "Translate 5,000 sentences": translating("english5000.txt"),
    "Export an MLP": Job(
        "trainer export table -o out.onnx", "export", lambda: trainer.load("table").export("out.onnx")
    ),
    "Explain a table's model": Job("trainer explain table", "explain rows.csv"),
    "Compare 10 runs": Job("trainer compare runs10", "compare runs10"),
    "Compare 1,000 runs": Job("trainer compare runs1000", "compare runs1000"),
    "A grid of 12 LeNet trials, against one at a time": Job(f"train {GRID}", f"train {GRID} search.jobs=1"),
}


def sentences(count: int, words: int, longest: int) -> list[str]:
    """Of made-up words, the commonest far more common than the rest."""
    random = np.random.RandomState(0)
    vocabulary = np.array(
        ["".join(random.choice(list("abcdefghilmnoprstu"), random.randint(2, 9))) for _ in range(words)]
    )
    return [" ".join(vocabulary[random.zipf(1.2, random.randint(3, longest)) % words]) for _ in range(count)]


def prepare(name: str) -> None:
    """Make the file, the folder or the run of that name, if it is one that a job needs."""
    count = int("".join(filter(str.isdigit, name)) or 0)
    if name in ("rows.csv", "million.csv"):
        write_rows(Path(name), 10_000 if name == "rows.csv" else 1_000_000)
    elif name == "row.csv":
        pd.read_csv(needed("rows.csv"), nrows=1).to_csv(name, index=False)
    elif name.startswith("photos") and count:
        for number in range(count):
            Path(name, "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
            blotches = PIL.Image.fromarray(np.random.randint(256, size=(24, 32, 3), dtype=np.uint8))
            blotches.resize((640, 480)).save(Path(name, "ab"[number % 2], f"{number}.jpg"))
    elif name.startswith("texts"):
        pd.DataFrame({"text": sentences(count, 20_000, 60), "label": np.arange(count) % 2}).to_csv(name, index=False)
    elif name.startswith("english"):
        Path(name).write_text("\n".join(sentences(count, 250, 12)))
    elif name == "table":
        trainer.train([*TABLE.split(), f"data.path={needed('rows.csv')}", "output=table"], quiet=True)
    elif name in ("corpus", "pairs"):
        Path(f"{name}.txt").write_text("\n".join(f"{one}\t{one}" for one in sentences(3000, 250, 12)))
        own = ["model.beam=1", "epochs=3"] if name == "pairs" else ["data.limit=50", "epochs=1"]
        trainer.train([f"data={name}", f"data.path={name}.txt", *own, "figures=false", f"output={name}"], quiet=True)
    elif name.startswith("runs"):
        for number in range(count):
            kept = shutil.ignore_patterns("*.pt", "events*", "explain")
            run = Path(shutil.copytree(needed("table"), f"{name}/{number}", ignore=kept))
            summary, config = json.loads((run / "summary.json").read_bytes()), (run / "config.yaml").read_text()
            summary["val"]["rmse"] += np.random.rand()
            (run / "summary.json").write_text(json.dumps(summary))
            (run / "config.yaml").write_text(config.replace("lr: 0.002", f"lr: {0.001 + number / 1e5:.5f}"))


def needed(name: str) -> str:
    if not Path(name).exists():
        prepare(name)
    return name


def timed(command: str, until: str = "") -> float:
    shutil.rmtree("cache", ignore_errors=True)  # of decoded photos
    program, *words = command.split()
    start = {"train": [TRAIN], "trainer": [TRAINER]}.get(program, [sys.executable, plain.__file__, program])
    done = measure(*start, *words)
    return next(at for at, line in done.lines if line.startswith(until)) if until else done.seconds


def timed_call(call: Callable[[], object]) -> float:
    shutil.rmtree("cache", ignore_errors=True)
    with contextlib.redirect_stdout(io.StringIO()):
        started = time.perf_counter()
        call()
        return time.perf_counter() - started


def cells(ours: Callable[[], float], theirs: Callable[[], float], rounds: int) -> list[str]:
    times = [(ours(), theirs()) for _ in range(rounds)]
    medians = (statistics.median(side) for side in zip(*times, strict=True))
    return [
        *(f"{seconds:.2g}" if seconds < 1 else f"{seconds:.1f}" for seconds in medians),
        f"{statistics.median(a / b for a, b in times):.2f}",
    ]


def run(name: str, job: Job, rounds: int) -> None:
    for word in job.command.split()[2:]:
        needed(word.removeprefix("data.path="))
    by_command, from_python = (
        cells(partial(timed, job.command, job.until), partial(timed, job.script), rounds),
        [""] * 3,
    )
    if job.call:
        script, *arguments = job.script.split()
        sides = [partial(timed_call, one) for one in (job.call, partial(getattr(plain, script), *arguments))]
        if float(by_command[0]) < 5:  # so that imports don't count; in a longer job they are lost
            cells(*sides, 1)
        from_python = cells(*sides, rounds)
    row(name, *by_command, *from_python)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["TRAINER_DATA"] = str(Path(scratch, "cache"))
        row("Job", "Command, s", "Script, s", "Ratio", "From Python, s", "Script's function, s", "Ratio")
        for title, one in JOBS.items():
            if any(word in title for word in asked.words):
                run(title, one, asked.rounds)
