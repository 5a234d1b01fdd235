"""Sorts one series' rows by time, and aligns them to its calendar's steps."""

from collections.abc import Callable

import numpy as np

from trainer.data.timeseries.calendar import Calendar
from trainer.errors import UsageError

MAX_OFF_GRID_FRACTION = 0.05  # of the rows, at closed times or between two steps
MAX_STEPS_PER_ROW = 100
MAX_COUNTED_GAP = 10  # steps

type GridTest = Callable[[float, np.ndarray], bool]


def is_near_grid(uneven_fraction: float, gap_lengths: np.ndarray) -> bool:
    """Return whether rows follow a grid. A few long gaps do no harm, but many short ones show that there is none.

    Args:
        uneven_fraction: Of the intervals that are no whole number of steps.
        gap_lengths: The missing steps after each row but the last, of shape (rows - 1,).
    """
    missing_count = gap_lengths.clip(max=MAX_COUNTED_GAP).sum()
    return uneven_fraction <= MAX_OFF_GRID_FRACTION and missing_count <= max(MAX_COUNTED_GAP, len(gap_lengths) + 1)


def align_series(
    times: np.ndarray, row_numbers: np.ndarray, calendar: Calendar, notes: list[str], grid_test: GridTest = is_near_grid
) -> tuple[np.ndarray, np.ndarray]:
    """Return each step's row index, or -1 where the file has no row, and its time. Both have shape (steps,).

    Args:
        times: Of one series, in any order, of shape (rows,).
        row_numbers: For messages, of shape (rows,).
        calendar: The series' calendar.
        notes: Receives what was changed.
        grid_test: Decides whether missing times become steps. Otherwise each row is one step.
    """
    order = np.argsort(times, kind="stable")
    if (np.diff(order) < 0).any():
        notes.append("The rows were put in time order.")
    order = _drop_repeated_times(order, times, row_numbers, notes)
    is_closed = ~calendar.is_open(times[order])
    if 0 < is_closed.mean() < MAX_OFF_GRID_FRACTION:
        row_number = row_numbers[order[is_closed][0]]
        notes.append(f"Rows left out for being at a closed time: {is_closed.sum()}, such as row {row_number}.")
        order = order[~is_closed]
    times = times[order]
    if len(times) < 3:
        return order, times
    intervals = np.diff(times) / calendar.step
    step_indices = np.concatenate([[0], intervals.round().clip(min=1).cumsum()]).astype(np.int64)
    uneven_fraction = ((np.abs(intervals - intervals.round()) > 0.25) | (intervals < 0.5)).mean()
    if step_indices[-1] < MAX_STEPS_PER_ROW * len(order):
        rows = np.full(step_indices[-1] + 1, -1)
        rows[step_indices] = order
        step_times = np.interp(np.arange(len(rows)), step_indices, times)
        is_step = (rows >= 0) | calendar.is_open(step_times)
        gap_lengths = np.diff(np.flatnonzero(rows[is_step] >= 0)) - 1
        if grid_test(uneven_fraction, gap_lengths):
            if gap_lengths.any():
                row_number = row_numbers[order[np.argmax(gap_lengths > 0)]]
                notes.append(
                    f"Missing dates: {gap_lengths.sum():,}, the first after row {row_number}. "
                    "They count as gaps, not as 0."
                )
            return rows[is_step], step_times[is_step]
    notes.append("The dates are unevenly spaced, so each row counts as one step.")
    return order, times


def _drop_repeated_times(order: np.ndarray, times: np.ndarray, row_numbers: np.ndarray, notes: list[str]) -> np.ndarray:
    repeats = np.flatnonzero(np.diff(times[order]) == 0)
    if not len(repeats):
        return order
    example = f"Rows {row_numbers[order[repeats[0]]]} and {row_numbers[order[repeats[0] + 1]]} have the same date"
    if len(repeats) > max(1, 0.01 * len(order)):
        raise UsageError(
            f"{example}, as do {len(repeats) - 1:,} more. A series has one row for each time: add such rows up, name "
            "the columns that tell series apart in data.id, or name all columns of the time in data.date."
        )
    notes.append(f"Repeated dates: {len(repeats)}, of which the first row was kept. {example}.")
    return np.delete(order, repeats + 1)
