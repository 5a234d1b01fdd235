"""The times at which a series has steps. A date is a count of days since 1970."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

MIN_OPEN_FRACTION = 0.1  # of the rows of the most common weekday or hour. A rarer one counts as closed
MAX_CANDIDATE_TIMES = 1_000_000  # among which the open ones are searched for
MAX_SEASON = 288  # steps
STEP_TOLERANCE = 0.15  # relative, which covers February and readings that are a little late
MONTH_DAYS = 365.2425 / 12
ALL_HOURS = list(range(24))
ALL_WEEKDAYS = list(range(7))
MONTH_OFFSETS = pd.offsets.MonthBegin, pd.offsets.MonthEnd, pd.offsets.BMonthBegin, pd.offsets.BMonthEnd
HALF_MONTH_OFFSETS = pd.offsets.SemiMonthBegin, pd.offsets.SemiMonthEnd
TIME_UNITS = {"day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86_400}


@dataclass(frozen=True)
class Calendar:
    """When a series has rows.

    Attributes:
        step: The median interval between two.
        is_dated: False if times are plain numbers, such as years or a counter.
        months: The step in months, which may be 0.5; or 0 if the rows don't follow the months.
        hours: The hours of the day that have rows.
        weekdays: The weekdays that have rows, with Monday as 0.
    """

    step: float
    is_dated: bool
    months: float = 0
    hours: list[int] = field(default_factory=ALL_HOURS.copy)
    weekdays: list[int] = field(default_factory=ALL_WEEKDAYS.copy)

    @classmethod
    def fit(cls, times: np.ndarray, step: float, is_dated: bool) -> Self:
        """Fit to `times`, of shape (rows,) and in any order, whose median interval is `step`."""
        if not is_dated:
            return cls(step, is_dated)
        times = np.unique(times)
        weekdays, hours = divmod(get_hour_of_week(times), 24)
        months = 0.5 if step < 20 else round(step / MONTH_DAYS)
        follows_weeks = len(times) > 3 and np.ptp(weekdays) == 0
        is_near_months = abs(step - months * MONTH_DAYS) < 3 and not follows_weeks
        if is_near_months and (months >= 1 or _find_offset(times, HALF_MONTH_OFFSETS)):
            return cls(step if months >= 1 else MONTH_DAYS / 2, is_dated, months)
        open_hours = _find_common_values(hours) if step < 0.5 and np.ptp(times) >= 2 else ALL_HOURS
        open_weekdays = _find_common_values(weekdays) if step < 1.05 and np.ptp(times) >= 7 else ALL_WEEKDAYS
        return cls(step, is_dated, 0, open_hours, open_weekdays)

    @property
    def has_closed_times(self) -> bool:
        return self.hours != ALL_HOURS or self.weekdays != ALL_WEEKDAYS

    def has_step(self, step: float) -> bool:
        """Return whether a median interval of `step` is this calendar's frequency."""
        return 0.7 < step / self.step < 1.4

    def describe_step(self) -> str:
        if not self.is_dated:
            return f"{self.step:.3g}"
        unit = next((name for name, days in TIME_UNITS.items() if self.step >= 0.999 * days), "second")
        count = f"{self.months:g}" if self.months else f"{self.step / TIME_UNITS[unit]:.3g}"
        return f"{count} {'month' if self.months else unit}{'' if count == '1' else 's'}"

    def infer_season(self) -> tuple[int, str]:
        """Return the step count and the name of the first cycle that fits: a day, an hour, a week or a year."""
        cycles = {"a year": 12 / self.months if self.months else 0}
        if self.is_dated and not self.months:
            open_days = len(self.hours) * max(self.step, 1 / 24) if self.hours != ALL_HOURS else 1
            cycles = {
                "a day": open_days / self.step,
                "an hour": 1 / 24 / self.step,
                "a week": len(self.weekdays) / self.step,
                "a year": 364 / self.step if self.step > 6 else 0,
            }
        for name, step_count in cycles.items():
            if abs(step_count - round(step_count)) < 0.02 * step_count and 1 < round(step_count) <= MAX_SEASON:
                return round(step_count), name
        return 1, ""

    def is_open(self, times: np.ndarray) -> np.ndarray:
        """Return a mask of the `times`, of shape (rows,), that are at an open hour of an open weekday."""
        if not self.has_closed_times:
            return np.ones(len(times), bool)
        weekdays, hours = divmod(get_hour_of_week(times), 24)
        return np.isin(weekdays, self.weekdays) & np.isin(hours, self.hours)

    def get_next_times(self, times: np.ndarray, count: int) -> np.ndarray:
        """Return the `count` times after the sorted `times`. Month ends stay ends, and closed times are skipped."""
        if self.months:
            offset_type = _find_offset(times, MONTH_OFFSETS if self.months >= 1 else HALF_MONTH_OFFSETS)
            last_date = pd.Timestamp(to_datetimes(times)[-1])
            months = math.ceil(self.months)
            offset = offset_type(months) if offset_type else pd.DateOffset(months=months)
            return np.array([(last_date + offset * index).timestamp() / 86_400 for index in range(1, count + 1)])
        step = max(1, round(self.step * 86_400)) / 86_400 if self.is_dated else self.step
        extra_count = min(math.ceil(7 * (count + 1) / step), MAX_CANDIDATE_TIMES) if self.has_closed_times else 0
        candidates = times[-1] + np.arange(1, count + extra_count + 1) * step
        is_open = self.is_open(candidates)
        return (candidates[is_open] if is_open.sum() >= count else candidates)[:count]

    def format_times(self, times: np.ndarray, shows_clock: bool = False) -> np.ndarray:
        """Return `times`, of shape (rows,), as strings. A date has a time of day if it needs one or `shows_clock`."""
        if not self.is_dated:
            return np.array([f"{time:.12g}" for time in times], object)
        dates = pd.DatetimeIndex(to_datetimes(times))
        is_date_only = self.step >= 1 and dates.is_normalized and not shows_clock
        return dates.strftime("%Y-%m-%d" if is_date_only else "%Y-%m-%d %H:%M:%S").to_numpy(object)


def _find_common_values(values: np.ndarray) -> list[int]:
    counts = np.bincount(values)
    return np.flatnonzero(counts > MIN_OPEN_FRACTION * counts.max()).tolist()


def _find_offset(times: np.ndarray, offset_types: tuple[Any, ...]) -> Any:
    """Return the first of pandas' `offset_types` on which the latest times all lie, or None."""
    dates = pd.DatetimeIndex(to_datetimes(times[-12:]))
    return next((offset_type for offset_type in offset_types if all(map(offset_type().is_on_offset, dates))), None)


def measure_regularity(intervals: np.ndarray) -> tuple[float, float]:
    """Return the median of the positive `intervals`, of shape (count,), and the fraction of all that are near it."""
    positive_intervals = intervals[intervals > 0]
    if not len(positive_intervals):
        return 0.0, 0.0
    step = float(np.quantile(positive_intervals, 0.5, method="lower"))
    return step, float((np.abs(intervals - step) <= STEP_TOLERANCE * step).mean())


def get_hour_of_week(days: np.ndarray) -> np.ndarray:
    return ((days * 86_400).round().astype(np.int64) // 3600 + 3 * 24) % (7 * 24)  # 1970 began on a Thursday


def to_datetimes(days: np.ndarray) -> np.ndarray:
    return (days * 86_400).round().astype("datetime64[s]")
