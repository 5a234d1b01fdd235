"""Reads the formats whose columns have types: Parquet, Feather and a pandas DataFrame."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from trainer.data.io.files import get_format_suffix, open_binary
from trainer.data.io.raw_table import (
    Dialect,
    RawTable,
    clean_strings,
    deduplicate_names,
    format_cells,
    get_batch_row_count,
)

PARQUET_SUFFIXES = {".parquet", ".pq"}
COLUMNAR_SUFFIXES = PARQUET_SUFFIXES | {".feather", ".arrow"}
TYPED = Dialect(has_typed_columns=True)


def read_columnar(path: Path) -> Iterator[RawTable]:
    from pyarrow import feather, parquet

    with open_binary(path) as file:
        if get_format_suffix(path) in PARQUET_SUFFIXES:
            reader = parquet.ParquetFile(file, pre_buffer=False)
            batches = reader.iter_batches(get_batch_row_count(path, len(reader.schema_arrow)), use_threads=False)
        else:
            table = feather.read_table(file, use_threads=False)
            batches = table.to_batches(get_batch_row_count(path, table.num_columns))
        first_row_number = 2  # as in the CSV form, below a header
        for batch in batches:
            yield _build_table(path, *_get_named_columns(batch), first_row_number)
            first_row_number += len(batch)


def _get_named_columns(batch: pa.RecordBatch) -> tuple[list[pa.Array], list[str]]:
    """Return the columns, without a pandas index that has neither a name nor dates. Any other index comes first."""
    index_names = (batch.schema.pandas_metadata or {}).get("index_columns", [])
    arrays: list[pa.Array] = []
    names: list[str] = []
    for name, array in zip(batch.schema.names, batch.columns, strict=True):
        is_unnamed_index = name.startswith("__index_level_")
        if not is_unnamed_index or pa.types.is_timestamp(array.type):
            position = index_names.index(name) if name in index_names else len(names)
            arrays.insert(position, array)
            names.insert(position, "index" if is_unnamed_index else name)
    return arrays, names


def read_frame(frame: pd.DataFrame) -> RawTable:
    """Convert a DataFrame. An index that has a name, or holds dates, becomes a column."""
    index_names = [name for name in frame.index.names if name is not None and name not in frame]
    if frame.index.name is None and isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index()
    elif index_names:
        frame = frame.reset_index(index_names)
    arrays = [_convert_series(series) for _, series in frame.items()]
    return _build_table(Path("the table"), arrays, [str(name) for name in frame.columns], 1)


def _convert_series(series: pd.Series) -> pa.Array | pa.ChunkedArray:
    return format_cells(series) if series.dtype == object else pa.array(series, from_pandas=True)


def _build_table(path: Path, arrays: list[pa.Array], names: list[str], first_row_number: int) -> RawTable:
    columns = []
    for array in arrays:
        if pa.types.is_dictionary(array.type):
            array = array.cast(array.type.value_type)
        is_string = array.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null())
        columns.append(clean_strings(array) if is_string else array)
    cells = pa.table(columns, deduplicate_names(names))
    return RawTable(path, cells, np.arange(first_row_number, first_row_number + len(cells)), dialect=TYPED)
