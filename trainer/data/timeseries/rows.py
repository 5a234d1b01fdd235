"""Applies the saved specs to a table: a row for each row, with its series, its time and its channels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trainer.data.io.raw_table import RawTable
from trainer.data.reading import Reading
from trainer.data.tabular.apply import apply_table_spec, mask_missing_values, parse_column
from trainer.data.tabular.parsers import DateParser
from trainer.data.tabular.spec import FEATURES_INPUT, ColumnSpec, TableSpec
from trainer.data.tabular.totals import find_total_rows
from trainer.data.timeseries.infer_ids import encode_series
from trainer.data.timeseries.known import encode_known
from trainer.data.timeseries.spec import WINDOWS_INPUT, SeriesSpec
from trainer.data.timeseries.times import read_times
from trainer.schema import Columns


def find_undated_totals(table: RawTable) -> np.ndarray:
    """Return a mask, of shape (rows,), of the totals. A row with a date is a step, unless it is labelled a total."""
    is_total = find_total_rows(table)
    if not is_total.any():
        return is_total
    has_date = np.zeros(is_total.sum(), bool)
    for name, column in table.select_rows(is_total).columns.items():
        if table[name].plain_numbers is None:
            has_date |= np.isfinite(DateParser("dmy").parse(column))
    is_total[is_total] = ~has_date
    return is_total | find_total_rows(table, known_categories={})


def parse_rows(
    table: RawTable, table_spec: TableSpec, spec: SeriesSpec, reading: Reading, is_future: bool = False
) -> Columns:
    """Return the rows in the file's order. `groups` names each one's series, and `shown` has its ID cells.

    Args:
        table: A file's rows, without totals.
        table_spec: The run's, adapted to this file's dialect.
        spec: The run's.
        reading: Receives notes. To predict, a file may lack the known columns; a new file may lack the IDs.
        is_future: Whether the file gives only the known future, so that it may lack any channel.
    """
    optional_names = [] if reading.labelled else [column.name for column in spec.known]
    optional_names += table_spec.get_names("input", "target") if is_future else []
    optional_names += table_spec.get_names("id") if reading.purpose != "train" else []
    present = [column for column in table_spec.columns if column.name in table or column.name not in optional_names]
    table_spec = replace(table_spec, columns=present)
    labelled_reading = replace(reading, purpose="score")  # a history has its targets, in prediction too
    parsed = apply_table_spec(table, table_spec, labelled_reading)
    values = parsed.inputs.get(FEATURES_INPUT, {}) | parsed.targets
    for known in spec.known:
        if known.name in values:
            values |= encode_known(known, table[known.name], values[known.name], reading.notes)
    channels = {name: values[name] if name in values else np.full(len(table), np.nan) for name in spec.channels}

    id_specs = table_spec.select("id")
    rows = Columns(
        {WINDOWS_INPUT: channels, "zones": np.full(len(table), "", object)},
        shown={column.name: _get_cells(table, column.name) for column in id_specs},
        places=table.row_numbers,
        groups=_get_series_names(table, id_specs),
    )
    if spec.time.columns:
        table = mask_missing_values(table, table_spec.missing_values)
        time_specs = {column.name: column for column in table_spec.select("time")}
        rows.times, rows.inputs["zones"] = read_times(
            table, spec.time, lambda name: parse_column(table, time_specs[name], rows, labelled_reading)
        )
    return rows


def _get_cells(table: RawTable, name: str) -> np.ndarray:
    return table[name].distinct.to_numpy(object)[table[name].codes]


def _get_series_names(table: RawTable, id_specs: list[ColumnSpec]) -> np.ndarray:
    codes = encode_series(table, [column.name for column in id_specs])
    first_rows = pd.Series(codes).drop_duplicates().index.to_numpy()
    id_values = [column.parser.parse(table[column.name])[first_rows] for column in id_specs if column.parser]
    return np.array([" / ".join(parts) for parts in zip(*id_values, strict=True)] or [""], object)[codes]
