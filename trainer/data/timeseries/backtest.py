"""Splits series by time, and chooses the origins: the steps from which a forecast is learned or scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trainer.data.timeseries.steps import (
    count_preceding_steps,
    count_remaining_steps,
    get_series_slices,
    group_overlapping_series,
)
from trainer.errors import UsageError
from trainer.schema import Columns
from trainer.values import Splitting

TRAIN, VAL, TEST = range(3)


def split_by_time(steps: Columns, is_counted: np.ndarray, splitting: Splitting, min_test_steps: int) -> np.ndarray:
    """Return each step's split. Series that overlap in time are cut at the same times, so none shows another's future.

    Args:
        steps: With each series together.
        is_counted: The steps of which the splits' sizes are fractions, of shape (steps,).
        splitting: Those sizes.
        min_test_steps: Of the longest series.
    """
    if splitting.folds:
        raise UsageError("A series is split by time, so it has no folds: they would train on the future.")
    splits = np.select([steps.origins == "val", steps.origins == "test"], [VAL, TEST], TRAIN)
    has_val_file = (splits == VAL).any()
    has_test_file = (splits == TEST).any()
    series_slices = get_series_slices(steps)
    for series in series_slices:
        splits[series] = np.maximum.accumulate(splits[series])
    for cohort in group_overlapping_series(steps, series_slices):
        rows = np.r_[tuple(cohort)]
        longest_series = max(cohort, key=lambda series: series.stop - series.start)
        times = steps.times[rows]
        cohort_splits = splits[rows]
        counted = is_counted[rows]
        if has_val_file and not has_test_file:  # the test split must come last, so it is that file's second half
            is_val = cohort_splits == VAL
            cohort_splits[is_val & (times >= _get_cutoff(times[is_val], (is_val.sum() + 1) // 2))] = TEST
        elif not has_test_file:
            cutoff = _get_cutoff(times[counted], splitting.test_size * counted.sum())
            cohort_splits[times >= min(cutoff, _get_cutoff(steps.times[longest_series], min_test_steps))] = TEST
        if not has_val_file:
            is_train = cohort_splits == TRAIN
            cutoff = _get_cutoff(times[counted & is_train], splitting.val_size * counted.sum())
            cohort_splits[is_train & (times >= cutoff)] = VAL
        splits[rows] = cohort_splits
    return splits


def require_files_in_order(rows: Columns) -> None:
    """Raise unless each series of `rows` goes from the training file to the validation file and then the test file."""
    if (rows.origins == "train").all():
        return
    end_times = pd.Series(dtype=float)
    for split_name in ("train", "val", "test"):
        in_file = rows.origins == split_name
        times = pd.Series(rows.times[in_file]).groupby(rows.groups[in_file])
        if times.min().le(end_times).any():
            raise UsageError(
                "The validation and test files must come after the training file in time, with no overlap."
            )
        end_times = times.max().combine_first(end_times) if len(end_times) else times.max()


def _get_cutoff(times: np.ndarray, count: float) -> float:
    """Return the time at which the latest `count` of the `times` begin."""
    return np.sort(times)[-min(len(times), max(1, round(count)))] if len(times) else np.inf


def has_target(steps: Columns) -> np.ndarray:
    return np.any([~np.isnan(values) for values in steps.targets.values()], axis=0)


def find_informative_origins(steps: Columns, is_visible: np.ndarray, window: int, horizon: int) -> np.ndarray:
    """Return a mask of the `steps` with a visible target both in the `window` before them and in their `horizon`."""
    counts = np.append(0, (has_target(steps) & is_visible).cumsum())
    rows = np.arange(len(steps))
    window_starts = rows - count_preceding_steps(steps).clip(max=window)
    horizon_stops = rows + count_remaining_steps(steps).clip(max=horizon)
    return (counts[window_starts] < counts[rows]) & (counts[rows] < counts[horizon_stops])


def select_windows(
    steps: Columns, is_origin: np.ndarray, is_visible: np.ndarray, window: int, limit: int | None = None
) -> Columns:
    """Return the visible steps from a window before each series' first origin on, with the origins marked.

    Args:
        steps: With each series together.
        is_origin: Of shape (steps,).
        is_visible: The steps that this split may see, of shape (steps,).
        window: Its length in steps.
        limit: If set, only that many of the latest origins count.
    """
    is_origin = is_origin & is_visible
    if limit:
        rows = np.flatnonzero(is_origin)
        is_origin[rows[np.argsort(steps.times[rows], kind="stable")[:-limit]]] = False
    is_needed = np.zeros(len(steps), bool)
    for series in get_series_slices(steps):
        if is_origin[series].any():
            is_needed[series][max(0, is_origin[series].argmax() - window) :] = True
    return replace(steps, inputs=steps.inputs | {"forecast_starts": is_origin})[is_needed & is_visible]
