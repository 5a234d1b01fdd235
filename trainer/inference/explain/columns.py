"""Which of a table's or a series' columns matter, and how."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainer.data.dataset import make_split
from trainer.data.storage import Split
from trainer.inference.explain.base import PANELS, Explainer, weightiest
from trainer.metrics import find_metric
from trainer.schema import Columns, FigureData, Label
from trainer.schema.features import Cells
from trainer.schema.table import Column
from trainer.tasks.task import Decoding

MOST_ROWS, BACKGROUND = 2000, 300  # held-out rows that are scored, and that an effect is averaged over
WIDE = 100  # columns, above which there are fewer rows and shuffles
MOST_LINES, MOST_CATEGORIES = 6, 10


class ColumnExplainer(Explainer):
    """Permutation importance (Breiman, 2001): how much worse the held-out score gets when a column is shuffled."""

    def of_held_out(self, split: Split) -> list[FigureData]:
        return [self.importance(split)] if len(split) > 1 else []  # one row can't be shuffled

    def places(self) -> dict[str, tuple[int, Any]]:
        """Return which input holds each column, and where on its last axis. A text or a photo is a whole input."""
        own = {name: (0, places) for name, places in self.field.stored_columns().items()}
        return own | {name: (index, slice(None)) for index, name in enumerate(self.predictor.schema.inputs) if index}

    def importance(self, split: Split) -> FigureData:
        monitor, places = self.predictor.run.summary()["monitor"], self.places()
        rows = split.sample(max(100, min(MOST_ROWS, MOST_ROWS * WIDE // len(places))))
        shuffled, random = copy.copy(split), torch.Generator().manual_seed(0)
        shuffled.inputs = [store.clone() for store in split.inputs]
        orders = [split.permutation(random) for _ in range(5 if len(places) <= WIDE else 2)]

        def error() -> float:
            return find_metric(monitor).error(self.evaluator.scores(shuffled, rows)[monitor])

        table: list[dict[str, Any]] = []
        before = error()
        for name, (index, own) in places.items():
            rises, values = [], split.inputs[index][:, own]
            for order in orders:
                shuffled.inputs[index][:, own] = values[order]
                rises.append(error() - before)
            shuffled.inputs[index][:, own] = values
            table.append(
                {"column": name, "importance": _rounded(np.mean(rises)), "spread": _rounded(np.std(rises, ddof=1))}
            )
        table.sort(key=lambda row: -row["importance"])
        return FigureData("importance", {"table": table, "monitor": monitor, "rows": len(rows)}, table)


class TableExplainer(ColumnExplainer):
    """Adds partial dependence (Friedman, 2001) on the top columns, and each column's part in single answers."""

    most_inputs = 100

    def of_held_out(self, split: Split) -> list[FigureData]:
        if not (figures := super().of_held_out(split)):
            return []
        columns, rows = {column.name: column for column in self.field.columns}, split.sample(BACKGROUND)
        top = [columns[row["column"]] for row in figures[0].table or [] if row["column"] in columns][:PANELS]
        return [*figures, self.effects([store[rows] for store in split.inputs], top)]

    def effects(self, background: list[Tensor], columns: list[Column]) -> FigureData:
        """Describe the mean prediction over the stored `background` rows, with a column set to each of its values."""
        panels, table, lines = [], [], self._lines()
        for column in columns:
            values = self.field.usual_values(column)
            values = values[:MOST_CATEGORIES] if column.kind == "category" else np.unique(values[1:-1:2])
            cells = {
                one.name: np.full(len(values), "" if one.kind == "category" else np.nan) for one in self.field.columns
            }
            places, means = self.field.stored_columns()[column.name], []
            for stored in self._stored(cells | {column.name: values}):
                changed = background[0].clone()
                changed[:, places] = stored[places]
                means.append(self.task(self.outputs_of_stored(changed, *background[1:])).mean(0))
            curves = {label: torch.stack(means)[:, index].tolist() for label, index in lines.items()}
            panels.append((column.name, values := _shown(column, values), curves))
            for place, value in enumerate(values):
                row = {"column": column.name, "value": _spelled(value)}
                table.append(row | {label: _rounded(curve[place]) for label, curve in curves.items()})
        return FigureData("effects", {"panels": panels}, table)

    def of_inputs(self, columns: Columns) -> list[FigureData]:
        """Describe how far each cell moves its row's answer from the mean answer over its column's held-out values."""
        test, places = self.predictor.data().test, self.places()
        stores = self.predictor.embedded(
            make_split(self.predictor.source, columns, self.predictor.schema, "predict")
        ).inputs
        background = test.sample(max(2, min(BACKGROUND // len(stores), 10 * WIDE // len(places))))
        outputs, effects = self.outputs_of_stored(*stores), {}
        for name, (index, own) in places.items():
            changed = [store.repeat(len(background), 1, 1) for store in stores]  # (background, rows, features)
            changed[index][..., own] = test.inputs[index][background][:, None, own]
            usual = self.task(self.outputs_of_stored(*(one.flatten(0, 1) for one in changed)))
            moved = self.task(outputs) - usual.unflatten(0, (len(background), -1)).mean(0)
            effects[name] = moved.gather(1, outputs.argmax(1, keepdim=True))[:, 0].tolist()
        cells, labels = next(iter(columns.inputs.values())), {name: ["…"] * len(columns) for name in places}
        labels |= {one.name: list(map(_spelled, _shown(one, cells[one.name]))) for one in self.field.columns}
        table, panels, captions = [], [], self.captions(outputs)
        for row, answer in enumerate(self.task.spell_outputs(outputs)):
            own = {
                name: _rounded(effects[name][row])
                for name in sorted(effects, key=lambda name: -abs(effects[name][row]))
            }
            about = {"row": columns.places[row], "prediction": answer}
            table += [about | {"column": name, "value": labels[name][row], "effect": own[name]} for name in own]
            bars = weightiest({f"{name} = {labels[name][row]}": own[name] for name in own})
            panels.append((f"{columns.place(row)}: {captions[row]}", bars))
        title = "how far each cell moves the answer, against its column's other values"
        return [*self.of_held_out(test), FigureData("reasons", {"panels": panels[:PANELS], "title": title}, table)]

    def _stored(self, cells: Cells) -> Tensor:
        return self.field.preprocessor().once(self.field.encode(cells))

    def _lines(self) -> dict[str, int]:
        """Return the outputs to draw, by their labels: the number, the positive class, or the commonest classes."""
        target = self.task.target
        if target.continuous:
            return {target.name: 0}
        positive = self.task.positive_class(Decoding()) if isinstance(target, Label) else None
        indices = [target.classes.index(positive)] if positive else self.task.counts.argsort(descending=True).tolist()
        return {f"probability of {target.name} = {target.classes[index]}": index for index in indices[:MOST_LINES]}


def _shown(column: Column, values: np.ndarray) -> np.ndarray:
    if column.kind == "category":
        return np.where(values == "", "(empty)", values)
    return (values * 86_400).astype("datetime64[s]") if column.kind == "date" else values


def _spelled(value: Any) -> str:
    if isinstance(value, float):
        return "(empty)" if np.isnan(value) else f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
    return str(value).removesuffix("T00:00:00") if isinstance(value, np.datetime64) else str(value)


def _rounded(value: Any) -> float:
    return float(f"{value:.5g}")
