"""Which split each row is in. It is saved with a run, so that a later change of rules can't move a row."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from trainer.errors import UsageError

SPLIT_COUNT = 3


@dataclass(frozen=True)
class SplitMembership:
    """The outcome of splitting.

    Attributes:
        flags: For each row that was read, bit 0 if it is in train, bit 1 for validation and bit 2 for test.
        folds: For each training row of an ensemble, the member that holds it out.
    """

    flags: np.ndarray
    folds: np.ndarray | None = None

    @classmethod
    def from_rows(cls, split_rows: Sequence[np.ndarray], row_count: int) -> Self:
        flags = np.zeros(row_count, np.uint8)
        for bit, rows in enumerate(split_rows):
            flags[rows] |= 1 << bit
        return cls(flags)

    def get_rows(self, row_count: int) -> list[np.ndarray]:
        """Return the row indices of train, validation and test, for data that has `row_count` rows."""
        if row_count != len(self.flags):
            raise UsageError(
                f"The data has changed since this run was saved: it has {row_count:,} rows; expected "
                f"{len(self.flags):,}. Restore it, point data.path or data.root at a copy of it, or start a new run."
            )
        return [np.flatnonzero(self.flags & (1 << bit)) for bit in range(SPLIT_COUNT)]

    def to_json(self) -> dict[str, Any]:
        folds = None if self.folds is None else _encode_array(self.folds.astype("<u2"))
        return {"flags": _encode_array(self.flags), "folds": folds}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(
            _decode_array(saved["flags"], "u1"), _decode_array(saved["folds"], "<u2") if saved["folds"] else None
        )


def _encode_array(array: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()


def _decode_array(text: str, dtype: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
