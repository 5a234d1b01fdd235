"""A window of a time series as a model's input."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from trainer.errors import plural
from trainer.schema.features import Cells, Feature, Standardiser, calendar_features
from trainer.schema.field import Input
from trainer.schema.number import Number

MAX_SCALED_DISTANCE = 30  # times a column's scale. A series may drift far, but not so far
MAX_OFFSET_RANGES = 10  # a column that lies further from zero is shifted, since float32 would blur its changes


def get_ahead_names(known: Sequence[str], columns: Collection[str]) -> dict[str, str]:
    """Return, for each of `known`, a name for its values a horizon later that none of `columns` has."""
    ahead_names: dict[str, str] = {}
    for name in known:
        ahead_name = f"{name} ahead"
        while ahead_name in columns or ahead_name in ahead_names.values():
            ahead_name += " ahead"
        ahead_names[name] = ahead_name
    return ahead_names


@dataclass(frozen=True)
class Series(Input):
    """Stored as (N, window, features): the scaled columns, the known ones a horizon later, and the calendar's waves.

    A gap is NaN, and so are the steps before a series began. `Forecaster` makes its model's input from that.

    Attributes:
        columns: Each one's `mean` is 0 unless it lies far from zero, and its `std` is its size.
        spreads: How far each column moves within a series: in logarithms if it is `positive`, and else in its `std`.
        date: The column of dates, if there are `cycles`.
        step: The mean number of days between two steps.
        known: The columns whose future is known.
    """

    kind = "series"
    DATE_KEY = "\0date"  # of the dates among the values to encode, which no column can be named

    window: int
    columns: list[Number]
    spreads: list[float]
    date: str | None = None
    cycles: list[str] = field(default_factory=list)
    step: float = 0.0
    positive: list[bool] = field(default_factory=list)
    known: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, cells: Cells, series_names: np.ndarray, window: int, known: list[str]) -> Self:
        """Fit to the training steps. `series_names` and each of `cells` have shape (steps,)."""
        columns = []
        spreads = []
        positive = []
        series_indices = np.append(True, series_names[1:] != series_names[:-1]).cumsum()
        for name, values in cells.items():
            is_present = ~np.isnan(values)
            column = _fit_scale(name, values[is_present])
            scaled = (values[is_present] - column.mean) / column.std
            is_positive = bool((scaled > 0).all())
            scaled = np.log(scaled) if is_positive else scaled
            indices = series_indices[is_present]
            deviations = scaled - (np.bincount(indices, scaled) / np.bincount(indices).clip(min=1))[indices]
            spread = np.sqrt(np.sum(deviations**2) / max(1, len(deviations)))
            columns.append(column)
            spreads.append(float(spread) if spread > 1e-6 else 1.0)
            positive.append(is_positive)
        return cls(window, columns, spreads, positive=positive, known=known)

    @property
    def is_standardised(self) -> bool:
        """Whether a run of format 1 fitted it. Its columns are then standardised, and its model sees the waves."""
        return not self.positive

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def shape(self) -> tuple[int, int]:
        return self.window, len(self.columns) + (2 * len(self.cycles) if self.is_standardised else 0)

    def describe(self) -> str:
        return f"a window of {self.window} steps of {plural(len(self.columns), 'column')}"

    def metadata(self) -> dict[str, Any]:
        return {"columns": [*(scale.name for scale in self._get_scales()), *([self.date] if self.cycles else [])]}

    def encode(self, values: Cells) -> Tensor:
        """Return (steps, columns) float64, from which windows are taken."""
        keys = [scale.name for scale in self._get_scales()] + ([self.DATE_KEY] if self.cycles else [])
        return torch.from_numpy(np.stack([values[key] for key in keys], 1))

    def preprocessor(self) -> Standardiser:
        scales = self._get_scales()
        features = [Feature(scale.name, index) for index, scale in enumerate(scales)]
        return Standardiser(features + calendar_features("date", len(features), self.cycles), scales, np.nan)

    def stored_columns(self) -> dict[str, list[int]]:
        indices = {name: [index] for index, name in enumerate(self.names)}
        for index, name in enumerate(self.known, len(self.columns)):
            indices[name].append(index)
        if self.cycles:
            first_index = len(self.columns) + len(self.known)
            indices[str(self.date)] = list(range(first_index, first_index + 2 * len(self.cycles)))
        return indices

    def misfit(self, values: Cells) -> str | None:
        for column in self.columns:
            if np.nanmedian(np.abs(values[column.name] - column.mean)) > MAX_SCALED_DISTANCE * column.std:
                return f"'{column.name}' is far from the values that it has seen"
        return None

    def example(self, count: int, length: int, random: torch.Generator) -> Tensor:
        scales = self._get_scales()
        noise = torch.rand(len(scales), count * self.window, generator=random).double().numpy()
        cells = {scale.name: scale.decode(0.8 + 0.4 * values) for scale, values in zip(scales, noise, strict=True)}
        cells[self.DATE_KEY] = 20_000 + np.arange(count * self.window) / 7
        return self.encode(cells).view(count, self.window, -1)

    def _get_scales(self) -> list[Number]:
        ahead_names = get_ahead_names(self.known, self.names)
        return self.columns + [
            replace(self.columns[self.names.index(name)], name=ahead_names[name]) for name in self.known
        ]


def _fit_scale(name: str, values: np.ndarray) -> Number:
    if not len(values):
        return Number(name, 0.0, 1.0)
    margin = MAX_OFFSET_RANGES * (np.ptp(values) or np.inf)
    shift = float(np.clip(0, values.min() - margin, values.max() + margin))
    return Number(name, shift, float(np.sqrt(np.mean((values - shift) ** 2))) or 1.0)
