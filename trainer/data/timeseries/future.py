"""The steps to predict for: each series' last window, and the real times that follow it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trainer.data.tabular.apply import escape_output_name
from trainer.data.timeseries.calendar import Calendar, get_hour_of_week, to_datetimes
from trainer.data.timeseries.frequencies import get_calendars
from trainer.data.timeseries.spec import WINDOWS_INPUT, SeriesSpec, TimeSpec
from trainer.data.timeseries.steps import get_series_slices, group_overlapping_series
from trainer.schema import Columns, Series
from trainer.schema.series import MAX_SCALED_DISTANCE

MIN_CLOSED_WEEKS = 4  # in which a series must lack a time of the week, to count as closed then
MIN_REPORTED_GAP = 5  # steps


def build_forecast_steps(
    steps: Columns, histories: list[slice], spec: SeriesSpec, field: Series, horizon: int, problems: Mapping[str, str]
) -> Columns:
    """Return, for each series, a window of its history and then a horizon of steps with no targets.

    A step at which that series alone is closed is a placeholder, and gets no row in the predictions.

    Args:
        steps: With each series together.
        histories: Each series up to its last target.
        spec: With the calendars of these series.
        field: The model's input.
        horizon: The steps to forecast.
        problems: What is already known to be wrong with a series, by its name.
    """
    assert spec.calendar
    source_rows = []
    times = []
    messages = []
    failures = []
    closed_masks = []
    cohort_ends = _get_cohort_end_times(steps, histories)
    calendars = get_calendars(steps, spec)
    for series, history, calendar in zip(get_series_slices(steps), histories, calendars, strict=True):
        window = np.arange(max(history.start, history.stop - field.window), history.stop)
        source_rows.append(np.append(window, np.full(horizon, max(history.start, history.stop - 1))))
        times.append(_get_future_times(steps, series, history, calendar, horizon))
        closed_masks.append(_find_closed_times(steps, history, times[-1], calendar))
        empty_targets = [name for name, values in steps.targets.items() if np.isnan(values[window]).all()]
        failures.append(bool(empty_targets))
        if empty_targets:
            messages.append(f"'{empty_targets[0]}' has no recent values")
            continue
        message = (
            _describe_value_problem(steps, window, series.stop, field, horizon)
            or _describe_time_problem(steps, history, window, calendar, spec)
            or _describe_early_end(cohort_ends[history.start] - steps.times[history.stop - 1], calendar)
        )
        earlier_message = problems.get(steps.groups[series.start], "")
        is_same_gap = bool(earlier_message) and earlier_message.startswith(message.partition(" lies ")[0])
        messages.append("; ".join(filter(None, [earlier_message, "" if is_same_gap else message])))

    result = steps[np.concatenate(source_rows)]
    stops = np.cumsum([len(rows) for rows in source_rows])
    future_rows = (stops[:, None] - np.arange(horizon, 0, -1)).ravel()
    result.times[future_rows] = np.concatenate(times)
    result.origins[future_rows] = np.where(np.concatenate(closed_masks), "", "train")
    result.problems[future_rows] = np.repeat(messages, horizon)
    result.failed[future_rows] = np.repeat(failures, horizon)
    is_future = np.isin(np.arange(len(result)), future_rows)
    result.targets = {name: np.where(is_future, np.nan, values) for name, values in result.targets.items()}
    result.inputs["forecast_starts"] = np.isin(np.arange(len(result)), stops - horizon)
    zones = result.inputs["zones"][future_rows]
    finest_calendar = min(calendars, key=lambda calendar: calendar.step)
    labels = np.full(len(result), "", object)
    labels[future_rows] = finest_calendar.format_times(result.times[future_rows], bool(zones.any())) + zones
    result.shown = _name_output_columns(result.shown, labels, spec.time)
    return replace(result, names=to_datetimes(result.times) if spec.time.is_dated else result.times)


def _name_output_columns(ids: dict[str, np.ndarray], labels: np.ndarray, time_spec: TimeSpec) -> dict[str, np.ndarray]:
    """Return the ID columns and the time column, under names that no other output column has."""
    if "year" in time_spec.columns or not time_spec.columns:
        time_name = "date" if time_spec.columns else "step"
    else:
        time_name = escape_output_name(time_spec.names[0])
    columns = {}
    for name, cells in ids.items():
        output_name = escape_output_name(name)
        while output_name == time_name or output_name in columns:
            output_name = f"input {output_name}"
        columns[output_name] = cells
    return columns | {time_name: labels}


def _get_cohort_end_times(steps: Columns, histories: list[slice]) -> dict[int, float]:
    """Return, by each history's first step, the latest time of those that overlap with it."""
    end_times: dict[int, float] = {}
    for cohort in group_overlapping_series(steps, [history for history in histories if history.stop > history.start]):
        end_time = max(steps.times[history.stop - 1] for history in cohort)
        end_times |= {history.start: end_time for history in cohort}
    return end_times


