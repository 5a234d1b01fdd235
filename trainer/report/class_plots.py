"""The figures of classes: which are confused, how each scores, and the surest mistakes."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from rich.cells import cell_len

from trainer.report.figures import clipped, figure, label_cells, panel

MOST_CLASSES, MOST_NUMBERED, MOST_ROWS, MOST_CURVES = 100, 20, 40, 10
PAIRS = 25
ROW = 0.24  # inches


def draw_confusion(path: Path, target: str, classes: list[str], confusion: np.ndarray) -> None:
    """Draw the matrix. With many classes its cells have no numbers, and the most confused pairs are listed."""
    errors = confusion - np.diag(confusion.diagonal())
    kept = np.sort(np.argsort(-errors.sum(0) - errors.sum(1), kind="stable")[:MOST_CLASSES])
    names, counts = [clipped(classes[index], 22) for index in kept], confusion[np.ix_(kept, kept)]
    few = len(kept) <= MOST_NUMBERED
    side, size = (max(2.6, 0.45 * len(kept)), 9) if few else (max(6.5, 0.115 * len(kept)), 7)
    margin = 0.55 + 0.009 * size * max(map(cell_len, names))
    with figure(path, margin + side + (0.5 if few else 4.4), margin + side + 0.5, fitted=False) as drawn:
        axes = panel(drawn, margin, margin, side, side)
        shares = counts / confusion.sum(1)[kept, None].clip(min=1)
        axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="nearest")
        label_cells(axes, names, names, size)
        shown = f", {len(kept)} most confused classes" if len(kept) < len(classes) else ""
        drawn.suptitle(
            f"{clipped(target, 24)}, {confusion.sum():,} test cases{shown}", y=1 - 0.1 / drawn.get_figheight()
        )
        drawn.text(0.1 / drawn.get_figwidth(), axes.get_position().intervaly.mean(), "true", rotation=90, va="center")
        drawn.text(axes.get_position().intervalx.mean(), 0.1 / drawn.get_figheight(), "predicted", ha="center")
        if few:
            for row, column in np.argwhere(counts):
                colour = "white" if shares[row, column] > 0.35 else "black"
                axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)
            return
        worst = np.column_stack(np.unravel_index(np.argsort(-errors, None, "stable")[:PAIRS], errors.shape))
        rows = [(errors[a, b], clipped(classes[a], 20), clipped(classes[b], 20)) for a, b in worst if errors[a, b]]
        write_table(drawn, margin + side + 0.3, {"count": 0.6, "true": 1.7, "predicted": 1.7}, rows)


def draw_classes(path: Path, table: list[dict[str, Any]], true: np.ndarray, chances: np.ndarray) -> None:
    """Draw each class's scores, the weakest first, beside the precision-recall curves of the weakest."""
    order = sorted((i for i, row in enumerate(table) if row["examples"]), key=lambda index: table[index]["f1"])
    rows = [
        (clipped(row["class"], 24), f"{row['examples']:,}", *(f"{row[m]:.3f}" for m in ("precision", "recall", "f1")))
        for row in (table[index] for index in order[:MOST_ROWS])
    ]
    height = max(4.9, 0.9 + ROW * len(rows))
    with figure(path, 11.6, height, fitted=False) as drawn:
        widths = {"class": 2.1, "examples": 0.9, "precision": 0.9, "recall": 0.7, "f1": 0.7}
        write_table(drawn, 0.5, widths, rows, marked=MOST_CURVES)
        axes = panel(drawn, 6.6, height - 4.3, 4.7, 3.85)
        for index in order[:MOST_CURVES]:
            axes.plot(*precision_recall(true[:, index], chances[:, index]), drawstyle="steps-pre", linewidth=1.3)
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.02))
        axes.set_title("precision against recall, on the test cases", y=1)


def precision_recall(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return recall and precision at each distinct score, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-1))
    hits = positive[order].cumsum()[ends]
    return np.append(0, hits / hits[-1]), np.append(1, hits / (ends + 1))


