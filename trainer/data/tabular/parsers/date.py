"""Dates and times, as days since 1970, in UTC where a cell has an offset."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.tabular.parsers.base import Parser
from trainer.data.tabular.parsers.context import FileContext
from trainer.data.tabular.parsers.date_formats import (
    COMPACT_DATE,
    FULL_DATE,
    ORDER_DEPENDENT_DATE,
    normalize_dates,
    parse_full_dates,
    parse_period,
    rewrite_named_offsets,
    to_days,
)
from trainer.errors import UsageError

MAX_STRAY_FRACTION = 0.05  # of a column's dates that may need an order without it being asked for
MAX_ABSOLUTE_DAYS = 290 * 365  # "Mar 12" is in the year 1, and the year 9999 means never
LATEST_TWO_DIGIT_YEAR = 2039
EXCEL_EPOCH_OFFSET = 25_569
# By name: units in a day, and the range of a column's median.
SERIAL_FORMATS = {"excel": (1.0, 1e4, 8e4)} | {
    name: (86_400 * scale, 1e8 * scale, 1e10 * scale)
    for name, scale in (("seconds", 1), ("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9))
}
SERIAL_NUMBER = r"[0-9]{5,19}([.,][0-9]+)?"
PACKED_HOUR = rf"{COMPACT_DATE}([01]\d|2[0-3])"
PACKED_DATE = rf"[12]\d{{5}}|{COMPACT_DATE}(\d{{4}}(\d\d)?)?"


@dataclass(frozen=True)
class DateParser(Parser):
    """Every option that has two readings is fixed for the whole column.

    Attributes:
        order: Of day, month and year in a date such as 01/02/2024: dmy, mdy or ymd.
        serial_format: The key in SERIAL_FORMATS by which a plain number is a date.
        first_year: The start of the hundred years in which a two-digit year lies. None leaves that to pandas.
        has_week_numbers: Whether 202305 is a week, and not a month.
        has_packed_hours: Whether 2023010100 is a date and an hour, and not Unix time.
        has_padded_months: Whether 2020.01 is January, so that 2020.1 is an October that has lost its zero.
        has_posix_offsets: Whether GMT+8 is west of Greenwich.
    """

    type_name = "date"
    feature_kind = "date"

    order: str | None = None
    serial_format: str | None = None
    first_year: int | None = None
    has_week_numbers: bool = False
    has_packed_hours: bool = False
    has_padded_months: bool = False
    has_posix_offsets: bool = False

    @classmethod
    def fit(cls, column: RawColumn, context: FileContext, has_week_numbers: bool = False) -> Self:
        parser = cls(has_week_numbers=has_week_numbers).adapt(column, context)
        if _cast_iso_dates(column) is not None:
            return parser
        parser = replace(parser, has_packed_hours=bool(match_pattern(column.sample, PACKED_HOUR).all()))
        cells = column.distinct[_has_two_digit_year(normalize_dates(column.distinct))]
        return replace(parser, first_year=_choose_first_year(parser.parse_cells(cells)))

    def adapt(self, column: RawColumn, context: FileContext) -> Self:
        if _cast_iso_dates(column) is not None:
            return self
        order = context.options.date_order or _choose_order(column, context, self.order)
        return replace(
            self,
            order=order,
            serial_format=find_serial_format(column.sample) or self.serial_format,
            has_padded_months=self.has_padded_months or bool(match_pattern(column.distinct, r"\d{4}\.0\d").any()),
        )

    def needs_more_rows(self, column: RawColumn) -> bool:
        if _cast_iso_dates(column) is not None:
            return False
        parts = _split_order_dependent_dates(column)
        return not parts.empty and not (parts[["first", "second"]] > 12).any(axis=None)

    def parse(self, column: RawColumn) -> np.ndarray:
        days = _cast_iso_dates(column)
        if days is None:
            days = self.parse_cells(column.distinct)[column.codes]
        return np.where(np.abs(days) < MAX_ABSOLUTE_DAYS, days, np.nan)

    def parse_cells(self, cells: pd.Series) -> np.ndarray:
        cells = normalize_dates(cells if self.has_posix_offsets else rewrite_named_offsets(cells))
        if self.has_packed_hours:
            cells = cells.mask(match_pattern(cells, PACKED_HOUR), cells + "00")
        if self.has_padded_months:
            cells = cells.mask(match_pattern(cells, r"\d{4}\.1"), cells + "0")
        if self.has_week_numbers:
            cells = cells.str.replace(r"^(\d{4})[-/]?(\d\d)$", r"\1-W\2", regex=True)
        days = np.full(len(cells), np.nan)
        is_serial = _is_serial(cells)
        if self.serial_format:
            numbers = cells[is_serial].str.replace(",", ".").astype(float).to_numpy()
            days[is_serial] = _convert_serials(numbers, self.serial_format)
        may_be_period = match_pattern(cells, ".{3,16}") & ~match_pattern(cells, r"\d+[-/.]\d+[-/.]\d+.*") & ~is_serial
        days[may_be_period] = [parse_period(cell) for cell in cells[may_be_period]]
        is_full_date = np.isnan(days) & match_pattern(cells, FULL_DATE)
        needs_order = is_full_date & match_pattern(cells, f"{ORDER_DEPENDENT_DATE}.*")
        days[is_full_date & ~needs_order] = parse_full_dates(cells[is_full_date & ~needs_order], None)
        if not self.order:
            needs_order &= match_pattern(cells, r"(\d\d?[-/.](1[3-9]|[23]\d)|(1[3-9]|[23]\d)[-/.]\d\d?)[-/.]\d{4}.*")
            needs_order |= is_full_date & cells.str.match(r"0?(\d\d?)[-/.]0?\1[-/.]\d{4}").to_numpy(bool)
        days[needs_order] = parse_full_dates(cells[needs_order], self.order)
        if self.first_year is not None:
            is_short = _has_two_digit_year(cells) & np.isfinite(days)
            days[is_short] = _move_into_century(days[is_short], self.first_year)
        return np.where(np.abs(days) < MAX_ABSOLUTE_DAYS, days, np.nan)


def find_serial_format(cells: pd.Series) -> str | None:
    """Return the format in which the median of the plain numbers among `cells` is a plausible date."""
    numbers = cells[_is_serial(cells)].str.replace(",", ".").astype(float)
    median = numbers.median()
    return next((name for name, (_, low, high) in SERIAL_FORMATS.items() if low < median < high), None)


def _is_serial(cells: pd.Series) -> np.ndarray:
    return match_pattern(cells, SERIAL_NUMBER) & ~match_pattern(cells, PACKED_DATE)


def _convert_serials(numbers: np.ndarray, serial_format: str) -> np.ndarray:
    if serial_format == "excel":
        return numbers - EXCEL_EPOCH_OFFSET
    return numbers / (SERIAL_FORMATS[serial_format][0] / 86_400) / 86_400


def _cast_iso_dates(column: RawColumn) -> np.ndarray | None:
    """Return the days of a column of typed dates or of ISO 8601 strings, or else None. This path is fast."""
    dtype = column.array.type
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        return to_days(column.array.to_numpy())
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if column.is_string and len(column.array[:20].cast(pa.timestamp("us"))):
            return to_days(column.array.cast(pa.timestamp("us")).to_numpy())
    return None


def _has_two_digit_year(cells: pd.Series) -> np.ndarray:
    return ~match_pattern(cells, r"(.*[^+.\d])?\d{4}.*|.*\.\d{4}\b.*")


def _get_years(days: np.ndarray) -> np.ndarray:
    return np.floor(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970


def _choose_first_year(days: np.ndarray) -> int:
    """Return the start of a century that keeps the column's two-digit years together, and not far in the future."""
    years = np.unique(_get_years(days[np.isfinite(days)]) % 100)
    if not len(years):
        return LATEST_TWO_DIGIT_YEAR - 99
    intervals = np.diff(years, append=years[0] + 100)
    last_index = int(intervals.argmax()) if intervals.max() > 1 else LATEST_TWO_DIGIT_YEAR % 100 - 10
    last_year = LATEST_TWO_DIGIT_YEAR - (LATEST_TWO_DIGIT_YEAR - int(years[last_index])) % 100
    return last_year + int(intervals[last_index]) // 2 - 99


