"""Himmelblau's function on a grid: a regression that can be seen whole."""

from collections.abc import Callable

import numpy as np

from trainer.data.reading import Reading
from trainer.data.storage import Split, checksum
from trainer.data.tabular.parsers import NumberParser
from trainer.data.tabular.source import TableFile
from trainer.data.tabular.spec import ColumnSpec, Role, TableSpec
from trainer.schema import Columns, FigureData, Schema
from trainer.values import Count

AXIS = np.arange(-60, 61) / 10


class Himmelblau(TableFile):
    """(x² + y - 11)² + (x + y² - 7)², from -6 to 6 in steps of 0.1. The fit is drawn at the epochs in `draw_at`."""

    def __init__(self, draw_at: list[Count]) -> None:
        super().__init__(path="the grid", target="f")
        x, y = (grid.ravel() for grid in np.meshgrid(AXIS, AXIS))
        self.draw_at, self.height = draw_at, (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2
        self.grid = Columns({"rows": {"x": x, "y": y}}, {"f": self.height})

    def read_all(self, reading: Reading) -> Columns:
        roles: dict[str, Role] = {"x": "input", "y": "input", "f": "target"}
        reading.table_spec = TableSpec([ColumnSpec(name, role, NumberParser(".")) for name, role in roles.items()])
        return self.grid

    def identity(self, whole: Columns, schema: Schema, test: Split) -> int:
        return checksum([self.height])

    def figures(self, epoch: int, predict: Callable[[Columns], np.ndarray]) -> list[FigureData]:
        if epoch not in self.draw_at:
            return []
        return [
            FigureData("surface", {"axis": AXIS, "true": self.height, "fitted": predict(self.grid), "epoch": epoch})
        ]
