"""What a trained model costs to use. Needs Linux.

usage: python benchmarks/using.py memory        prediction for 300,000 and 3,000,000 generated rows
       python benchmarks/using.py int8 [RUN]    ResNet-20 on CIFAR-10, which is trained unless its RUN is given
       python benchmarks/using.py figures       `train` with and without its figures
"""

import statistics
import sys
import tempfile
from pathlib import Path

from harness import TRAIN, TRAINER, measure, row, write_rows


def memory(folder: Path) -> None:
    write_rows(folder / "table.csv", 10_000)
    measure(TRAIN, "data=table", "model=mlp", "data.path=table.csv", "data.target=y", "epochs=1", cwd=folder)
    row("Rows", "Seconds", "Peak MB")
    for count in (300_000, 3_000_000):
        write_rows(folder / "new.csv", count)
        done = measure(TRAINER, "predict", "latest", "new.csv", "-o", "out.csv", cwd=folder)
        assert sum(1 for _ in (folder / "out.csv").open()) == count + 1
        row(f"{count:,}", f"{done.seconds:.1f}", done.megabytes)


def int8(folder: Path, run: str = "") -> None:
    if not run:
        measure(TRAIN, "model=resnet", "data=cifar10", cwd=folder)
    trained = Path(run).absolute() if run else "latest"
    done = measure(TRAINER, "export", trained, "-o", "resnet.onnx", "--int8", cwd=folder)
    print(*(line for _, line in done.lines), sep="\n")


def figures(folder: Path) -> None:
    rounds = [[measure(TRAIN, f"figures={drawn}", cwd=folder).seconds for drawn in (True, False)] for _ in range(5)]
    row("With figures", "Without")
    row(*(f"{statistics.median(seconds):.1f}" for seconds in zip(*rounds, strict=True)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"memory": memory, "int8": int8, "figures": figures}[sys.argv[1]](Path(scratch), *sys.argv[2:])
