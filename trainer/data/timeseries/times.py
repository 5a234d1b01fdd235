"""Combines a table's time columns into one time for each row."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.parsers import DateParser, DurationParser
from trainer.data.tabular.parsers.date_formats import parse_utc_offsets
from trainer.data.timeseries.spec import TimePart, TimeSpec
from trainer.data.timeseries.time_names import translate_month

PERIOD_SEPARATORS: dict[TimePart, str] = {"month": "-", "quarter": "Q", "week": "W"}
DAY_MILLISECONDS = 86_400e3


def read_times(table: RawTable, spec: TimeSpec, parse: Callable[[str], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's time, or NaN, and its UTC offset as in +09:00, or "". Both have shape (rows,).

    Args:
        table: The rows.
        spec: Names at least one column.
        parse: Returns the values of a column of dates or of a counter, by its name.
    """
    zones = np.full(len(table), "", object)
    times = _combine_date_parts(table, spec.columns) if "year" in spec.columns else parse(spec.names[0])
    if "date" in spec.columns and spec.uses_local_time:
        column = table[spec.columns["date"]]
        if _may_have_offsets(column):
            offsets, labels = parse_utc_offsets(column.distinct)
            times = times + offsets[column.codes]
            zones = labels[column.codes]
        times = (times * DAY_MILLISECONDS).round() / DAY_MILLISECONDS
    if "clock" in spec.columns:
        column = table[spec.columns["clock"]]
        times = times + parse_clock(column.distinct)[column.codes]
    return times, zones


def _may_have_offsets(column: RawColumn) -> bool:
    if column.is_string:
        return bool(match_pattern(column.text, r".*:\d\d.*(Z|UTC|GMT|[-+]\d.*)").any())
    return pa.types.is_timestamp(column.array.type) and column.array.type.tz is not None


def parse_clock(cells: pd.Series) -> np.ndarray:
    """Return times of day, such as 18.00.00, 6:00 PM or a bare hour, as fractions of a day, of shape (cells,)."""
    cells = cells.str.replace(r"^(\d\d?)(\.0)?$", r"\1:00", regex=True)
    cells = cells.mask(~match_pattern(cells, ".*:.*"), cells.str.replace(".", ":"))
    minutes, seconds = np.divmod(DurationParser().parse_cells(cells), 60)
    return (minutes // 60 + minutes % 60 / 60 + seconds / 3600) / 24


def normalize_date_part(cells: pd.Series) -> pd.Series:
    """Return `cells` without what marks a number as a part of a date, as in Q2 or 3月."""
    return cells.str.replace(r"^\D*(\d+)(\.0)?\D*$", r"\1", regex=True).map(translate_month).astype(str)


def _combine_date_parts(table: RawTable, columns: dict[TimePart, str]) -> np.ndarray:
    period_part = next(part for part in PERIOD_SEPARATORS if part in columns)
    years = table[columns["year"]]
    periods = table[columns[period_part]]
    codes, pairs = pd.factorize(years.codes.astype(np.int64) * len(periods.distinct) + periods.codes)
    year_cells = normalize_date_part(years.distinct).to_numpy(object)[pairs // len(periods.distinct)]
    period_cells = normalize_date_part(periods.distinct).to_numpy(object)[pairs % len(periods.distinct)]
    cells = pd.Series(year_cells + PERIOD_SEPARATORS[period_part] + period_cells, dtype=str)
    times = DateParser().parse_cells(cells)[codes]
    if "day" not in columns:
        return times
    days = table[columns["day"]]
    return times + pd.to_numeric(normalize_date_part(days.distinct), errors="coerce").to_numpy(float)[days.codes] - 1
