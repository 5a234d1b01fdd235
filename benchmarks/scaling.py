"""Time and peak memory of one epoch at the usual size and at ten times it, on generated data. Needs Linux.

usage: python benchmarks/scaling.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import TRAIN, measure, row
from PIL import Image


def report(title: str, folder: Path, *overrides: str) -> None:
    done = measure(TRAIN, *overrides, "epochs=1", cwd=folder)
    row(title, f"{done.seconds:.1f}", done.megabytes)


def table(folder: Path, rows: int) -> None:
    draw = np.random.RandomState(0)
    frame = pd.DataFrame({f"x{n}": draw.randn(rows).round(4) for n in range(10)} | {"y": draw.randn(rows).round(4)})
    frame.assign(town=[f"town {n}" for n in draw.randint(50, size=rows)]).to_csv(folder / "table.csv", index=False)
    report(f"{rows:,} rows", folder, "data=table", "model=mlp", "data.path=table.csv", "data.target=y")


def photos(folder: Path, count: int) -> None:
    draw = np.random.RandomState(0)
    for index in range(count):
        (home := folder / f"photos{count}" / f"class{index % 5}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(draw.randint(256, size=(12, 16, 3), dtype=np.uint8)).resize((320, 240)).save(
            home / f"{index}.jpg"
        )
    shared = "data=folder", f"data.path=photos{count}", "data.root=cache", "model=softmax", "batch_size=32"
    report(f"{count:,} photos", folder, *shared)
    report(f"{count:,} photos at 224 pixels, streamed", folder, *shared, "data.size=224", "data.memory=0")


if __name__ == "__main__":
    row("Data", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        for scale in (1, 10):
            table(Path(scratch), 20_000 * scale)
            photos(Path(scratch), 600 * scale)
