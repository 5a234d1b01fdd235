"""The numeric features of tables and series: values, marks for gaps, and the calendar. A date is days since 1970."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trainer.schema.field import Preprocessor
from trainer.schema.number import Number

Cells = Mapping[str, np.ndarray]  # by column: floats with NaN for gaps, or text
CYCLES = {"day": 1.0, "week": 7.0, "year": 365.2425}


class Feature(NamedTuple):
    """One number made from the column at `place`: its value, whether it `marks_gap`, or a wave of that `period`."""

    name: str
    place: int
    marks_gap: bool = False
    period: float = 0.0
    shift: float = 0.0


def cycles_in(days: np.ndarray) -> list[str]:
    """Return the cycles that the dates both resolve and cover twice. With less, a cycle is only a name for a date."""
    distinct = np.unique(days[~np.isnan(days)])
    if len(distinct) < 3:
        return []
    step, span = np.median(np.diff(distinct)), distinct[-1] - distinct[0]
    return [name for name, length in CYCLES.items() if step < length / 2 and span >= 1.9 * length]


def calendar_features(column: str, place: int, cycles: list[str]) -> list[Feature]:
    return [
        Feature(f"{column} ({wave} of {cycle})", place, period=CYCLES[cycle], shift=shift)
        for cycle in cycles
        for wave, shift in (("sin", 0.0), ("cos", math.pi / 2))
    ]


class Standardiser(Preprocessor):
    """(..., columns) float64 to (..., features) float32. A gap becomes `gap`, of which 0 is the mean.

    Scaling is in double precision, since a date or a large amount has too many digits for single.
    """

    def __init__(self, features: Sequence[Feature], scales: Sequence[Number] = (), gap: float = 0.0) -> None:
        """Features past the last of `scales` are not scaled."""
        super().__init__()
        self.gap, unscaled = gap, len(features) - len(scales)
        self.plain = not any(feature.period or feature.marks_gap for feature in features)
        self.places = torch.tensor([feature.place for feature in features], dtype=torch.int64)
        self.marks_gap = torch.tensor([feature.marks_gap for feature in features], dtype=torch.bool)
        self.is_wave = torch.tensor([feature.period > 0 for feature in features], dtype=torch.bool)
        self.periods = torch.tensor([feature.period or 1.0 for feature in features], dtype=torch.float64)
        self.shifts = torch.tensor([feature.shift for feature in features])
        self.means = torch.tensor([scale.mean for scale in scales] + [0.0] * unscaled, dtype=torch.float64)
        self.stds = torch.tensor([scale.std for scale in scales] + [1.0] * unscaled, dtype=torch.float64)

    def unscaled(self, encoded: Tensor) -> Tensor:
        values = encoded.index_select(-1, self.places)
        if self.plain:
            return values
        turns = values / self.periods
        waves = (2 * math.pi * (turns - turns.floor()).float() + self.shifts).sin()  # ONNX's is for float32
        return torch.where(self.is_wave, waves.double(), torch.where(self.marks_gap, values.isnan().double(), values))

    def once(self, encoded: Tensor) -> Tensor:
        scaled = ((self.unscaled(encoded) - self.means) / self.stds).float()
        return scaled.masked_fill(scaled.isnan(), self.gap)
