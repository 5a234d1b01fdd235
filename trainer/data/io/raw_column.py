"""One column as its file stores it, with the views of it that inference and parsing share."""

import json
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

SAMPLE_SIZE = 1000
MISSING_PATTERN = r"(?i)|n/?a|nan|nat|null|none|nil|missing|[-+]?inf(inity)?|\?+|[-–—.]+|#[A-Z/0]+[!?]?"
COMMON_MISSING_CELLS = ["", "NA", "N/A", "?", "null", "NULL", "-"]

type Strings = pd.Series | pa.Array | pa.ChunkedArray


class RawColumn:
    """Cells that are trimmed strings, or that have the type which a format such as Parquet stores.

    Every view except `text` and `plain_numbers` is independent of the row order, so a guess made from them is too.
    """

    def __init__(self, name: str, array: pa.ChunkedArray) -> None:
        self.name = name
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @property
    def is_numeric(self) -> bool:
        dtype = self.array.type
        return pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype)

    @property
    def is_string(self) -> bool:
        return pa.types.is_large_string(self.array.type)

    @property
    def is_list(self) -> bool:
        return pa.types.is_nested(self.array.type) and hasattr(self.array.type, "value_type")

    @cached_property
    def text(self) -> pa.ChunkedArray:
        """The cells as strings, with "" for a null."""
        if self.is_string:
            return self.array
        if pa.types.is_integer(self.array.type):
            return self.array.cast(pa.large_string()).fill_null("")
        return pa.chunked_array([[format_cell(value) for value in self.array.to_pylist()]], pa.large_string())

    @cached_property
    def plain_numbers(self) -> np.ndarray | None:
        """Read-only floats with NaN for a missing value, or None if any cell is not a number in C's notation."""
        if self.is_numeric:
            return _to_finite_floats(self.array.cast(pa.float64(), safe=False))
        return cast_numbers(self.array) if self.is_string else None

    @cached_property
    def distinct_count(self) -> int:
        """How many distinct values are not missing. For numbers, sorting is far faster than hashing their strings."""
        if self.plain_numbers is None:
            return len(self.present_counts)
        values = np.sort(self.plain_numbers[~np.isnan(self.plain_numbers)])
        return int(np.count_nonzero(np.diff(values, prepend=np.nan)))

    @cached_property
    def _dictionary(self) -> pa.DictionaryArray:
        return self.text.combine_chunks().dictionary_encode()

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's index into `distinct`."""
        return self._dictionary.indices.to_numpy()

    @cached_property
    def distinct(self) -> pd.Series:
        """The distinct cells, as strings."""
        return pd.Series(self._dictionary.dictionary, dtype=str)

    @cached_property
    def counts(self) -> pd.Series:
        """The row count of each distinct cell that is not empty, indexed and sorted by the cell."""
        counts = pd.Series(np.bincount(self.codes, minlength=len(self.distinct)), self.distinct)
        return counts[counts.index != ""].sort_index()

    @cached_property
    def present_counts(self) -> pd.Series:
        """`counts` without the spellings of a missing value, such as NA."""
        return self.counts[~is_missing(self.counts.index.to_series())]

    @cached_property
    def sample(self) -> pd.Series:
        """Up to SAMPLE_SIZE cells that are not missing, evenly spaced in sorted order."""
        ends = self.present_counts.to_numpy().cumsum()
        row_count = int(ends[-1]) if len(ends) else 0
        positions = np.linspace(0, row_count - 1, min(row_count, SAMPLE_SIZE)).round()
        return pd.Series(self.present_counts.index[ends.searchsorted(positions, "right")], dtype=str)

    def to_series(self) -> pd.Series:
        return pd.Series(self.text, dtype=str, name=self.name)

    def to_objects(self) -> np.ndarray:
        return self.text.to_numpy()


def build_column(cells: list[str] | pd.Series, name: str = "") -> RawColumn:
    return RawColumn(name, pa.chunked_array([list(cells)], pa.large_string()))


def format_cell(value: object) -> str:
    """Return a typed value as a CSV file would hold it."""
    if type(value) in (int, float):
        return "" if value != value else str(value)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    elif pd.isna(value):
        return ""
    return str(value).encode(errors="replace").decode()  # a JSON escape may be half of a surrogate pair


def match_pattern(cells: Strings, pattern: str) -> np.ndarray:
    """Return a mask of the cells that match all of an RE2 `pattern`. pandas would often use Python's slower engine."""
    array = pa.array(cells, pa.large_string()) if isinstance(cells, pd.Series) else cells
    return np.array(pc.match_substring_regex(array, f"^(?:{pattern})$"), bool)


def is_missing(cells: Strings) -> np.ndarray:
    """Return a mask of the cells that spell a missing number or date. As a category, NA is a name like any other."""
    return match_pattern(cells, MISSING_PATTERN)


def cast_numbers(cells: pa.ChunkedArray) -> np.ndarray | None:
    """Return floats with NaN for a missing value, or None if any other cell is not a number in C's notation."""

    def cast_with_nulls(strings: pa.ChunkedArray) -> pa.ChunkedArray:
        is_null = pc.is_in(strings, pa.array(COMMON_MISSING_CELLS, pa.large_string()))
        return pc.if_else(is_null, None, strings).cast(pa.float64())

    with suppress(pa.ArrowInvalid):
        if not cast_with_nulls(cells[:100]).null_count:  # a cast that fails is slow, so the first cells are tried alone
            with suppress(pa.ArrowInvalid):
                return _to_finite_floats(pa.chunked_array([chunk.cast(pa.float64()) for chunk in cells.chunks], "f8"))
        return _to_finite_floats(cast_with_nulls(cells))
    return None


def _to_finite_floats(array: pa.ChunkedArray) -> np.ndarray:
    values = array.to_numpy()
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values
