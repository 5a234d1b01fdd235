"""The figure of forecasts."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import dates

from trainer.report.figures import clipped, figure, panel

CLOSE_UP = 100  # steps, or three horizons if that is more
HEIGHT = 2.6  # inches, of a panel


def draw_forecast(
    path: Path, name: str, horizon: int, interval: float | None, panels: list[dict[str, Any]], series: int
) -> None:
    """Draw a panel for each series. A single long one gets a second, with its end close up.

    A panel has a `title`, each step's `times` and `truth`, (3, steps) `bands`, and the positions of the `origins`.
    """
    views, close_up = [(one, 0, one["title"]) for one in panels], max(CLOSE_UP, 3 * horizon)
    if len(panels) == 1 and (length := len(panels[0]["times"])) > 1.5 * close_up:
        views.append((panels[0], length - close_up, "its end"))
    with figure(path, 11, HEIGHT * len(views) + 0.8, fitted=False) as drawn:
        for place, (one, first, title) in enumerate(views):
            axes = panel(drawn, 1.1, 0.85 + HEIGHT * (len(views) - 1 - place), 9.5, HEIGHT - 0.7)
            _draw_panel(axes, one, first, horizon, interval)
            axes.set_ylabel(clipped(name, 26))
            axes.set_title(clipped(title, 80), y=1, size=10)
        some = f", for {len(panels)} of {series:,} series" if series > len(panels) else ""
        tested = any(not np.isnan(one["truth"][one["origins"][0] :]).all() for one in panels)
        title = "backtest on the test split" if tested else "forecast"
        drawn.suptitle(f"{title}{some}", y=1 - 0.08 / drawn.get_figheight())
        drawn.legend(*drawn.axes[0].get_legend_handles_labels(), loc="lower center", ncols=4, frameon=False)


def _draw_panel(axes: Any, one: dict[str, Any], first: int, horizon: int, interval: float | None) -> None:
    times, truth, (middle, lower, upper) = one["times"][first:], one["truth"][first:], one["bands"][:, first:]
    origins = [int(origin) - first for origin in one["origins"] if origin >= first]
    past = np.arange(len(times)) < one["origins"][0] - first
    for shown, colour, label in ((past, "grey", "history"), (~past, "black", "true")):
        if (known := shown & ~np.isnan(truth)).any():
            marker = "." if known.sum() < 30 else ""
            axes.plot(times[known], truth[known], color=colour, linewidth=1, marker=marker, label=label)
    label = f"forecast, 1 to {horizon} ahead from each dot" if horizon > 1 else "forecast, 1 ahead"
    dots = origins if horizon > 1 or len(origins) < 3 else []
    axes.plot(times, middle, color="C0", linewidth=1.2, marker=".", markevery=dots, label=label)
    if interval and np.isfinite(middle).sum() > 1:
        axes.fill_between(times, lower, upper, color="C0", alpha=0.22, linewidth=0, label=f"{interval:.0%} interval")
    elif interval:
        axes.vlines(times, lower, upper, color="C0", alpha=0.4, linewidth=4, label=f"{interval:.0%} interval")
    if times.dtype.kind == "M":
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
