"""Joins a history with the rows of a separate file that gives the future of `data.known`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trainer.data.timeseries.steps import has_values
from trainer.errors import UsageError
from trainer.schema import Columns


def join_future_rows(history: Columns, future: Columns, targets: Sequence[str], file_name: str) -> Columns:
    """Return `history`, and then the rows of `future` that follow one of its series.

    Args:
        history: A file's rows.
        future: Rows without targets. If they have no ID columns, they hold for every series.
        targets: The channels whose last value ends a history.
        file_name: Of `future`, for messages.
    """
    if history.shown and not future.shown:
        first_rows = pd.Series(history.groups).drop_duplicates().index.to_numpy()
        series_rows = first_rows.repeat(len(future))
        future = future[np.tile(np.arange(len(future)), len(first_rows))]
        shown = {name: cells[series_rows] for name, cells in history.shown.items()}
        future = replace(future, groups=history.groups[series_rows], shown=shown)
    elif not history.shown and len(set(future.groups)) == 1:
        future = replace(future, groups=np.full(len(future), "", object), shown={})
    elif history.shown.keys() != future.shown.keys():
        names = ", ".join(sorted(history.shown.keys() ^ future.shown.keys()))
        raise UsageError(f"{file_name} can't be joined to the history, since only one of them has the column {names}.")
    future = future[pd.Series(future.groups).isin(set(history.groups)).to_numpy()]
    if history.times is None:
        return Columns.join([history, future])
    has_target = has_values(history, targets)
    end_times = pd.Series(history.times[has_target]).groupby(history.groups[has_target]).max()
    future = future[future.times > end_times.reindex(future.groups).to_numpy()]
    history_keys = pd.MultiIndex.from_arrays([history.groups, history.times])
    is_replaced = history_keys.isin(pd.MultiIndex.from_arrays([future.groups, future.times]))
    return Columns.join([history[~is_replaced], future])
