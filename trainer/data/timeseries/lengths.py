"""Chooses a series' season and window."""

import math
from dataclasses import replace

from trainer.data.timeseries.spec import SeriesSpec
from trainer.errors import UsageError
from trainer.values import Auto

WINDOW_SEASONS = 8
WINDOW_LONG_SEASONS = 3
MIN_LONG_SEASON = 48  # steps
WINDOW_HORIZONS = 3
MIN_WINDOW = 28
MIN_SEASON_COUNT = 1.5  # in the longest series, for it to count as seasonal


def infer_lengths(
    spec: SeriesSpec, step_count: int, season: Auto | int, window: Auto | int, horizon: int
) -> SeriesSpec:
    """Return `spec` with its season and window.

    Args:
        spec: With its calendar.
        step_count: Of the longest series.
        season: `data.season`.
        window: `data.window`.
        horizon: `data.horizon`.
    """
    assert spec.calendar
    if season == "auto":
        cycle_length, _ = spec.calendar.infer_season()
        season = cycle_length if step_count >= MIN_SEASON_COUNT * cycle_length else 1
    if window == "auto":
        season_count = WINDOW_SEASONS if season < MIN_LONG_SEASON else WINDOW_LONG_SEASONS
        preferred_window = max(season * season_count, WINDOW_HORIZONS * horizon, MIN_WINDOW)
        window = season * math.ceil(min(preferred_window, max(step_count, horizon)) / season)
    if spec.known_channels and window < horizon:
        raise UsageError(f"With data.known, data.window must be at least data.horizon, which is {horizon}.")
    return replace(spec, season=season, window=window)
