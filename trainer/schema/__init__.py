"""What the tensors mean: fields that are fitted on the training split and saved as JSON."""

from dataclasses import dataclass
from typing import Any

import torch

from trainer.schema.batch import MISSING, Batch
from trainer.schema.columns import Columns, objects
from trainer.schema.field import Input, Preprocessor, Target
from trainer.schema.image import Image
from trainer.schema.label import Label
from trainer.schema.labels import Labels
from trainer.schema.number import Forecast, Number, PointForecast
from trainer.schema.ragged import Ragged
from trainer.schema.series import Series
from trainer.schema.subwords import Subwords
from trainer.schema.table import Table
from trainer.schema.task import FigureData, Scores, State
from trainer.schema.text import Text
from trainer.schema.token_targets import NextToken, Sentence, Tags

# Every field, by the `kind` under which it is saved.
FIELDS: dict[str, Any] = {
    field.kind: field
    for side in (
        (Image, Table, Series, Text, Subwords),
        (Label, Labels, Number, Forecast, PointForecast, Tags, NextToken, Sentence),
    )
    for field in side
}


@dataclass(frozen=True)
class Schema[InputT: Input]:
    """The inputs, by name and in the order in which a model gets them, and the targets of a data set."""

    inputs: dict[str, InputT]
    targets: tuple[Target, ...]

    @property
    def input(self) -> InputT:
        """The first input. Only a table with texts or photos has more."""
        return next(iter(self.inputs.values()))

    @property
    def outputs(self) -> int:
        """How many numbers a model gives for each example, or for each token of it."""
        return sum(target.outputs for target in self.targets)

    @property
    def per_token(self) -> bool:
        """Whether a model answers at each token, and not once for each example."""
        return self.targets[0].per_token

    def describe(self) -> str:
        sides = self.inputs.values(), self.targets
        return " -> ".join(", ".join(field.describe() for field in side) for side in sides)

    def example(self, length: int, count: int = 1) -> list[torch.Tensor]:
        """Make up the arguments of a model for `count` examples. Sequences get that `length`."""
        random = torch.Generator().manual_seed(0)
        inputs = [field.preprocessor()(field.example(count, length, random)) for field in self.inputs.values()]
        return inputs + [tensor for target in self.targets for tensor in target.example_inputs(count, length, random)]

    def to_json(self) -> dict[str, Any]:
        inputs = {name: field.to_json() for name, field in self.inputs.items()}
        return {"inputs": inputs, "targets": [target.to_json() for target in self.targets]}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Schema":
        inputs = {name: FIELDS[field["kind"]].from_json(field) for name, field in saved["inputs"].items()}
        return Schema(inputs, tuple(FIELDS[field["kind"]].from_json(field) for field in saved["targets"]))
