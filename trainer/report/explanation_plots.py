"""The figures of `trainer explain`."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import dates

from trainer.report.class_plots import ROW, draw_captioned, write_table
from trainer.report.figures import clipped, figure, panel

MOST_BARS = 30
Bars = list[tuple[str, float]]


def draw_filters(path: Path, filters: np.ndarray, layer: str, total: int) -> None:
    """Draw (N, H, W, C) weights, each scaled by its own largest, with zero in the middle of the colours."""
    columns = min(len(filters), 16 if len(filters) > 10 else 10)
    rows, side = math.ceil(len(filters) / columns), min(1.0, 10.4 / columns)
    some = f"{len(filters)} of the {total}" if total > len(filters) else f"the {total}"
    colours = "grey is zero" if filters.shape[3] == 3 else "red is positive and blue negative"
    with figure(path, max(7, side * columns), side * rows + 0.5, fitted=False) as drawn:
        axes = _canvas(drawn, columns, rows, side, f"{some} filters of {clipped(layer, 30)}; {colours}")
        for place, weights in enumerate(filters):
            scaled = 0.5 + weights / max(2 * np.abs(weights).max(), 1e-12)
            _tile(axes, place % columns, place // columns, scaled, 0.8, cmap="RdBu_r", vmin=0, vmax=1)


def draw_feature_maps(path: Path, image: np.ndarray, stages: list[tuple[str, np.ndarray]]) -> None:
    """Draw a row of (channels, H, W) maps for each stage, beside its whole shape."""
    columns = 2 + max(len(maps) for _, maps in stages)
    with figure(path, max(7, 0.8 * columns), 0.8 * (len(stages) + 1) + 0.5, fitted=False) as drawn:
        axes = _canvas(drawn, columns, len(stages) + 1, 0.8, "the maps that vary most after each stage; bright is high")
        _tile(axes, 2, 0, image, cmap="gray", vmin=0, vmax=1)
        axes.text(1.9, 0.5, "input", ha="right", va="center")
        for row, (shape, maps) in enumerate(stages, 1):
            axes.text(1.9, row + 0.5, shape, ha="right", va="center")
            for column, one in enumerate(maps, 2):
                _tile(axes, column, row, one, cmap="viridis")


def draw_saliency(path: Path, images: np.ndarray, heat: np.ndarray, captions: list[list[str]], method: str) -> None:
    """Draw each (H, W, C) image beside itself under its (H, W) heat."""
    pairs = min(5, len(images))
    rows = math.ceil(len(images) / pairs)
    with figure(path, max(7, 2.42 * pairs), 1.1 * 1.45 * rows + 0.5, fitted=False) as drawn:
        axes = _canvas(drawn, 2.2 * pairs, 1.45 * rows, 1.1, f"what speaks for the prediction, by {method}; red most")
        for place, (image, hot, lines) in enumerate(zip(images, heat, captions, strict=True)):
            x, y = 0.1 + 2.2 * (place % pairs), 1.45 * (place // pairs)
            _tile(axes, x, y, image, cmap="gray", vmin=0, vmax=1)
            _tile(axes, x + 1, y, image.mean(2), cmap="gray", vmin=0, vmax=1)
            _tile(axes, x + 1, y, hot, cmap="turbo", vmin=0, vmax=1, alpha=0.55)
            axes.text(x + 1, y + 1, "\n".join(clipped(line, 28) for line in lines), ha="center", va="top", size=9)


def _canvas(drawn: Any, columns: float, rows: float, side: float, title: str) -> Any:
    """Add bare axes of square cells, counted from the top left. One is drawn faster than many."""
    axes = panel(drawn, (drawn.get_figwidth() - side * columns) / 2, 0.05, side * columns, side * rows)
    axes.set(xlim=(0, columns), ylim=(rows, 0), autoscale_on=False)
    axes.set_title(title, y=1)
    axes.set_axis_off()
    return axes


def _tile(axes: Any, x: float, y: float, values: np.ndarray, share: float = 0.92, **look: Any) -> None:
    high, wide = (share / 2 * side / max(values.shape[:2]) for side in values.shape[:2])
    values = values[..., 0] if values.ndim == 3 and values.shape[2] != 3 else values
    extent = x + 0.5 - wide, x + 0.5 + wide, y + 0.5 + high, y + 0.5 - high
    axes.imshow(values, extent=extent, aspect="auto", interpolation="nearest", **look)


def draw_importance(path: Path, table: list[dict[str, Any]], monitor: str, rows: int) -> None:
    shown = table[:MOST_BARS]
    with figure(path, 8, 1.1 + 0.27 * max(4, len(shown)), fitted=False) as drawn:
        axes = panel(drawn, 2.5, 0.6, 5.2, 0.1 + 0.27 * max(4, len(shown)))
        _bars(axes, [(row["column"], row["importance"]) for row in shown], 30, xerr=[row["spread"] for row in shown])
        axes.set_xlabel(f"how much worse {clipped(monitor, 24)} gets when it is shuffled")
        axes.set_title(f"each column's importance, on {rows:,} test cases", y=1)


def draw_bars(path: Path, panels: list[tuple[str, Bars]], title: str) -> None:
    """Draw a titled panel of labelled weights for each class or input."""
    columns = min(3, len(panels))
    rows, width = math.ceil(len(panels) / columns), 4.0 if columns > 1 else 7.5
    with figure(path, width * columns, 3.5 * rows + 0.35, fitted=False) as drawn:
        drawn.suptitle(title, y=1 - 0.08 / drawn.get_figheight())
        for place, (name, bars) in enumerate(panels):
            left, bottom = width * (place % columns), 3.5 * (rows - 1 - place // columns)
            axes = panel(drawn, left + 0.45 * width, bottom + 0.35, 0.5 * width, 2.7)
            _bars(axes, bars, round(5.5 * width))
            axes.set_title(clipped(name, round(11 * width)), x=0.1, y=1, size=10)


def _bars(axes: Any, bars: Bars, cells: int, **options: Any) -> None:
    weights = [weight for _, weight in bars]
    axes.barh(range(len(bars)), weights, color=["C0" if weight > 0 else "C3" for weight in weights], **options)
    axes.set(yticks=[], ylim=(max(4, len(bars)) - 0.4, -0.6))
    for place, (label, _) in enumerate(bars):
        axes.text(
            -0.02, place, clipped(label, cells), transform=axes.get_yaxis_transform(), ha="right", va="center", size=9
        )
    axes.locator_params("x", nbins=3)


def draw_effects(path: Path, panels: list[tuple[str, np.ndarray, dict[str, list[float]]]]) -> None:
    """Draw, for each column, its values against the labelled mean predictions. All panels share one scale."""
    columns = min(3, len(panels))
    rows, labels = math.ceil(len(panels) / columns), list(panels[0][2])
    means = np.concatenate([curve for _, _, curves in panels for curve in curves.values()])
    margin = 0.05 * np.ptp(means) or 0.5
    with figure(path, max(7, 4 * columns), 3.3 * rows + 0.9, fitted=False) as drawn:
        drawn.suptitle("the mean prediction as one column changes", y=1 - 0.08 / drawn.get_figheight())
        for place, (name, values, curves) in enumerate(panels):
            axes = panel(drawn, 0.85 + 4 * (place % columns), 1.45 + 3.3 * (rows - 1 - place // columns), 3, 2.05)
            named = values.dtype.kind in "OU"
            for label, curve in curves.items():
                look = {"marker": "o", "linestyle": ""} if named else {"marker": "."}
                axes.plot(range(len(values)) if named else values, curve, label=clipped(label, 36), **look)
            if named:
                axes.set_xticks(range(len(values)), [clipped(value, 14) for value in values], rotation=35, ha="right")
                axes.set_xlim(-0.5, len(values) - 0.5)
            elif values.dtype.kind == "M":
                axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
                axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
            else:
                axes.locator_params("x", nbins=5)
            axes.set_ylim(means.min() - margin, means.max() + margin)
            axes.set_title(clipped(name, 32), y=1, size=10)
        drawn.legend(handles=drawn.axes[0].get_lines(), loc="lower center", ncols=min(3, len(labels)), frameon=False)


def draw_suspects(path: Path, rows: list[dict[str, Any]], images: np.ndarray | None) -> None:
    title = "the labels that are likeliest to be wrong"
    if images is not None:
        captions = [f"label: {clipped(row['label'], 16)}\nmodel: {clipped(row['prediction'], 16)}" for row in rows]
        draw_captioned(path, title, images, captions)
        return
    widths = {"split": 5, "label": 22, "prediction": 22, "example": 84}
    cells = [[clipped(row[key], width) for key, width in widths.items()] for row in rows]
    with figure(path, 11.6, 0.9 + ROW * len(rows), fitted=False) as drawn:
        write_table(drawn, 0.2, {"split": 0.6, "label": 1.9, "model": 1.9, title: 7}, cells)
