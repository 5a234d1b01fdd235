"""The figures of curves, numbers and attention."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from trainer.metrics import shown_metrics
from trainer.report.figures import clipped, figure, label_cells, panel

MOST_POINTS = 5000


def draw_surfaces(path: Path, axis: np.ndarray, true: np.ndarray, fitted: np.ndarray, epoch: int) -> None:
    x, y = np.meshgrid(axis, axis)
    levels = np.concatenate([[0], np.geomspace(5, true.max(), 12)])
    with figure(path, 9, 8) as drawn:
        for column, (title, heights) in enumerate((("true", true), (f"fitted, epoch {epoch:,}", fitted)), 1):
            heights = heights.reshape(x.shape)
            surface: Any = drawn.add_subplot(2, 2, column, projection="3d")
            surface.plot_surface(x, y, heights, cmap="viridis", rcount=30, ccount=30, vmin=0, vmax=true.max())
            surface.set(title=title, xlabel="x", ylabel="y", zlim=(0, true.max()))
            contours = drawn.add_subplot(2, 2, column + 2)
            contours.contour(x, y, heights, levels, cmap="viridis", linewidths=1)
            contours.set(xlabel="x", ylabel="y", aspect="equal")


def draw_curves(path: Path, history: list[dict[str, float]], monitor: str, best_epoch: int) -> None:
    metrics, epochs = shown_metrics(monitor, history[0]), [row["epoch"] for row in history]
    with figure(path, 5.2 * len(metrics), 3.8, fitted=False) as drawn:
        for place, metric in enumerate(metrics):
            axes = panel(drawn, 0.85 + 5.2 * place, 0.55, 4.15, 2.85)
            for split, label in (("train", "train, while learning"), ("val", "validation")):
                if (key := f"{split}_{metric}") in history[0]:
                    look = {"color": "C0" if split == "train" else "C1", "marker": "." if len(epochs) < 40 else ""}
                    axes.plot(epochs, [row[key] for row in history], label=label, **look)
            if "val_loss" in history[0]:
                axes.axvline(best_epoch, color="grey", linestyle="--", linewidth=1, label=f"best: epoch {best_epoch}")
            axes.set_title(metric, y=1)
            axes.set_xlabel("epoch")
            axes.locator_params("x", integer=True, min_n_ticks=1, nbins=6)
        drawn.axes[0].legend(loc="upper center")


def draw_errors(path: Path, name: str, true: np.ndarray, predicted: np.ndarray) -> None:
    """Draw predicted against true values, and the residuals against the prediction."""
    known = np.flatnonzero(~np.isnan(true))
    true, predicted = (values.ravel()[known[:: len(known) // MOST_POINTS + 1]] for values in (true, predicted))
    dots = {"linestyle": "", "marker": "o", "markersize": 3.5, "markeredgewidth": 0}
    dots["alpha"], name = 0.8 if len(true) < 300 else 0.3, clipped(name, 40)
    with figure(path, 11, 4.6, fitted=False) as drawn:
        left, right = panel(drawn, 1.1, 0.6, 4.2, 3.6), panel(drawn, 6.6, 0.6, 4.2, 3.6)
        left.plot(true, predicted, **dots)
        left.axline((true.mean(),) * 2 if len(true) else (0, 0), slope=1, color="black", linewidth=1)
        left.set(xlabel=f"true {name}", ylabel=f"predicted {name}")
        left.set_title("predicted against true, on the test cases", y=1)
        right.plot(predicted, true - predicted, **dots)
        right.axhline(0, color="black", linewidth=1)
        right.set(xlabel=f"predicted {name}", ylabel="true minus predicted")
        right.set_title("residuals", y=1)
        for axes in (left, right):
            axes.locator_params(nbins=6)


def draw_attention(path: Path, panels: list[tuple[list[str], list[str], np.ndarray]]) -> None:
    """Draw a panel for each sentence: its words, the pieces written, and the weights as (pieces, words)."""
    with figure(path, 5 * 2, 4.8 * math.ceil(len(panels) / 2), fitted=False) as drawn:
        for place, (words, pieces, weights) in enumerate(panels):
            axes = panel(drawn, 1.3 + 5 * (place % 2), drawn.get_figheight() - 4.8 * (place // 2) - 3.8, 3.5, 3.4)
            axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
            across, down = ([clipped(token, 13) for token in tokens] for tokens in (words, pieces))
            label_cells(axes, across, down, min(9, 220 / max(weights.shape)))
        drawn.suptitle("where the model looks (across) as it writes (down)", y=1 - 0.08 / drawn.get_figheight())