def _get_future_times(steps: Columns, series: slice, history: slice, calendar: Calendar, horizon: int) -> np.ndarray:
    """Return the times of the file's own rows after the `history`, and then those that the calendar gives."""
    row_count = int(np.cumprod(steps.origins[history.stop : series.stop][:horizon] != "").sum())
    rows = slice(history.start, history.stop + row_count)
    times = steps.times[rows][steps.origins[rows] != ""]
    return np.append(times[len(times) - row_count :], calendar.get_next_times(times, horizon - row_count))


def _find_closed_times(steps: Columns, history: slice, future_times: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Return a mask of the `future_times` at an hour of the week that this series almost never has."""
    is_present = steps.origins[history] != ""
    if is_present.all() or not calendar.is_dated or calendar.step > 1.05:
        return np.zeros(len(future_times), bool)
    hours = get_hour_of_week(steps.times[history])
    future_hours = get_hour_of_week(future_times)
    week_counts = np.bincount(hours, minlength=7 * 24)[future_hours]
    present_counts = np.bincount(hours[is_present], minlength=7 * 24)[future_hours]
    is_closed = (week_counts >= MIN_CLOSED_WEEKS) & (present_counts <= 0.1 * is_present.mean() * week_counts)
    return is_closed & ~is_closed.all()


def _describe_value_problem(steps: Columns, window: np.ndarray, series_stop: int, field: Series, horizon: int) -> str:
    channels = steps.inputs[WINDOWS_INPUT] | steps.targets
    for column in field.columns:
        if column.name in field.known:
            continue
        values = channels[column.name][window]
        empty_count = int(np.argmax(~np.isnan(values[::-1])))
        if empty_count:
            return f"'{column.name}' is empty in the last {empty_count} steps"
        if not steps.shown and (np.abs(values - column.mean) > MAX_SCALED_DISTANCE * column.std).any():
            return f"a recent value of '{column.name}' is far outside the range of the training data"
    for name in field.known:
        missing_count = horizon - int((~np.isnan(channels[name][window[-1] + 1 : series_stop][:horizon])).sum())
        if missing_count:
            return f"'{name}' is not given for {missing_count} of the steps ahead, so its recent mean stands in"
    return ""


def _describe_time_problem(
    steps: Columns, history: slice, window: np.ndarray, calendar: Calendar, spec: SeriesSpec
) -> str:
    assert spec.calendar
    if calendar is not spec.calendar:
        return f"its step is {calendar.describe_step()}, and the model is fitted to {spec.calendar.describe_step()}"
    if len(window) < min(spec.window, max(3, 2 * spec.season)):
        return f"only {len(window)} steps of history"
    rows = history.start + np.flatnonzero(steps.origins[history] != "")
    rows = rows[max(0, rows.searchsorted(window[0] + 1) - 1) :]
    # With closed times, a gap in the grid is shorter than on the clock. Without a grid, only the clock shows it.
    intervals = np.diff(rows) if calendar.has_closed_times else np.diff(steps.times[rows]) / calendar.step
    if not len(intervals) or intervals.max() - 1 <= max(spec.window / 2, MIN_REPORTED_GAP):
        return ""
    row = rows[intervals.argmax() + 1]
    time = calendar.format_times(steps.times[[row]])[0]
    return f"row {steps.places[row]} ({time}) lies after a gap of {intervals.max() - 1:,.0f} steps"


def _describe_early_end(interval: float, calendar: Calendar) -> str:
    step_count = interval / calendar.step
    return f"its history ends {step_count:,.0f} steps before that of other series" if step_count > 1.5 else ""
