"""Images that stay in the cache's file, and are read a batch at a time."""

import copy
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainer.data.images.decode import Frame
from trainer.errors import RunError


class OnDisk:
    """Stands for (N, H, W, C) bytes. Indexing it reads nothing; `np.asarray` and `batch` do."""

    def __init__(self, path: Path, frame: Frame, places: np.ndarray) -> None:
        """The file stays open, so that another run may replace it meanwhile."""
        self.frame, self.places = frame, places
        self.file, self.lock = path.open("rb", buffering=0), threading.Lock()

    def __len__(self) -> int:
        return len(self.places)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), self.frame.height, self.frame.width, self.frame.channels

    def __getitem__(self, rows: np.ndarray | slice) -> "OnDisk":
        some = copy.copy(self)
        some.places = self.places[rows]
        return some

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        pixels = np.empty(self.shape, np.uint8)
        with self.lock:
            for image, place in zip(pixels, self.places.tolist(), strict=True):
                self.file.seek(place * image.nbytes)
                if self.file.readinto(image.data) != image.nbytes:
                    raise RunError(f"{self.file.name} was cut short while in use. Resuming will make it anew.")
        return pixels

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """Let `np.concatenate` join parts of one file without reading them."""
        if function is not np.concatenate:
            return NotImplemented
        joined = copy.copy(self)
        joined.places = np.concatenate([part.places for part in args[0]])
        return joined

    def batch(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(np.asarray(self[rows.numpy()]))

    def parts(self) -> Iterator[Tensor]:
        return map(self.batch, torch.arange(len(self)).split(64))
