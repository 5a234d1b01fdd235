"""What a trial costs beyond its steps, whether a long sweep leaks, and what pruning saves. Needs Linux's /proc.

usage: python benchmarks/sweeps.py [overhead] [pruning]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import TRAIN, row

SEARCH = (
    "model=lenet data=fashion_mnist data.limit=3000 epochs=10 search.trials=30 "
    "optimizer.lr=tag(log,interval(1e-4,1)) optimizer.weight_decay=tag(log,interval(1e-4,1))"
)


def usage(pid: int) -> tuple[int, int]:
    """Megabytes in memory and open files, of a process and its children."""
    pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    pages = sum(int(Path(f"/proc/{one}/statm").read_text().split()[1]) for one in pids)
    return pages * 4096 >> 20, sum(len(list(Path(f"/proc/{one}/fd").iterdir())) for one in pids)


def summaries(folder: str) -> list[dict]:
    paths = sorted(Path(folder).glob("*/summary.json"), key=lambda path: int(path.parent.name))
    return [json.loads(path.read_text()) for path in paths]


def overhead() -> None:
    """From one trial's end to the next one's, less the time in its epochs. Test scoring counts as overhead."""
    overrides = "model=lenet", "data=fashion_mnist", "data.limit=1000", "epochs=1", "seed=range(102)"
    with tempfile.TemporaryDirectory() as folder:
        command = [TRAIN, "-m", *overrides, f"output={folder}"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as sweep:
            lines = (line for line in sweep.stderr or [] if line.startswith("trial"))
            ends = [(time.perf_counter(), *usage(sweep.pid)) for _, _ in zip(range(101), lines, strict=False)]
            list(lines)
        spent = [run["seconds"] for run in summaries(folder)]
    extra = [ends[trial][0] - ends[trial - 1][0] - spent[trial] for trial in range(1, 101)]
    row("Overhead of a trial", f"median {statistics.median(extra):.3f} s", f"most {max(extra):.3f} s")
    for trial in (10, 50, 100):
        row(f"After trial {trial}", f"{ends[trial][1]} MB", f"{ends[trial][2]} open files")


def pruning() -> None:
    row("Search", "Pruning", "Epochs", "Winner's validation", "Its test")
    for method in [word for word in ("random", "tpe") if word in sys.argv] or ("random", "tpe"):
        for prune in ("false", "true"):
            with tempfile.TemporaryDirectory() as folder:
                command = [TRAIN, "-m", f"search={method}", f"search.prune={prune}", *SEARCH.split()]
                subprocess.run([*command, f"output={folder}"], check=True, stdout=subprocess.DEVNULL)
                runs = summaries(folder)
            best = max((run for run in runs if run["status"] == "finished"), key=lambda run: run["val"]["accuracy"])
            scores = (f"{best[split]['accuracy']:.4f}" for split in ("val", "test"))
            row(method, prune, sum(run["epochs"] for run in runs), *scores)


if __name__ == "__main__":
    for benchmark in (overhead, pruning):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