def _move_into_century(days: np.ndarray, first_year: int) -> np.ndarray:
    shifts = -100 * ((_get_years(days) - first_year) // 100)
    moved_days = days.copy()
    for shift in set(shifts.tolist()) - {0}:
        midnights = np.floor(days[shifts == shift])
        dates = pd.DatetimeIndex(midnights.astype(np.int64).astype("datetime64[D]")) + pd.DateOffset(years=shift)
        moved_days[shifts == shift] += to_days(dates.to_numpy()) - midnights
    return moved_days


def _split_order_dependent_dates(column: RawColumn) -> pd.DataFrame:
    """Return the leading numbers of cells such as 01/02/2024, indexed by the cell's code."""
    cells = normalize_dates(column.distinct)
    parts = cells[match_pattern(cells, f"{ORDER_DEPENDENT_DATE}.*")].str.extract(ORDER_DEPENDENT_DATE)
    return pd.DataFrame({"first": parts[0].astype(int), "second": parts[1].astype(int), "last": parts[2]})


def _choose_order(column: RawColumn, context: FileContext, training_order: str | None) -> str | None:
    """Return the order that the cells prove, or else the `training_order`, which one stray date can't overturn."""
    parts = _split_order_dependent_dates(column)
    if len(parts) <= MAX_STRAY_FRACTION * len(column.distinct):
        return training_order
    has_long_years = bool(parts["last"].str.len().max() == 4)
    proves_mdy = parts["second"] > 12
    proves_dmy = (parts["first"] > 12) & has_long_years
    order, is_proof = ("mdy", proves_mdy) if proves_mdy.sum() > proves_dmy.sum() else ("dmy", proves_dmy)
    is_ambiguous = ~is_proof & ((parts["first"] != parts["second"]) | (not has_long_years))
    if not is_proof.any():
        contradicts_training = training_order == "mdy" and (parts["first"] > 12).any()
        if (training_order and not contradicts_training) or not is_ambiguous.any():
            return training_order
    elif training_order in (None, order) or not is_ambiguous.any() or len(parts[is_proof].drop_duplicates()) > 2:
        return order
    code = (is_ambiguous & (parts["first"] != parts["second"])).idxmax()
    row_number = context.table.row_numbers[np.argmax(column.codes == code)]
    raise UsageError(
        f"'{column.distinct[code]}' in column '{column.name}', row {row_number}, can be read as more than one date. "
        "Set data.date_order to dmy, mdy or ymd. If these are not dates, add the column to data.ignore."
    )
