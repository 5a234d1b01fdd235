"""How format 1 turned a series' rows into steps and origins. Only `migrations` imports this module."""

from functools import partial
from typing import Any

import numpy as np

from trainer.data.reading import Reading
from trainer.data.splits import Rows
from trainer.data.timeseries.backtest import TEST, TRAIN, VAL, split_by_time
from trainer.data.timeseries.calendar import Calendar
from trainer.data.timeseries.grid import align_series
from trainer.schema import Columns
from trainer.values import Splitting


def apply_format_1_series_rules(source: Any) -> None:
    """Replace those methods of the `SeriesFile` instance `source` whose rules have changed since format 1."""
    vars(source).update(
        align_series=_align_series,
        assign_splits=partial(_assign_splits, horizon=source.horizon),
        select_histories=lambda steps, histories: steps,  # steps after the last target were split too
        find_informative_origins=lambda steps, is_visible, window, horizon: np.ones(len(steps), bool),
    )


def _align_series(
    times: np.ndarray, row_numbers: np.ndarray, calendar: Calendar, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    always_open = Calendar(calendar.step, calendar.is_dated)
    return align_series(times, row_numbers, always_open, notes, _is_on_grid)


def _is_on_grid(uneven_fraction: float, gap_lengths: np.ndarray) -> bool:
    return uneven_fraction == 0 and gap_lengths.sum() <= max(3, (len(gap_lengths) + 1) / 10)


def _assign_splits(steps: Columns, splitting: Splitting, reading: Reading, horizon: int) -> Rows:
    splits = split_by_time(steps, np.ones(len(steps), bool), splitting, horizon)
    return Rows(*(np.flatnonzero(splits == split) for split in (TRAIN, VAL, TEST)))
