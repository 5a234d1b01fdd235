"""The figures of several runs or several rates."""

import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from trainer.metrics import shown_metrics
from trainer.report.figures import figure, log_x, panel

History = list[dict[str, float]]
LEGEND_ROW = 0.2  # inches


def draw_comparison(path: Path, lines: list[tuple[str, list[History]]], monitor: str, total: int) -> None:
    """Draw a labelled line for each of the best of `total` settings: its runs' mean, in a band of their range."""
    metrics = shown_metrics(monitor, lines[0][1][0][0])
    charts = [("train_loss", "training loss"), *((f"val_{name}", f"validation {name}") for name in metrics)]
    columns = 2 if max(len(label) for label, _ in lines) <= 18 * len(charts) else 1
    labels = [textwrap.fill(label, 45 * len(charts)) for label, _ in lines]
    below = 0.4 + LEGEND_ROW * math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    with figure(path, 4 * len(charts), 3.8 + below, fitted=False) as drawn:
        for place, (key, name) in enumerate(charts):
            axes = panel(drawn, 0.75 + 4 * place, 0.55 + below, 3.1, 2.85)
            for label, (_, histories) in zip(labels, lines, strict=True):
                values = _by_epoch(histories, key)
                epochs, marker = np.arange(values.shape[1]) + 1, "." if values.shape[1] < 20 else ""
                (line,) = axes.plot(epochs, values.mean(0), marker=marker, label=label)
                if len(values) > 1:
                    axes.fill_between(epochs, values.min(0), values.max(0), color=line.get_color(), alpha=0.2, lw=0)
            axes.set_title(name, y=1)
            axes.set_xlabel("epoch")
            axes.locator_params("x", integer=True, min_n_ticks=1, nbins=6)
        notes = [f"the best {len(lines)} of {total}" if total > len(lines) else "the best first"]
        if any(len(histories) > 1 for _, histories in lines):
            notes.append("a line is the mean over seeds or folds, and its band their range")
        handles = drawn.axes[0].get_lines()
        drawn.legend(
            handles,
            labels,
            loc="lower center",
            ncols=columns,
            frameon=False,
            fontsize=9,
            title="; ".join(notes),
            title_fontsize=9,
        )


def _by_epoch(histories: list[History], key: str) -> np.ndarray:
    """Return (runs, epochs) for the epochs that all runs reached, since a mean over fewer would jump."""
    return np.array([[row.get(key, np.nan) for row in history[: min(map(len, histories))]] for history in histories])


def draw_range_test(path: Path, curve: dict[float, float], suggested: float) -> None:
    with figure(path, 6.4, 4) as drawn:
        axes = drawn.subplots()
        axes.plot(list(curve), list(curve.values()))
        axes.axvline(suggested, color="tab:red", linestyle="--", label=f"suggested: {suggested:g}")
        axes.set(xlabel="learning rate", ylabel="training loss, smoothed")
        log_x(axes)
        axes.legend()


def draw_sweep(path: Path, trials: list[tuple[dict[str, Any], float, str]], metric: str) -> None:
    """Draw the score against each setting. A trial is its settings, score and status; the best comes first."""
    keys = list(dict.fromkeys(key for settings, _, _ in trials for key in settings))
    columns = min(3, len(keys))
    rows = math.ceil(len(keys) / columns)
    with figure(path, 1 + 4 * columns, 3.6 * rows) as drawn:
        for index, key in enumerate(keys):
            axes = drawn.add_subplot(rows, columns, index + 1)
            having = [trial for trial in trials if key in trial[0]]
            values = [settings[key] for settings, _, _ in having]
            if not all(type(value) in (int, float) for value in values):
                values = [str(value) for value in values]
                axes.margins(x=0.3)
            elif min(values) > 0 and max(values) >= 20 * min(values):
                log_x(axes)
            elif all(isinstance(value, int) for value in values):
                axes.locator_params("x", integer=True)
            for status, look in (("finished", {"color": "tab:blue"}), ("pruned", {"color": "grey", "marker": "x"})):
                if points := [(x, trial[1]) for x, trial in zip(values, having, strict=True) if trial[2] == status]:
                    axes.scatter(*zip(*points, strict=True), label=status, alpha=0.7, **look)  # type: ignore[arg-type]
            if key in trials[0][0]:
                axes.scatter(values[:1], [trials[0][1]], marker="*", s=200, color="tab:red", label="best")
            if min(scores := [trial[1] for trial in trials]) > 0 and max(scores) > 100 * min(scores):  # one diverged
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_formatter("")
            axes.set(xlabel=key, ylabel=f"validation {metric}")
        drawn.axes[0].legend()
