"""Fits the calendars of a file's series, some of which may have a frequency of their own."""

from dataclasses import replace

import numpy as np

from trainer.data.timeseries.calendar import Calendar, measure_regularity
from trainer.data.timeseries.spec import SeriesSpec
from trainer.data.timeseries.steps import get_series_slices
from trainer.errors import UsageError
from trainer.schema import Columns

MIN_OWN_REGULARITY = 0.75  # a series that merely lacks many dates has less
MIN_OWN_INTERVALS = 4


def fit_calendars(rows: Columns, spec: SeriesSpec) -> SeriesSpec:
    """Return `spec` with the calendars of a run's `rows`, which have each series together."""
    intervals = _get_intervals(rows)
    calendar = Calendar(_get_median_step(intervals) or 1.0, spec.time.is_dated)
    series_calendars = _fit_series_calendars(rows, intervals, calendar)
    common_intervals = {name: values for name, values in intervals.items() if name not in series_calendars}
    if series_calendars and not _get_median_step(common_intervals):  # the median lies between two frequencies
        calendar = min(series_calendars.values(), key=lambda calendar: calendar.step)
        series_calendars = _fit_series_calendars(rows, intervals, calendar)
        common_intervals = {name: values for name, values in intervals.items() if name not in series_calendars}
    times = [rows.times[series] for series in get_series_slices(rows) if rows.groups[series.start] in common_intervals]
    calendar = Calendar.fit(np.concatenate(times), _get_median_step(common_intervals) or 1.0, spec.time.is_dated)
    return replace(spec, step=calendar.step, calendar=calendar, series_calendars=series_calendars)


def adapt_calendars(rows: Columns, spec: SeriesSpec, file_name: str) -> SeriesSpec:
    """Return `spec` with a calendar for each series of a new file's `rows`. Raise if the file has another frequency."""
    intervals = _get_intervals(rows)
    calendar = spec.calendar or Calendar.fit(rows.times, spec.step, spec.time.is_dated)
    step = _get_median_step(intervals)
    trained_calendars = [calendar, *spec.series_calendars.values()]
    series_steps = [step, *(_get_median_step({name: values}) for name, values in intervals.items() if len(values) > 1)]
    is_trained_step = (trained.has_step(step) for step in series_steps if step for trained in trained_calendars)
    if spec.time.columns and len(rows) > 2 and step and not any(is_trained_step):
        interval = Calendar(step, calendar.is_dated).describe_step()
        raise UsageError(
            f"The rows of {file_name} are {interval} apart, not {calendar.describe_step()} as in training."
        )
    series_calendars = {
        name: saved
        for name, saved in spec.series_calendars.items()
        if name in intervals and saved.has_step(_get_median_step({name: intervals[name]}) or saved.step)
    }
    series_calendars = _fit_series_calendars(rows, intervals, calendar) | series_calendars
    return replace(spec, calendar=calendar, series_calendars=series_calendars)


def get_calendars(rows: Columns, spec: SeriesSpec) -> list[Calendar]:
    """Return the calendar in `spec` of each series of `rows`."""
    assert spec.calendar
    return [spec.series_calendars.get(rows.groups[series.start], spec.calendar) for series in get_series_slices(rows)]


def _get_intervals(rows: Columns) -> dict[str, np.ndarray]:
    return {rows.groups[series.start]: np.diff(np.unique(rows.times[series])) for series in get_series_slices(rows)}


def _get_median_step(intervals: dict[str, np.ndarray]) -> float | None:
    all_intervals = np.concatenate([[], *intervals.values()])
    return float(np.median(all_intervals)) if len(all_intervals) else None


def _fit_series_calendars(rows: Columns, intervals: dict[str, np.ndarray], common: Calendar) -> dict[str, Calendar]:
    """Return calendars for the series that are regular at another step than the `common` calendar's."""
    calendars = {}
    for series in get_series_slices(rows):
        name = rows.groups[series.start]
        step, regularity = measure_regularity(intervals[name])
        # Two short gaps may be equal by chance, but two of a week or more hardly are.
        min_interval_count = 2 if step >= 7 * common.step else MIN_OWN_INTERVALS
        is_regular = len(intervals[name]) >= min_interval_count and regularity >= MIN_OWN_REGULARITY
        if is_regular and not common.has_step(step):
            calendars[name] = Calendar.fit(rows.times[series], step, common.is_dated)
    return calendars
