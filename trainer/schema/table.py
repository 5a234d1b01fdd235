"""A table's row as a model's input."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.errors import UsageError, plural
from trainer.schema.features import Cells, Feature, Standardiser, calendar_features, cycles_in
from trainer.schema.field import Input
from trainer.schema.names import fold, usual_spellings
from trainer.schema.number import Number

Kind = Literal["number", "category", "date"]

MOST_CATEGORIES = 10_000
QUANTILES = 64


@dataclass(frozen=True)
class Column:
    """One input column. `gaps` is whether a feature marks its empty cells; `categories` run from common to rare."""

    name: str
    kind: Kind
    gaps: bool = False
    cycles: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, name: str, kind: Kind, values: np.ndarray) -> "Column":
        enough_gaps = min(10, max(3, len(values) / 20))  # through fewer, a model would only memorise their rows
        if kind != "category":
            gaps = bool(np.isnan(values).sum() >= enough_gaps)
            return cls(name, kind, gaps, cycles_in(values) if kind == "date" else [])
        usual, counts = usual_spellings(as_written := Counter(values), apart_if_common=True), Counter[str]()
        for spelling, count in as_written.items():
            counts[usual[spelling]] += count
        if counts[""] < enough_gaps:
            del counts[""]
        # A category seen once teaches nothing, and stands in for the unseen ones: its features are all zero.
        return cls(name, kind, categories=sorted((c for c in counts if counts[c] > 1), key=lambda c: (-counts[c], c)))

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return numbers as they are, and categories as their indices, with -1 for an unknown one."""
        if self.kind != "category":
            return values
        exact = {category: index for index, category in enumerate(self.categories)}
        alike = {fold(category): index for category, index in reversed(exact.items())}
        indices = {value: exact.get(value, alike.get(fold(value), -1)) for value in set(values)}
        return np.fromiter(map(indices.__getitem__, values), float, len(values))

    def features(self, place: int) -> list[Feature]:
        if self.kind == "category":
            return []
        marks = [Feature(f"{self.name} (missing)", place, marks_gap=True)] if self.gaps else []
        return [Feature(self.name, place), *calendar_features(self.name, place, self.cycles), *marks]


