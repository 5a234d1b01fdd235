"""Sequences of differing lengths."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor


class Ragged:
    """Sequences of indices, end to end, which a batch pads with `fill`. With a `table`, an index stands for its row."""

    def __init__(self, sequences: Sequence[Sequence[int]], fill: int, table: Tensor | None = None) -> None:
        self.lengths = torch.from_numpy(np.fromiter(map(len, sequences), np.int64))
        self.starts, self.fill, self.table = self.lengths.cumsum(0) - self.lengths, fill, table
        self.flat = torch.from_numpy(np.fromiter(chain.from_iterable(sequences), np.int64))

    def batch(self, rows: Tensor) -> Tensor:
        """Return those sequences as (N, longest), or with a table as (N, longest, K)."""
        lengths = self.lengths[rows, None]
        positions = torch.arange(int(lengths.max()))
        padded = self.flat[self.starts[rows, None] + positions.minimum(lengths - 1)]
        padded = padded.where(positions < lengths, self.fill)
        return padded if self.table is None else self.table[padded]

    def parts(self) -> list[Tensor]:
        """Return the tensors that hold all of it."""
        return [self.flat, self.lengths] if self.table is None else [self.flat, self.lengths, self.table]
