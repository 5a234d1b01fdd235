"""The files of the public image sets. torchvision reads them too, but its import alone takes seconds."""

import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

DAMAGED = (OSError, ValueError, EOFError, KeyError, IndexError, pickle.UnpicklingError)
NUMPY = {("multiarray", "_reconstruct"), ("numeric", "_frombuffer"), ("numpy", "ndarray"), ("numpy", "dtype")}


class Arrays(NamedTuple):
    """A whole set: (N, H, W, C) bytes and (N,) class indices, of which the first `known` are for training."""

    images: np.ndarray
    labels: np.ndarray
    known: int
    classes: list[str]


def read_mnist(folder: Path, classes: list[str]) -> Arrays:
    images, labels = (
        [_idx(folder / f"{part}-{name}-ubyte") for part in ("train", "t10k")] for name in ("images-idx3", "labels-idx1")
    )
    return Arrays(np.concatenate(images)[..., None], np.concatenate(labels), len(labels[0]), classes)


def _idx(path: Path) -> np.ndarray:
    content = np.fromfile(path, np.uint8)
    start = 4 + 4 * int(content[3])
    return content[start:].reshape(content[4:start].view(">u4"))


def read_cifar(folder: Path, train: list[str], test: str, meta: str, label: str) -> Arrays:
    batches = [_unpickled(folder / name) for name in (*train, test)]
    planes = torch.from_numpy(np.concatenate([batch["data"] for batch in batches])).view(-1, 3, 32, 32)
    images, labels = planes.permute(0, 2, 3, 1).contiguous(), np.concatenate([batch[f"{label}s"] for batch in batches])
    classes = list(_unpickled(folder / meta)[f"{label}_names"])
    return Arrays(images.numpy(), labels, len(labels) - len(batches[-1]["data"]), classes)


class ArraysOnly(pickle.Unpickler):
    """Unpickles only NumPy arrays, so that a file in the data folder can't run code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "numpy" or (module.rpartition(".")[2], name) not in NUMPY:
            raise pickle.UnpicklingError(f"{module}.{name}")
        return super().find_class(module, name)


def _unpickled(path: Path) -> Any:
    with path.open("rb") as file:
        return ArraysOnly(file, encoding="latin1").load()
