"""The defaults on users' own kinds of data, as a share of the best untuned peer's error.

usage: python benchmarks/suites.py FOLDER [KIND...]

FOLDER/KIND/SET holds train.csv, test.csv, task.json with the `target` and the `task`, and peers.json with each peer's
error on that test file. The kinds are tables, mixed, text and photos.
"""

import json
import statistics
import sys
from pathlib import Path

from harness import cpu_seconds, row, train

DATA = {"tables": "table", "mixed": "table", "text": "text", "photos": "folder"}


def error(scores: dict[str, float], data: str) -> float:
    """Of a table: RMSE, 1 - AUC for two classes, and else log loss. Of texts and photos: the share that is wrong."""
    if data != "table":
        return 1 - scores["accuracy"]
    return scores["rmse"] if "rmse" in scores else 1 - scores["auc"] if "auc" in scores else scores["loss"]


def measure(folder: Path, data: str) -> None:
    peers = {one: json.loads((one / "peers.json").read_bytes()) for one in sorted(folder.iterdir())}
    best = min(next(iter(peers.values())), key=lambda name: statistics.geometric_mean(p[name] for p in peers.values()))
    ratios, before = [], cpu_seconds()
    for one, errors in peers.items():
        task = json.loads((one / "task.json").read_bytes())
        files = f"data.path={one / 'train.csv'}", f"data.test_path={one / 'test.csv'}", f"data.target={task['target']}"
        run = train(f"data={data}", *files, *([f"data.task={task['task']}"] if data == "table" else []))
        ratios.append(error(run["test"], data) / errors[best])
        row(folder.name, one.name, f"{ratios[-1]:.3f} of {best}", f"{run['wall']:.0f} s")
    row(folder.name, "all", f"{statistics.geometric_mean(ratios):.3f}", f"{cpu_seconds() - before:.0f} CPU s")


if __name__ == "__main__":
    for kind in sys.argv[2:] or DATA:
        measure(Path(sys.argv[1], kind), DATA[kind])
