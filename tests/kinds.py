"""A small job for every kind of data, with its files under `data/`."""

import struct
from pathlib import Path

import numpy as np
import pandas as pd
from support import write_photos, write_table
from texts import write_text

KINDS = ("sample", "folder", "table", "several", "series", "text", "tagged", "corpus", "pairs")
# Each job's `data` option.
JOBS = {"sample": "fashion_sample", "several": "table", "public": "mnist", "himmelblau": "himmelblau"}
JOBS = {kind: JOBS.get(kind, kind) for kind in (*KINDS, "public", "himmelblau")}
SMALL = "model.hidden=16", "model.embedding=8"


def write_series(path, days=200):
    dates = pd.date_range("2024-01-01", periods=days)
    values = 5000 + 1000 * np.sin(np.arange(days) * 2 * np.pi / 7) + np.random.RandomState(0).randn(days) * 50
    pd.DataFrame({"day": dates.strftime("%Y-%m-%d"), "sales": values.round(1), "ads": np.arange(days) % 5}).to_csv(
        path, index=False
    )


def write_idx(folder):
    """40 training and 40 test images of noise, in MNIST's format."""
    Path(folder).mkdir(parents=True)
    for part in ("train", "t10k"):
        images = struct.pack(">4I", 0x803, 40, 28, 28) + np.random.bytes(40 * 784)
        Path(folder, f"{part}-images-idx3-ubyte").write_bytes(images)
        Path(folder, f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 40) + bytes(range(10)) * 4)


def job(kind):
    """The overrides, and the labelled file or folder."""
    Path("data").mkdir(exist_ok=True)
    if kind == "sample":
        return ["data.limit=64", "batch_size=32", "epochs=2"], None
    if kind == "public":
        write_idx("public/MNIST/raw")
        return ["data=mnist"], None
    if kind == "himmelblau":
        return ["data=himmelblau"], None
    if kind == "folder":
        write_photos("data/photos", ("貓", "=1+1", "[red]"))
        return ["data=folder", "data.path=data/photos", "data.size=40", "model=lenet", "epochs=2"], "data/photos"
    if kind in ("table", "several"):
        sold = pd.date_range("2020-01-13", periods=120, freq="9D").strftime("%d/%m/%Y")
        write_table("data/table.csv", id=[f"h{n:03}" for n in range(120)], sold=sold, rooms=[1, 2, None, 4, 7] * 24)
        target = "price" if kind == "table" else "[price,grade]"
        overrides = [
            "data=table",
            "data.path=data/table.csv",
            f"data.target={target}",
            "model.width=16",
            "model.bins=4",
        ]
        return [*overrides, "epochs=3"], "data/table.csv"
    if kind == "series":
        write_series("data/sales.csv")
        overrides = ["data=series", "data.path=data/sales.csv", "data.target=sales", "data.window=9", "data.horizon=3"]
        return [*overrides, "epochs=2"], "data/sales.csv"
    write_text(kind)
    Path("data.txt").replace("data/text.txt")
    own = {"corpus": ["data.length=16"], "pairs": ["data.limit=200", "batch_size=16"]}.get(kind, [])
    return [f"data={kind}", "data.path=data/text.txt", *SMALL, *own, "epochs=2"], "data/text.txt"