@dataclass(frozen=True)
class Table(Input):
    """Encoded as (N, columns) float64. A model gets the standardised numeric features, then the categories one-hot.

    Attributes:
        numbers: How each numeric feature is scaled.
        quantiles: Of each numeric feature, standardised.
        rows: How many it was fitted on.
    """

    kind = "table"
    class_monitor = "loss"  # a table's validation split is often small or lopsided, and its accuracy too coarse
    predict_batch_size = 1024  # rows are so small that a training batch would be all overhead

    columns: list[Column]
    numbers: list[Number]
    quantiles: list[list[float]]
    rows: int

    @classmethod
    def fit(cls, cells: Cells, kinds: Mapping[str, Kind]) -> "Table":
        columns = [Column.fit(name, kind, cells[name]) for name, kind in kinds.items()]
        if (total := sum(len(column.categories) for column in columns)) > MOST_CATEGORIES:
            widest = max(columns, key=lambda column: len(column.categories)).name
            raise UsageError(
                f"The table has {total:,} categories, and the limit is {MOST_CATEGORIES:,}. Most are in '{widest}': "
                "leave it out with data.ignore."
            )
        table = cls(columns, [], [], len(cells[columns[0].name]))
        for column in (column for column in columns if column.kind != "category"):
            features, encoded = column.features(0), torch.from_numpy(cells[column.name]).double()[:, None]
            for feature, values in zip(features, Standardiser(features).unscaled(encoded).numpy().T, strict=True):
                table.numbers.append(number := Number.fit(feature.name, values))
                scaled = np.sort(np.nan_to_num(number.encode(values)[:, 0].numpy()))  # a gap is the mean
                table.quantiles.append(np.quantile(scaled, np.linspace(0, 1, QUANTILES + 1)).round(5).tolist())
        return table

    @property
    def features(self) -> list[Feature]:
        return [feature for place, column in enumerate(self.columns) for feature in column.features(place)]

    @property
    def shape(self) -> tuple[int]:
        return (len(self.numbers) + sum(len(column.categories) for column in self.columns),)

    def describe(self) -> str:
        return plural(len(self.columns), "column")

    def metadata(self) -> dict[str, Any]:
        return {"columns": [{"name": one.name, "kind": one.kind, "categories": one.categories} for one in self.columns]}

    def encode(self, values: Cells) -> Tensor:
        columns = np.stack([column.encode(values[column.name]) for column in self.columns])
        return torch.from_numpy(columns).double().T.contiguous()

    def preprocessor(self) -> Standardiser:
        return TablePreprocessor(self)

    def stored_columns(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {column.name: [] for column in self.columns}
        owners = [self.columns[feature.place] for feature in self.features]
        for place, column in enumerate(owners + [column for column in self.columns if column.kind == "category"]):
            places[column.name].append(place)
        return places

    def usual_values(self, column: Column) -> np.ndarray:
        """Return a column's quantiles in training, or its categories from common to rare."""
        if column.kind == "category":
            return np.array(column.categories or [""], object)
        place = next(place for place, number in enumerate(self.numbers) if number.name == column.name)
        return self.numbers[place].decode(np.array(self.quantiles[place]))

    def example(self, count: int, length: int, random: torch.Generator) -> Tensor:
        scales, columns = {number.name: number for number in self.numbers}, []
        for column in self.columns:
            if column.kind == "category":
                columns.append(torch.randint(-1, len(column.categories), (count,), generator=random).double())
            else:
                noise = torch.randn(count, generator=random).double()
                columns.append(scales[column.name].decode(noise.where(noise < 1, torch.nan)))
        return torch.stack(columns, 1)

    def far_outside(self, cells: Cells) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each column of numbers, with a mask of the values further from the training range than that is wide."""
        ranges = {
            one.name: (one.decode(q[0]), one.decode(q[-1]), one.std)
            for one, q in zip(self.numbers, self.quantiles, strict=True)
        }
        for column in self.columns:
            if column.kind != "category":
                low, high, std = ranges[column.name]
                yield column.name, np.abs(cells[column.name] - (low + high) / 2) > 1.5 * (high - low) + 1e-4 * std

    def misfit(self, values: Cells) -> str | None:
        odd = [name for name, far in self.far_outside(values) if far.mean() > 0.5]
        odd += [one.name for one in self.columns if one.categories and (one.encode(values[one.name]) < 0).mean() > 0.5]
        return f"most values of '{odd[0]}' are unlike any that it has seen" if odd else None

    def coefficients(self, weights: list[float], intercept: float) -> dict[str, float]:
        """Restate a linear model for one unit of each column, and each category against its column's most common."""
        rest, named = iter(weights), {}
        for number in self.numbers:
            named[number.name] = next(rest) / number.std
            intercept -= named[number.name] * number.mean
        for column in self.columns:
            if column.categories:
                (usual, *others), reference = [name or "(empty)" for name in column.categories], next(rest)
                intercept += reference
                named |= {f"{column.name}: {other} vs {usual}": next(rest) - reference for other in others}
        return {"(intercept)": intercept} | named


class TablePreprocessor(Standardiser):
    """Stores each category as its position among the features, and spreads it out a batch at a time."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.features, table.numbers)
        self.numbers, (self.width,) = len(table.numbers), table.shape
        places = [place for place, column in enumerate(table.columns) if column.kind == "category"]
        self.category_places = torch.tensor(places, dtype=torch.int64)
        self.sizes = torch.tensor([len(table.columns[place].categories) for place in places]).float()
        self.starts = self.numbers + self.sizes.cumsum(0) - self.sizes

    def once(self, encoded: Tensor) -> Tensor:
        indices = encoded.index_select(1, self.category_places).float()
        positions = (self.starts + indices).where((indices >= 0) & (indices < self.sizes), self.width)
        return torch.cat([super().once(encoded), positions], 1)

    def per_batch(self, stored: Tensor) -> Tensor:
        if not len(self.sizes):
            return stored
        spread = F.pad(stored[:, : self.numbers], (0, self.width + 1 - self.numbers))
        return spread.scatter(1, stored[:, self.numbers :].long(), 1.0)[:, :-1]  # the last takes unknown categories
