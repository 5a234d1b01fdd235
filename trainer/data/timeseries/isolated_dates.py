"""Finds the rows that lie far before or after the rest of their series, as one with a mistyped year does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trainer.data.tabular.parsers.date_formats import to_days
from trainer.data.timeseries.calendar import Calendar, to_datetimes
from trainer.data.timeseries.steps import get_series_slices, has_values
from trainer.schema import Columns

MAX_ISOLATED_ROWS = 3  # at each end of a series
MIN_SERIES_ROWS = 12
MIN_GAP_STEPS = 5


@dataclass(frozen=True)
class IsolatedRow:
    """One such row.

    Attributes:
        index: Among the rows that were searched.
        is_last: Whether it lies after the rest, so that a forecast would start from it.
        is_mistyped: Whether its series lacks just that date in another year. It is then left out.
        description: Names the row and the gap.
    """

    index: int
    series_name: str
    is_last: bool
    is_mistyped: bool
    description: str


def find_isolated_rows(rows: Columns, calendars: Sequence[Calendar], targets: Sequence[str]) -> Iterator[IsolatedRow]:
    """Yield the isolated rows of each series.

    Args:
        rows: With each series together.
        calendars: One for each series.
        targets: A row in which these channels are all empty lies in the future, and is not searched.
    """
    has_target = has_values(rows, targets)
    for series, calendar in zip(get_series_slices(rows), calendars, strict=True):
        indices = series.start + np.flatnonzero(has_target[series])
        indices = indices[np.argsort(rows.times[indices], kind="stable")]
        times = rows.times[indices]
        start, stop = _find_main_range(times, calendar.step)
        for position in (*range(start), *range(stop, len(times))):
            is_last = position >= stop
            step_count = abs(times[position] - times[stop - 1 if is_last else start]) / calendar.step
            missing_date = _find_missing_anniversary(times[position], times[start:stop], calendar)
            description = (
                f"row {rows.places[indices[position]]} ({calendar.format_times(times[[position]])[0]}) lies "
                f"{'after' if is_last else 'before'} a gap of {step_count - 1:,.0f} steps"
            )
            if missing_date:
                description += f", and is left out as a mistyped {missing_date}"
            yield IsolatedRow(
                int(indices[position]), rows.groups[series.start], is_last, bool(missing_date), description
            )


def _find_main_range(times: np.ndarray, step: float) -> tuple[int, int]:
    """Return the start and stop of the sorted `times` that no unusually long gap cuts off."""
    intervals = np.diff(times)
    if len(times) < MIN_SERIES_ROWS or intervals.max() <= (MIN_GAP_STEPS + 1) * step:
        return 0, len(times)
    recurring_gap = np.sort(intervals[MAX_ISOLATED_ROWS:-MAX_ISOLATED_ROWS])[-2]  # such as a weekend
    long_gaps = np.flatnonzero(intervals > max((MIN_GAP_STEPS + 1) * step, 3 * recurring_gap)) + 1
    start = long_gaps[long_gaps <= MAX_ISOLATED_ROWS].max(initial=0)
    stop = long_gaps[long_gaps >= len(times) - MAX_ISOLATED_ROWS].min(initial=len(times))
    return int(start), int(stop)


def _find_missing_anniversary(time: float, times: np.ndarray, calendar: Calendar) -> str | None:
    """Return the date that differs from `time` only in its year and is the one step missing between two `times`."""
    if not calendar.is_dated:
        return None
    date, first_date, last_date = pd.DatetimeIndex(to_datetimes(np.array([time, times[0], times[-1]])))
    for year in range(first_date.year, last_date.year + 1):
        anniversary = to_days(np.array([(date + pd.DateOffset(years=year - date.year)).to_datetime64()]))
        index = int(times.searchsorted(anniversary[0]))
        if 0 < index < len(times) and times[index] - anniversary[0] > calendar.step / 2:
            expected_time = calendar.get_next_times(times[:index], 1)[0]
            if abs(expected_time - anniversary[0]) < calendar.step / 2:
                return str(calendar.format_times(anniversary)[0])
    return None