def draw_threshold(path: Path, name: str, table: list[dict[str, float]]) -> None:
    thresholds, best = [row["threshold"] for row in table], max(row["f1"] for row in table)
    equals = [row["threshold"] for row in table if row["f1"] == best]
    chosen = equals[len(equals) // 2]
    with figure(path, 6.4, 4.4, fitted=False) as drawn:
        axes = panel(drawn, 0.6, 0.9, 5.5, 3.1)
        for metric in ("precision", "recall", "f1"):
            axes.plot(thresholds, [row[metric] for row in table], label=metric)
        axes.axvline(chosen, color="grey", linestyle="--", linewidth=1, label=f"best f1 at {chosen:g}")
        axes.set(xlabel="threshold", xlim=(0, 1), ylim=(0, 1.02))
        axes.set_title(f"predicting '{clipped(name, 24)}', on the validation cases", y=1)
        drawn.legend(loc="lower center", ncols=4, frameon=False)


def draw_reliability(path: Path, name: str, points: np.ndarray) -> None:
    """Draw rows of a mean probability, the share of its cases that are of the class, and their number."""
    with figure(path, 5, 4.4, fitted=False) as drawn:
        axes = panel(drawn, 0.8, 0.6, 3.9, 3.4)
        axes.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=1, label="calibrated")
        axes.plot(points[:, 0], points[:, 1], marker="o", label="model, with its cases", clip_on=False)
        for chance, share, count in points:
            axes.text(chance + 0.015, share + (0.025 if share < 0.1 else -0.05), f"{count:,.0f}", size=8)
        axes.set(xlabel=f"predicted probability of '{clipped(name, 20)}'", ylabel="share that it is true of")
        axes.set(xlim=(0, 1), ylim=(0, 1))
        axes.set_title("reliability, on the test cases", y=1)
        axes.legend(loc="upper left", frameon=False)


def draw_mistakes(path: Path, mistakes: list[dict[str, Any]], images: np.ndarray | None) -> None:
    if images is None:
        _draw_mistaken_texts(path, mistakes)
    else:
        captions = [
            f"true: {clipped(one['true'], 18)}\n{one['confidence']:.0%} {clipped(one['predicted'], 18)}"
            for one in mistakes
        ]
        draw_captioned(path, "the most confident mistakes", images, captions)


def draw_captioned(path: Path, title: str, images: np.ndarray, captions: list[str]) -> None:
    """Draw (N, H, W, C) images, from 0 to 1, with two lines below each."""
    columns, (count, height, width, _) = 6, images.shape
    rows = math.ceil(count / columns)
    with figure(path, 1.8 * columns, 2 * rows + 0.5, fitted=False) as drawn:
        axes = panel(drawn, 0, 0, 1.8 * columns, 2 * rows)
        axes.set_title(title, y=1)
        wide, high = (0.72 * side / max(height, width) for side in (width / 0.9, height))
        for place, (caption, image) in enumerate(zip(captions, images, strict=False)):
            x, y = place % columns + 0.5, place // columns + 0.76
            extent = x - wide / 2, x + wide / 2, y, y - high
            axes.imshow(image.squeeze(), "gray", vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest")
            axes.text(x, y + 0.02, caption, ha="center", va="top", size=9)
        axes.set(xlim=(0, columns), ylim=(rows, 0))
        axes.set_axis_off()


def _draw_mistaken_texts(path: Path, mistakes: list[dict[str, Any]]) -> None:
    widths = {"predicted": 22, "true": 22, "example": 84}
    rows = [(f"{one['confidence']:.0%}", *(clipped(one[key], widths[key]) for key in widths)) for one in mistakes]
    with figure(path, 11.6, 0.9 + ROW * len(rows), fitted=False) as drawn:
        write_table(drawn, 0.2, {"sure": 0.6, "predicted": 1.9, "true": 1.9, "the most confident mistakes": 7}, rows)


def write_table(drawn: Any, left: float, widths: dict[str, float], rows: list[Any], marked: int = 0) -> None:
    """Write a table into a figure. The first `marked` rows get the colour of their curve."""
    starts = left + np.cumsum([0, *widths.values()])
    for place, cells in enumerate([widths, *rows]):
        y, look = drawn.get_figheight() - 0.55 - ROW * place, {"transform": drawn.dpi_scale_trans, "size": 9}
        for x, cell in zip(starts, cells, strict=False):
            drawn.text(x, y, cell, weight="normal" if place else "bold", **look)
        if 0 < place <= marked:
            drawn.text(left - 0.2, y, "■", color=f"C{place - 1}", **look)
