"""The interface of parsers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from trainer.data.io.raw_column import RawColumn
from trainer.schema.table import Kind

if TYPE_CHECKING:
    from trainer.data.tabular.parsers.context import FileContext


@dataclass(frozen=True)
class Parser(ABC):
    """Converts a column's cells to values. Its fields are fitted once, and are saved with the run as JSON.

    Attributes:
        type_name: The column's type, as the header shows it and as the parser is saved.
        feature_kind: What its values are to the `Table` field, or None if they need a field of their own.
    """

    type_name: ClassVar[str]
    feature_kind: ClassVar[Kind | None] = None

    @abstractmethod
    def parse(self, column: RawColumn) -> np.ndarray:
        """Return floats with NaN for a missing or invalid cell, or strings with "" for a missing one."""

    def adapt(self, column: RawColumn, context: "FileContext") -> Self:
        """Return this parser for the dialect of a new file, such as its decimal mark."""
        return self

    def needs_more_rows(self, column: RawColumn) -> bool:
        """Return whether these cells have two readings, between which the rest of their file may decide."""
        return False

    def get_feature_names(self, column_name: str) -> list[str]:
        """Return a name for each value that a cell gives. With several, `parse` returns (rows, values)."""
        return [column_name]
