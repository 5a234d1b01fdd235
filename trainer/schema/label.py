"""A class as a target."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from trainer.errors import UsageError, suggest
from trainer.schema.batch import MISSING
from trainer.schema.field import Target
from trainer.schema.names import fold

MAX_CLASSES = 2000
YES = {1.0, "yes", "y", "true", "t", "positive", "pos", "是", "有", "阳性", "陽性", "예", "네", "긍정"}


@dataclass(frozen=True)
class Label(Target):
    """One of several named classes."""

    kind = "label"

    classes: list[str]

    @classmethod
    def fit(cls, name: str, labels: Iterable[Any]) -> Self:
        """`labels` are text, integers or Booleans. A class is named by its label's text."""
        classes = sorted(set(map(_format_label, set(labels))) - {""}, key=_order)
        if len(classes) < 2:
            raise UsageError(f"'{name}' has only one class, {classes}, so there is nothing to learn.")
        if len(classes) > MAX_CLASSES:
            raise UsageError(f"'{name}' has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
        return cls(name, classes)

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def affirmative(self) -> str | None:
        """The class that says yes, such as 1, true or positive, if exactly one does."""
        found = [name for name in self.classes if loosely(name) in YES]
        return found[0] if len(found) == 1 and not {loosely(name) for name in self.classes} >= {1, 2} else None

    def describe(self) -> str:
        names = ", ".join(self.classes)
        return f"{self.name} (classification, {self.outputs} classes{f': {names}' if len(names) < 45 else ''})"

    def metadata(self) -> dict[str, Any]:
        return {"classes": self.classes}

    def encode(self, values: np.ndarray) -> Tensor:
        """Return (N,) indices, with MISSING for "". A label may be spelled a little otherwise than its class."""
        indices: dict[Any, int] = {label: index for index, label in enumerate(self.classes)} | {"": MISSING}
        loose_indices = {loosely(label): index for label, index in indices.items()}
        for value in sorted(set(values) - indices.keys(), key=_format_label):
            label = _format_label(value)
            if loosely(label) not in loose_indices:
                raise UsageError(f"The class '{label}' has no training examples. {suggest(label, self.classes)}")
            indices[value] = indices.get(label, loose_indices[loosely(label)])
        return torch.from_numpy(np.fromiter(map(indices.__getitem__, values), np.int64, len(values)))


def _format_label(label: Any) -> str:
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


def loosely(label: str) -> str | float:
    """Return what is left of a label when a spreadsheet or a typist has had it: 001 and 1.0 are both 1."""
    return float(label.replace(",", ".")) if re.fullmatch(r"[-+]?[0-9]+([.,][0-9]+)?", label) else fold(label).lower()


def _order(label: str) -> tuple[float, str]:
    number = loosely(label)
    return number if isinstance(number, float) else float("inf"), label
