"""Rows as a file stores them, before any column has a type or a role."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.io.raw_column import RawColumn, format_cell
from trainer.errors import UsageError, suggest
from trainer.schema.names import fold

MAX_COLUMNS = 5000
MAX_BATCH_ROWS = 100_000
MAX_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Dialect:
    """How a file was read.

    Attributes:
        delimiter: None for a format that stores numbers as numbers.
        sheet: The sheet of a workbook.
        has_header: False if the columns are numbered because the file has no names for them.
        has_typed_columns: Whether each column has a declared type, as in Parquet.
    """

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    has_header: bool = True
    has_typed_columns: bool = False


@dataclass(frozen=True)
class RawTable:
    """All of a file's rows, or a batch of them.

    Attributes:
        row_numbers: Each row's number, as a spreadsheet shows it.
        problems: Why a row is unusable, by its number.
    """

    path: Path
    cells: pa.Table
    row_numbers: np.ndarray
    problems: dict[int, str] = field(default_factory=dict)
    dialect: Dialect = field(default_factory=Dialect)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def columns(self) -> dict[str, RawColumn]:
        arrays = zip(self.cells.column_names, self.cells.columns, strict=True)
        return {name: RawColumn(name, array) for name, array in arrays}

    @property
    def has_problem(self) -> np.ndarray:
        return np.isin(self.row_numbers, list(self.problems))

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.columns:
            names[normalize_name(name)].append(name)
        return names

    def __contains__(self, name: str) -> bool:
        return name in self.columns or len(self._names_by_key.get(normalize_name(name), [])) == 1

    def __getitem__(self, name: str) -> RawColumn:
        """Look a column up. Letter case and character width matter only between two names that differ in no more."""
        if name in self.columns:
            return self.columns[name]
        if name in self:
            return self.columns[self._names_by_key[normalize_name(name)][0]]
        message = f"{self.path.name} has no column '{name}'."
        if not self.dialect.has_header:
            message += " It has no header."
        if not name.isascii() and not (self.dialect.encoding or "utf").startswith("utf"):
            message += f" It was decoded as {self.dialect.encoding}; data.encoding changes that."
        raise UsageError(f"{message} {suggest(name, self.columns)}")

    def select_rows(self, mask: np.ndarray) -> "RawTable":
        if mask.all():
            return self
        problems = {row: self.problems[row] for row in self.row_numbers[mask & self.has_problem].tolist()}
        return replace(self, cells=self.cells.filter(mask), row_numbers=self.row_numbers[mask], problems=problems)


def concatenate_tables(tables: Sequence[RawTable]) -> RawTable:
    """Join the batches of one file. A column that a batch lacks is empty in its rows."""
    if len(tables) == 1:
        return tables[0]
    cells = pa.concat_tables([table.cells for table in tables], promote_options="default")
    columns = [array.fill_null("") if pa.types.is_large_string(array.type) else array for array in cells.columns]
    return replace(
        tables[0],
        cells=pa.table(columns, cells.column_names),
        row_numbers=np.concatenate([table.row_numbers for table in tables]),
        problems={row: problem for table in tables for row, problem in table.problems.items()},
    )


def normalize_name(name: str) -> str:
    return fold(name).lower()


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Number repeated names as pandas does (`a`, `a.1`, `a.2`), and call a column without a name `column N`."""
    used_names = set(names)
    unique_names: dict[str, None] = {}
    for index, name in enumerate(names):
        base_name = name or f"column {index + 1}"
        candidate = base_name
        suffix = 0
        while candidate in unique_names or (candidate != name and candidate in used_names):
            suffix += 1
            candidate = f"{base_name}.{suffix}"
        unique_names[candidate] = None
    return list(unique_names)


def get_batch_row_count(path: Path, column_count: int) -> int:
    """Return how many rows are read at a time. Raise if the table has too many columns."""
    if column_count > MAX_COLUMNS:
        raise UsageError(f"{path.name} has {column_count:,} columns, and the limit is {MAX_COLUMNS:,}.")
    return min(MAX_BATCH_ROWS, MAX_BATCH_CELLS // max(column_count, 1))


def clean_strings(array: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Return trimmed strings in Unicode's composed form, with "" for a null."""
    strings = pc.utf8_trim_whitespace(array.cast(pa.large_string()).fill_null(""))
    if not pc.all(pc.string_is_ascii(strings), min_count=0).as_py():
        strings = pa.array(strings.to_pandas().str.normalize("NFC"), pa.large_string())
    return strings if isinstance(strings, pa.ChunkedArray) else pa.chunked_array([strings])


def format_cells(values: Iterable[object]) -> pa.ChunkedArray:
    return clean_strings(pa.array([format_cell(value) for value in values], pa.large_string()))


def build_grid(columns: Sequence[pa.ChunkedArray | pa.Array]) -> pa.Table:
    """Return a table whose columns are named by their indices, since its header has not been found yet."""
    return pa.table(list(columns), [str(index) for index in range(len(columns))])
