"""Any number of classes as a target."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainer.schema.field import Target
from trainer.schema.label import Label


@dataclass(frozen=True)
class Labels(Target):
    """The classes that a cell lists, with `separator` between them. An empty cell has none."""

    kind = "labels"

    classes: list[str]
    separator: str

    @classmethod
    def fit(cls, name: str, cells: Iterable[str], separator: str) -> "Labels":
        return cls(
            name, Label.fit(name, (one for cell in set(cells) for one in labels_in(cell, separator))).classes, separator
        )

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def describe(self) -> str:
        return f"{self.name} (any of {self.outputs} labels)"

    def metadata(self) -> dict[str, Any]:
        return {"classes": self.classes}

    def encode(self, values: np.ndarray) -> Tensor:
        """Return (N, classes) floats, 1 where a row has the class."""
        each = [labels_in(cell, self.separator) for cell in values]
        indices = Label(self.name, self.classes).encode(np.array([one for own in each for one in own], object))
        encoded = torch.zeros(len(values), self.outputs)
        encoded[np.repeat(np.arange(len(each)), list(map(len, each))), indices] = 1
        return encoded

    def count(self, encoded: Tensor) -> Tensor:
        """Return the share of the rows that have each class."""
        return encoded.mean(0)


def labels_in(cell: str, separator: str) -> list[str]:
    return [label for part in cell.split(separator) if (label := part.strip())]
