"""Examples as a source has read them, before any field has encoded them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Columns:
    """Arrays with an entry for each row. All but `inputs` may be left out.

    Attributes:
        inputs: What each input field encodes, by the input's name: an array, or a dictionary of arrays.
        targets: Each target's values, by its name. A gap is NaN among numbers, and "" among classes.
        shown: The columns that `trainer predict` writes before its answers.
        places: Where each row stands in the user's files: a row's number, or a file's path.
        names: What figures call each row. The default is its place.
        problems: What is wrong with each row, or "".
        failed: Whether that problem makes the row unusable. Its inputs are then stand-ins.
        origins: The split that each row was given for: "train", "val" or "test"; or "" for a mere placeholder.
        digests: A hash of each row, for the source's own use.
        groups: Whom each row is about. Rows of one group stay in one split, and "" is none.
        times: Numbers by which the rows are split in order, instead of at random.
    """

    inputs: dict[str, Any]
    targets: dict[str, Any] = field(default_factory=dict)
    shown: dict[str, Any] = field(default_factory=dict)
    places: Any = None
    names: Any = None
    problems: Any = None
    failed: Any = None
    origins: Any = None
    digests: Any = None
    groups: Any = None
    times: Any = None

    def __post_init__(self) -> None:
        if self.places is None:
            first = next(iter(self.inputs.values()))
            self.places = np.arange(len(next(iter(first.values())) if isinstance(first, dict) else first)) + 1
        if self.problems is None:
            self.problems = np.full(len(self), "", object)
        elif self.failed is None:
            self.problems = np.where((given := np.asarray(self.problems, object)).astype(bool), given, "")
        if self.failed is None:
            self.failed = self.problems != ""
        if self.origins is None:
            self.origins = np.full(len(self), "train")

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: np.ndarray | slice) -> "Columns":
        return Columns(**_map(lambda values: values[rows], vars(self)))

    @staticmethod
    def join(parts: Iterable["Columns"]) -> "Columns":
        """Put the rows of several parts, which have the same columns, one after another."""
        first, *rest = parts
        if not rest:
            return first
        return Columns(**_map(lambda *values: np.concatenate(values), vars(first), *map(vars, rest)))

    def fail(self, rows: np.ndarray, problem: str) -> None:
        """Mark the rows of a mask as unusable. One that has already failed keeps its first problem."""
        self.problems[rows & ~self.failed] = problem
        self.failed |= rows

    def place(self, row: int) -> str:
        return f"row {self.places[row]}" if self.places.dtype.kind == "i" else str(self.places[row])

    def name(self, row: int) -> Any:
        return self.place(row) if self.names is None else self.names[row]


def objects(items: Collection[Any]) -> np.ndarray:
    """Return a one-dimensional array of the items, even where they are lists."""
    return np.fromiter(items, object, len(items))


def _map(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply a function to the arrays that stand at the same place in nested dictionaries."""
    if isinstance(first, dict):
        return {key: _map(function, first[key], *(other[key] for other in others)) for key in first}
    return None if first is None else function(first, *others)
