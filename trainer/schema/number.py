"""A quantity as a target."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from trainer.errors import plural
from trainer.schema.field import Target


@dataclass(frozen=True)
class Number(Target):
    """A number with the mean and the deviation that standardise it."""

    kind = "number"
    continuous = True

    mean: float
    std: float

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> Self:
        known = values[~np.isnan(values)]
        if not len(known):
            return cls(name, 0.0, 1.0)
        return cls(name, float(known.mean()), float(known.std()) if np.ptp(known) else 1.0)

    @property
    def outputs(self) -> int:
        return 1

    def describe(self) -> str:
        return f"{self.name} (regression)"

    def encode(self, values: np.ndarray) -> Tensor:
        """Return (N, 1) standardised floats, with NaN for a gap."""
        return torch.from_numpy((values - self.mean) / self.std).float()[:, None]

    def decode(self, values: Any) -> Any:
        return values * self.std + self.mean


@dataclass(frozen=True)
class PointForecast(Number):
    """A column of a series at each of the next `steps`, as runs of format 1 forecast it.

    It is `never_negative` if some series never was in training.
    """

    kind = "point_forecast"

    steps: int = 1
    never_negative: bool = False

    @property
    def outputs(self) -> int:
        return self.steps

    def describe(self) -> str:
        return f"{self.name}, {plural(self.steps, 'step')} ahead"


@dataclass(frozen=True)
class Forecast(PointForecast):
    """The same, with a lower and an upper bound for each step.

    Attributes:
        season: The steps after which its pattern repeats, or 1.
        interval: The share of the true values that the bounds are to hold.
        history: How many steps it was fitted on.
    """

    kind = "forecast"

    season: int = 1
    interval: float = 0.8
    history: int = 0

    @property
    def outputs(self) -> int:
        return 3 * self.steps

    def season_in(self, window: int) -> int:
        """Return the season if a window holds one, and else 1."""
        return self.season if self.season <= window else 1
