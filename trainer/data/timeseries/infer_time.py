"""Infers which columns give each row its time: of all readings, the one in which the series are most regular."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.column_names import split_words
from trainer.data.tabular.infer_types import YEAR_WEEK
from trainer.data.tabular.parsers import DateParser, NumberParser, Parser
from trainer.data.tabular.parsers.date_formats import MONTH_NAME
from trainer.data.tabular.parsers.number import DOMINANT_FRACTION
from trainer.data.timeseries.calendar import measure_regularity
from trainer.data.timeseries.infer_ids import (
    MIN_REGULARITY,
    IdFinder,
    encode_series,
    get_series_differences,
    is_id_name,
    measure_series_regularity,
)
from trainer.data.timeseries.spec import TimePart, TimeSpec
from trainer.data.timeseries.time_names import get_time_part, is_bare_time_name, is_calendar_name, translate_month
from trainer.data.timeseries.times import normalize_date_part, read_times
from trainer.errors import UsageError

CLOCK_PATTERN = r"(?i)([01]?\d|2[0-4])[:.][0-5]\d([:.][0-5]\d)? ?([AP]M)?"
HOUR_PATTERN = r"[01]?\d|2[0-4]"
YEAR_RANGE = 1700, 2200
PERIOD_PARTS: dict[int, TimePart] = {4: "quarter", 12: "month", 52: "week", 53: "week"}  # by their count in a year
PART_COMBINATIONS: list[tuple[TimePart, ...]] = [("month", "day"), ("week",), ("month",), ("quarter",)]
REGULARITY_MARGIN = 0.15  # within which two readings are tied
MIN_COUNTER_VALUES = 5
MIN_DENSITY = 0.5  # of all pairs of a series and a time, for a counter that no name confirms
MAX_CHECKED_ROWS = 1000


@dataclass(frozen=True)
class TimeCandidate:
    """One reading of a table's time.

    Attributes:
        times: Of shape (rows,).
        id_names: The columns with which no time repeats in a series, or None if there are none.
    """

    table: RawTable
    spec: TimeSpec
    times: np.ndarray
    id_names: list[str] | None

    @cached_property
    def series_codes(self) -> np.ndarray:
        return encode_series(self.table, self.id_names or [])

    @cached_property
    def regularity(self) -> float:
        """The fraction of the rows that follow another at the median interval."""
        return measure_series_regularity(self.series_codes, self.times) * float(np.isfinite(self.times).mean())

    def has_same_order(self, other: "TimeCandidate") -> bool:
        return bool((get_series_differences(self.series_codes, self.times, other.times) >= 0).all())


def infer_packed_date_parser(column: RawColumn) -> DateParser | None:
    """Return a parser if integers are weeks or months, such as 202352: they count up, and restart with each year."""
    values = column.plain_numbers
    if values is None or not 190_000 < np.fmin.reduce(values, initial=np.inf) < 210_000:
        return None
    if not match_pattern(column.sample, YEAR_WEEK).all():
        return None
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < MIN_COUNTER_VALUES or (np.diff(distinct) == 1).mean() < MIN_REGULARITY:
        return None
    if not np.ptp(distinct // 100) and not get_time_part(column.name):
        return None
    return DateParser(has_week_numbers=bool((distinct % 100).max() > 12) or get_time_part(column.name) == "week")


@dataclass(frozen=True)
class TimeFinder:
    """Finds the time columns of the training table.

    Attributes:
        parsers: Of the columns of `data.date`, and of those to which no setting gives a role.
    """

    table: RawTable
    parsers: Mapping[str, Parser]
    id_finder: IdFinder

    def find_time(self, declared_names: Sequence[str]) -> TimeCandidate | None:
        """Return the reading of `declared_names`, or else the best one, or None if the row order is the time."""
        if declared_names:
            return self._read_declared(declared_names)
        date_names = [name for name, parser in self.parsers.items() if isinstance(parser, DateParser)]
        candidates = [self._add_clock({"date": name}) for name in date_names]
        if candidates and self._has_regular_candidate(candidates):
            return self._choose_candidate(candidates)
        if parts := self._find_date_parts():
            candidates.append(self._add_clock(parts))
        if not self._has_regular_candidate(candidates):
            candidates += self._find_counters()
        candidates = [candidate for candidate in candidates if len(pd.unique(candidate.times)) > 1]
        return self._choose_candidate(candidates) if candidates else None

    def _has_regular_candidate(self, candidates: list[TimeCandidate]) -> bool:
        return any(candidate.regularity >= MIN_REGULARITY for candidate in candidates)

    def _build_candidate(self, columns: dict[TimePart, str], tries_integers: bool = True) -> TimeCandidate:
        spec = TimeSpec(columns)
        times, _ = read_times(self.table, spec, lambda name: self.parsers[name].parse(self.table[name]))
        excluded_names = [*spec.names, *self._clock_names]
        if "date" not in columns:  # beside a year or a week, a month or a weekday is part of the time
            excluded_names += filter(is_calendar_name, self.parsers)
        return TimeCandidate(self.table, spec, times, self.id_finder.find_key(times, excluded_names, tries_integers))

    def _read_declared(self, names: Sequence[str]) -> TimeCandidate:
        if len(names) == 1 and isinstance(self.parsers[names[0]], DateParser):
            return self._add_clock({"date": names[0]})
        if len(names) == 1:
            return self._build_candidate({"counter": names[0]})
        parts: list[TimePart] = ["date", "clock"]
        if not isinstance(self.parsers[names[0]], DateParser):
            largest_period = np.fmax.reduce(_parse_integers(self.table[names[1]]), initial=0)
            period: TimePart = "week" if largest_period > 12 else "quarter" if largest_period == 4 else "month"
            named_part = get_time_part(names[1])
            parts = ["year", named_part if named_part in ("month", "week") else period, "day", "clock"]
        if len(names) > len(parts):
            raise UsageError(f"data.date has {len(names)} columns; expected [date,time] or [year,month,day,hour].")
        return self._build_candidate(dict(zip(parts, names, strict=False)))

    @cached_property
    def _clock_names(self) -> list[str]:
        return [name for name in self.parsers if _is_clock(self.table[name], self.parsers[name])]

    def _add_clock(self, columns: dict[TimePart, str]) -> TimeCandidate:
        """Return the reading of `columns`, with a time of day if a series has several rows on one date."""
        candidate = self._build_candidate(columns, tries_integers=not self._clock_names)
        if candidate.id_names is not None:
            return candidate
        names = [name for name in self._clock_names if name not in columns.values()]
        candidates = [self._build_candidate(columns | {"clock": name}) for name in names]
        return max([*candidates, self._build_candidate(columns)], key=lambda candidate: candidate.regularity)

    def _find_date_parts(self) -> dict[TimePart, str]:
        """Return the columns of a date that is spread over a year, a period of it, and perhaps a day."""
        names = [name for name in self.parsers if len(self.table[name].distinct) <= np.ptp(YEAR_RANGE)]
        named_parts = {part: name for name in reversed(names) if (part := get_time_part(name))}
        years = [name for name in names if _has_years(self.table[name])]
        year_name = next((name for name in years if get_time_part(name) == "year"), named_parts.get("year"))
        year_name = year_name or next(iter(years), None)
        if not year_name:
            return {}
        other_names = [name for name in names if name != year_name and not is_id_name(name)]
        parts = {part: name for name in other_names if (part := _infer_part(self.table[name]))} | named_parts
        for combination in PART_COMBINATIONS:
            if all(part in parts for part in combination):
                columns: dict[TimePart, str] = {"year": year_name}
                columns.update((part, parts[part]) for part in combination)
                if np.isfinite(self._build_candidate(columns).times).mean() > DOMINANT_FRACTION:
                    return columns
        return self._find_unnamed_period(year_name, other_names)

    def _find_unnamed_period(self, year_name: str, names: list[str]) -> dict[TimePart, str]:
        """Return a year with a column of 1 to 12 or the like, if `data.id` rules out that it numbers the series."""
        for name in names:
            values = np.unique(_parse_integers(self.table[name]))
            part = PERIOD_PARTS.get(len(values))
            if not part or values[0] != 1 or values[-1] != len(values) or self.table[name].plain_numbers is None:
                continue
            columns: dict[TimePart, str] = {"year": year_name, part: name}
            if self._build_candidate(columns).id_names is None:
                continue
            if self._build_candidate({"counter": year_name}, tries_integers=False).id_names is not None:
                continue
            if self.id_finder.declared_names is not None:
                return columns
            raise UsageError(
                f"'{name}' may be the {part} within '{year_name}', or may number {len(values)} yearly series. Set "
                f"data.date=[{year_name},{name}] for the first reading, or data.id={name} for the second."
            )
        return {}

    def _find_counters(self) -> Iterator[TimeCandidate]:
        """Yield the readings of a column of numbers, such as years or week numbers, as the time."""
        for name, parser in self.parsers.items():
            if not isinstance(parser, NumberParser) or (is_id_name(name) and not get_time_part(name)):
                continue
            values = parser.parse(self.table[name])
            distinct = np.unique(values[~np.isnan(values)])
            is_even = measure_regularity(np.diff(distinct))[1] >= MIN_REGULARITY
            if len(distinct) < MIN_COUNTER_VALUES or not (is_even or is_bare_time_name(name)):
                continue
            is_named = get_time_part(name) is not None
            has_years = _has_years(self.table[name])
            candidate = self._build_candidate({"counter": name}, tries_integers=is_named or has_years)
            if candidate.id_names is None:
                continue
            density = len(values) / len(distinct) / (candidate.series_codes.max() + 1)
            if not is_even:
                self._require_sorted(candidate)
            if is_named or (density >= MIN_DENSITY and (candidate.id_names or has_years)):
                yield candidate

    def _require_sorted(self, candidate: TimeCandidate) -> None:
        changes = get_series_differences(candidate.series_codes, np.arange(len(self.table)), candidate.times)
        has_dates = any(isinstance(parser, DateParser) for parser in self.parsers.values())
        if not has_dates and 1 - DOMINANT_FRACTION < (changes > 0).mean() < DOMINANT_FRACTION:
            raise _build_order_error(candidate.spec.names[0], "is unevenly spaced and not sorted")

    def _choose_candidate(self, candidates: list[TimeCandidate]) -> TimeCandidate:
        dated = [candidate for candidate in candidates if candidate.spec.is_dated]
        counters = [candidate for candidate in candidates if not candidate.spec.is_dated]
        if dated and counters:  # a counter wins only if it is regular, and the dates contradict it or repeat
            counter = max(counters, key=lambda candidate: candidate.regularity)
            consistent = [date for date in dated if date.id_names is not None and counter.has_same_order(date)]
            candidates = consistent or (counters if counter.regularity >= MIN_REGULARITY else dated)
        if len(candidates) == 1:
            return candidates[0]
        candidates = [candidate for candidate in candidates if candidate.id_names is not None] or candidates
        best_regularity = max(candidate.regularity for candidate in candidates)
        tied = [candidate for candidate in candidates if candidate.regularity >= best_regularity - REGULARITY_MARGIN]

        def get_rank(candidate: TimeCandidate) -> tuple[int, bool, bool]:
            name = candidate.spec.names[0]
            return int(candidate.series_codes.max()), not is_bare_time_name(name), not get_time_part(name)

        best, *others = sorted(tied, key=get_rank)
        for other in others:
            if get_rank(other) == get_rank(best) and not best.has_same_order(other):
                first_name = best.spec.names[0]
                second_name = other.spec.names[0]
                raise UsageError(
                    f"'{first_name}' and '{second_name}' may each be the time, and they order the rows differently. "
                    f"Set data.date={first_name} or data.date={second_name}."
                )
        return best


def validate_row_order(table: RawTable, parsers: Mapping[str, Parser], id_names: Sequence[str]) -> None:
    """Raise if a table without a time column shows that its rows are not the steps, oldest first.

    Args:
        table: The training table.
        parsers: Of the columns to which no setting gives a role.
        id_names: The columns that tell series apart.
    """
    date_count = np.isfinite(DateParser("dmy").parse_cells(pd.Series(list(table.columns), dtype=str))).sum()
    if date_count > max(5, len(table.columns) / 2):
        raise UsageError(f"{table.path.name} has a column for each time. A series needs a row for each: unpivot it.")
    series_codes = encode_series(table, id_names)
    for name, parser in parsers.items():
        column = table[name]
        if isinstance(parser, NumberParser):
            values = parser.parse(column)
            changes = get_series_differences(series_codes, np.arange(len(table)), values)
            decrease_count = (changes < 0).sum()
            decrease_fraction = decrease_count / max(1, np.count_nonzero(changes))
            is_time = is_bare_time_name(name) or _has_years(column)
            if is_time and decrease_fraction > 0.7 and decrease_count > 1:
                raise _build_order_error(name, "runs backwards")
            is_bare_year = is_bare_time_name(name) and get_time_part(name) == "year"
            if decrease_fraction > 0.2 and (is_bare_year or _is_counter(values)):
                raise _build_order_error(name, "is not in ascending order")
        elif name not in id_names and _has_descending_labels(column):
            raise UsageError(
                f"'{name}' runs backwards, and '{column.text[0].as_py()}' can't be read as a date for data.date. Put "
                "the oldest row first, or write the dates as in 2024-01-31. If it is no time, add it to data.ignore."
            )


def _build_order_error(name: str, finding: str) -> UsageError:
    return UsageError(
        f"'{name}' {finding}. It may be the time, or the file's order may be. Set data.date={name} to sort by it, or "
        f"data.ignore={name} to keep the file's order."
    )


def _is_counter(values: np.ndarray) -> bool:
    """Return whether `values` are a permutation of consecutive integers, or of evenly spaced serial dates."""
    if len(values) < MIN_COUNTER_VALUES or (values % 1).any():
        return False
    intervals = np.diff(np.sort(values))
    step, regularity = measure_regularity(intervals)
    return bool(intervals.all() and regularity > DOMINANT_FRACTION and (step == 1 or values.min() > 1e4))


def _has_descending_labels(column: RawColumn) -> bool:
    """Return whether the numbers in labels such as "term 12" decrease from row to row."""
    if not is_calendar_name(column.name) and (is_id_name(column.name) or len(column.distinct) < len(column)):
        return False
    cells = column.text[:MAX_CHECKED_ROWS].to_pylist()
    numbers = [[int(digits) for digits in re.findall("[0-9]{1,18}", cell)] for cell in cells]
    decreases = [later < earlier for earlier, later in pairwise(numbers) if later != earlier]
    return len(decreases) >= MIN_COUNTER_VALUES and sum(decreases) > 0.8 * len(decreases)


def _parse_integers(column: RawColumn) -> np.ndarray:
    """Return the number in each distinct cell, such as Q2 or 3月, or NaN."""
    cells = column.present_counts.index.to_series()
    return pd.to_numeric(normalize_date_part(cells), errors="coerce").to_numpy(float)


def _has_years(column: RawColumn) -> bool:
    """Return whether the values are years: evenly spaced in YEAR_RANGE, and each in about equally many rows."""
    if not 1 < len(column.distinct) <= np.ptp(YEAR_RANGE) or not match_pattern(column.sample, r"\d{4}(\.0|\D)?").all():
        return False
    years = np.sort(_parse_integers(column))
    if len(years) < 2 or years[0] < YEAR_RANGE[0] or years[-1] > YEAR_RANGE[1]:
        return False
    counts = column.present_counts.to_numpy()
    is_balanced = np.median(counts) >= 0.75 * counts.max()
    step, regularity = measure_regularity(np.diff(years))
    is_year_step = step == 1 or (step in (5, 10) and len(years) >= MIN_COUNTER_VALUES)
    return bool(is_balanced and is_year_step and regularity >= DOMINANT_FRACTION)


def _infer_part(column: RawColumn) -> TimePart | None:
    """Return the part of a date that the cells alone show, as March, Q1 and the days 1 to 31 do."""
    counts = column.present_counts
    cells = counts.index.to_series()
    if not 1 < len(cells) <= 53:
        return None
    if match_pattern(cells, r"(?i)Q[1-4]|[1-4]Q").all():
        return "quarter"
    if match_pattern(cells, r"(?i)(K?W|wk|week) ?\d\d?").all() and len(cells) >= 52:
        return "week"
    is_month = match_pattern(cells, rf"{MONTH_NAME}[a-z]*\.?|\d\d?[月월]") | (cells.map(translate_month) != cells)
    if is_month.all() and len(cells) == 12:
        return "month"
    days = _parse_integers(column)
    has_all_days = np.array_equal(np.sort(days), np.arange(1, 32))
    return "day" if has_all_days and counts.iloc[days.argmax()] < 0.7 * counts.max() else None


def _is_clock(column: RawColumn, parser: Parser) -> bool:
    """Return whether the cells are times of day. Bare hours and 18.30 need a name, unless they are all of 0 to 23."""
    values = column.plain_numbers
    is_named = get_time_part(column.name) == "clock" or split_words(column.name) in (["time"], ["hours"])
    if isinstance(parser, DateParser) or is_id_name(column.name):
        return False
    if values is not None and not is_named:
        return bool(np.fmax.reduce(values, initial=0) == 23 and np.array_equal(np.unique(values), np.arange(24)))
    cells = column.sample
    is_hour = is_named and match_pattern(cells, HOUR_PATTERN).all()
    return len(cells) > 0 and bool(is_hour or match_pattern(cells, CLOCK_PATTERN).all())
