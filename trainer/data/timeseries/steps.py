"""A file's rows as steps: each series in turn, on a regular grid, with what a window needs beside its values.

In these `Columns`, `groups` names each step's series and `times` holds its time. A step that the file lacks has no
values, and is a placeholder: its `origins` is "".
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from trainer.data.storage import run_edges
from trainer.data.timeseries.calendar import Calendar, to_datetimes
from trainer.data.timeseries.spec import WINDOWS_INPUT, TimeSpec
from trainer.errors import UsageError
from trainer.schema import Columns

type Aligner = Callable[[np.ndarray, np.ndarray, Calendar, list[str]], tuple[np.ndarray, np.ndarray]]


def get_series_slices(steps: Columns) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(run_edges(steps.groups).tolist())]


def group_overlapping_series(steps: Columns, series_slices: list[slice]) -> list[list[slice]]:
    """Return the `series_slices` of `steps` in cohorts, between which there is no overlap in time."""
    cohorts: list[list[slice]] = []
    end_time = -np.inf
    for series in sorted(series_slices, key=lambda series: steps.times[series.start]):
        if steps.times[series.start] > end_time:
            cohorts.append([])
        cohorts[-1].append(series)
        end_time = max(end_time, steps.times[series.stop - 1])
    return cohorts


def group_by_series(rows: Columns, time_spec: TimeSpec, notes: list[str]) -> Columns:
    """Return the `rows` that have a time, with each series together. Without `time_spec.columns`, they are numbered."""
    has_time = np.ones(len(rows), bool) if rows.times is None else ~np.isnan(rows.times)
    if not has_time.any():
        raise UsageError(f"No row has a time in '{time_spec.names[0]}'.")
    if not has_time.all():
        notes.append(
            f"Rows left out for having no date: {(~has_time).sum():,}, such as row {rows.places[~has_time][0]}."
        )
    indices = np.flatnonzero(has_time)
    rows = rows[indices[np.argsort(pd.factorize(rows.groups[indices])[0], kind="stable")]]
    return rows if rows.times is not None else replace(rows, times=count_preceding_steps(rows) + 1.0)


def count_preceding_steps(steps: Columns) -> np.ndarray:
    """Return how many steps of its series come before each step, of shape (steps,)."""
    edges = run_edges(steps.groups)
    return np.arange(len(steps)) - np.repeat(edges[:-1], np.diff(edges))


def count_remaining_steps(steps: Columns) -> np.ndarray:
    """Return how many steps its series has from each step on, of shape (steps,)."""
    edges = run_edges(steps.groups)
    return np.repeat(edges[1:], np.diff(edges)) - np.arange(len(steps))


def has_values(rows: Columns, channels: Sequence[str]) -> np.ndarray:
    """Return a mask, of shape (rows,), of the `rows` in which any of `channels` is filled."""
    return np.any([~np.isnan(rows.inputs[WINDOWS_INPUT][name]) for name in channels], axis=0)


def build_steps(rows: Columns, calendars: Sequence[Calendar], align: Aligner, notes: list[str]) -> Columns:
    """Return a row for each step.

    Args:
        rows: With each series together.
        calendars: One for each series.
        align: Gives one series' steps, as `align_series` does.
        notes: Receives the first of the notes that several series share.
    """
    source_rows = []
    placeholder_masks = []
    times = []
    notes_by_subject: dict[str, list[tuple[str, str]]] = {}
    for series, calendar in zip(get_series_slices(rows), calendars, strict=True):
        series_notes: list[str] = []
        indices, step_times = align(rows.times[series], rows.places[series], calendar, series_notes)
        source_rows.append(series.start + indices.clip(min=0))
        placeholder_masks.append(indices < 0)
        times.append(step_times)
        for note in series_notes:
            notes_by_subject.setdefault(note.partition(":")[0], []).append((rows.groups[series.start], note))
    for (name, note), *others in notes_by_subject.values():
        suffix = f" Likewise in {len(others):,} more series." if others else ""
        notes.append(f"In '{name}': {note}{suffix}" if name else note)
    steps = replace(rows[np.concatenate(source_rows)], times=np.concatenate(times))
    is_placeholder = np.concatenate(placeholder_masks)
    for values in steps.inputs[WINDOWS_INPUT].values():
        values[is_placeholder] = np.nan
    steps.origins[is_placeholder] = ""
    return replace(steps, names=to_datetimes(steps.times) if calendars[0].is_dated else steps.times)


def shift_values(steps: Columns, values: np.ndarray, horizon: int) -> np.ndarray:
    """Return for each of `steps` the entry of `values`, of shape (steps,), that its series has a `horizon` later."""
    shifted = np.append(values[horizon:], np.full(min(horizon, len(values)), np.nan))
    return np.where(count_remaining_steps(steps) > horizon, shifted, np.nan)


def find_histories(steps: Columns, channels: Sequence[str]) -> list[slice]:
    """Return each series of `steps` up to the last step at which one of `channels` is filled."""
    stops = np.maximum.accumulate(np.where(has_values(steps, channels), np.arange(len(steps)) + 1, 0))
    return [slice(series.start, max(series.start, int(stops[series.stop - 1]))) for series in get_series_slices(steps)]


def compute_naive_errors(steps: Columns, values: np.ndarray, season: int) -> np.ndarray:
    """Return (steps, 2): seasonal naive's error on `values` at each step, and its mean before it, which scales MASE.

    Where there is no such mean yet, the scale is the mean change, or else the mean magnitude, or else NaN.
    """
    errors = np.full((len(values), 2), np.nan)
    for series in get_series_slices(steps):
        errors[series, 0] = _get_absolute_changes(values[series], season)
        seasonal_error = _get_preceding_mean(errors[series, 0])
        mean_change = _get_preceding_mean(_get_absolute_changes(values[series], 1))
        scale = np.where(seasonal_error > 1e-6 * mean_change, seasonal_error, mean_change)
        scale = np.where(scale > 0, scale, _get_preceding_mean(np.abs(values[series])))
        errors[series, 1] = np.where(scale > 0, scale, np.nan)
    return errors


def _get_absolute_changes(values: np.ndarray, lag: int) -> np.ndarray:
    return np.abs(values - np.append(np.full(lag, np.nan), values)[: len(values)])


def _get_preceding_mean(values: np.ndarray) -> np.ndarray:
    preceding = np.append(np.nan, values[:-1])
    return np.nancumsum(preceding) / np.cumsum(~np.isnan(preceding)).clip(min=1)
