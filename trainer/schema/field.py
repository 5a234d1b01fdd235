"""The base classes of fields. A field is a frozen dataclass that holds what was fitted on the training split."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any, ClassVar, get_args

import torch
from torch import Tensor, nn

from trainer.schema.batch import MISSING


class Preprocessor(nn.Module):
    """Turns encoded values into a model's input. Training, prediction and the exported graph all use it."""

    def once(self, encoded: Tensor) -> Tensor:
        """Do what is done once for each row, on the CPU, when the data is loaded."""
        return encoded

    def per_batch(self, stored: Tensor) -> Tensor:
        """Do what would take too much memory to do once. It runs on the device."""
        return stored

    def forward(self, encoded: Tensor) -> Tensor:
        return self.per_batch(self.once(encoded))


@dataclass(frozen=True)
class Field(ABC):
    """An input or a target. An attribute that is added later needs a default, since older runs lack it."""

    kind: ClassVar[str]
    predict_batch_size: ClassVar[int | None] = None  # where the training batch size would be too small

    @abstractmethod
    def encode(self, values: Any) -> Any:
        """Turn a column's values into a tensor with an entry for each row, or into a `Ragged`."""

    def describe(self) -> str:
        """Return a few words for the run's header."""
        return self.kind

    def metadata(self) -> dict[str, Any]:
        """Return what an exported model says about this field."""
        return {}

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind} | asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Any:
        return _restore(cls, saved)


@dataclass(frozen=True)
class Input(Field):
    """What a model is given. `encode` doesn't scale: its result is what an exported model takes.

    Attributes:
        free_axes: The leading dimensions of an encoded batch that may have any size.
        class_monitor: The metric that chooses a classifier's best weights on such inputs.
    """

    free_axes: ClassVar[tuple[str, ...]] = ("batch",)
    class_monitor: ClassVar[str] = "accuracy"

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one example as a model gets it."""

    def preprocessor(self) -> Preprocessor:
        return Preprocessor()

    def example(self, count: int, length: int, random: torch.Generator) -> Tensor:
        """Make up `count` encoded rows, with which an export is traced and checked. Sequences get that `length`."""
        return torch.randn(count, *self.shape, generator=random)

    def misfit(self, values: Any) -> str | None:
        """Return why this field, which another run fitted, makes no sense of these values, if it doesn't."""
        return None

    def stored_columns(self) -> dict[str, list[int]]:
        """Return, for an input made of a file's columns, where each stands on the last axis of what `once` gives."""
        return {}

    def preview(self, inputs: Tensor) -> Tensor | str:
        """Show a batch of a model's inputs: as (N, C, H, W) pictures from 0 to 1, or as a line for each."""
        return "\n".join(" ".join(f"{value:6.2f}" for value in row) for row in inputs[:8].flatten(1)[:, :16].tolist())


@dataclass(frozen=True)
class Target(Field):
    """What a model learns to answer. `encode` gives what the loss takes.

    Attributes:
        per_token: Whether there is an answer at each token, and not one for each example.
        causal: Whether the answer at a token may depend only on the tokens up to it.
        continuous: Whether it is a quantity, and not a choice.
    """

    per_token: ClassVar[bool] = False
    causal: ClassVar[bool] = False
    continuous: ClassVar[bool] = False

    name: str

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many of a model's outputs belong to this target."""

    def count(self, encoded: Tensor) -> Tensor:
        """Return, for each output, how often it is right: a count, or for `Labels` a share. A number has 0."""
        return (
            torch.zeros(self.outputs)
            if self.continuous
            else encoded[encoded != MISSING].bincount(minlength=self.outputs)
        )

    def example_inputs(self, count: int, length: int, random: torch.Generator) -> list[Tensor]:
        """Make up what a model is given of the examples' targets, as in teacher forcing."""
        return []


def _restore(kind: Any, saved: Any) -> Any:
    """Rebuild the dataclasses, and lists of them, that `asdict` made into dictionaries."""
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{one.name: _restore(one.type, saved[one.name]) for one in fields(kind) if one.name in saved})
    items = [item for item in get_args(kind) if is_dataclass(item)]
    return [_restore(items[0], one) for one in saved] if items else saved
