"""The data of the figures about classes: the confusion matrix, each class's scores, the surest mistakes, thresholds."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from trainer.metrics import compute_precision_recall_f1
from trainer.schema import FigureData

MOST_LISTED, MOST_SHOWN = 100, 18  # mistakes in the file, and in the figure
THRESHOLDS = [hundredths / 100 for hundredths in range(1, 100)]


def class_figures(
    target: Any, targets: Tensor, outputs: Tensor, name: Callable[[int], str], pictures: Callable[[np.ndarray], Any]
) -> list[FigureData]:
    """Describe (N,) true classes and (N, classes) outputs. `name` and `pictures` show examples by their positions."""
    classes, true, chances = target.classes, targets.numpy(), outputs.softmax(1).numpy()
    predicted, confidence = chances.argmax(1), chances.max(1)
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, (true, predicted), 1)
    table = _class_table(classes, confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    figures = [
        FigureData("confusion", {"target": target.name, "classes": classes, "confusion": confusion}),
        FigureData(
            "classes", {"table": table, "true": true[:, None] == np.arange(len(classes)), "chances": chances}, table
        ),
    ]
    wrong = np.flatnonzero(true != predicted)
    wrong = wrong[np.argsort(-confidence[wrong], kind="stable")[:MOST_LISTED]]
    mistakes = [
        {"example": name(i), "true": classes[true[i]], "predicted": classes[predicted[i]]}
        | {"confidence": round(float(confidence[i]), 4)}
        for i in wrong.tolist()
    ]
    if mistakes:
        shown = {"mistakes": mistakes[:MOST_SHOWN], "images": pictures(wrong[:MOST_SHOWN])}
        figures.append(FigureData("mistakes", shown, mistakes))
    return figures


def one_against_rest(targets: Tensor, chances: Tensor, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Return which examples are of one class, and each one's probability for it."""
    return (targets == index).numpy(), chances[:, index].double().numpy()


def threshold_figures(name: str, positive: np.ndarray, chances: np.ndarray) -> list[FigureData]:
    """Describe precision, recall and F1 at each threshold that flags some example; nothing, if none is positive."""
    table = []
    for threshold in THRESHOLDS if positive.any() else []:
        if flagged := int((chances >= threshold).sum()):
            hits, true = int(positive[chances >= threshold].sum()), int(positive.sum())
            scores = compute_precision_recall_f1(hits, true, flagged)
            table.append({"threshold": threshold, "flagged": flagged} | {k: round(v, 4) for k, v in scores.items()})
    return [FigureData("threshold", {"name": name, "table": table}, table)] if table else []


def reliability_figure(name: str, positive: np.ndarray, chances: np.ndarray) -> FigureData:
    """Describe, for each tenth of the range of probabilities, their mean, the share that is positive, and the count."""
    bins = np.minimum((chances * 10).astype(int), 9)
    points = [
        (chances[bins == one].mean(), positive[bins == one].mean(), (bins == one).sum()) for one in np.unique(bins)
    ]
    return FigureData("reliability", {"name": name, "points": np.array(points)})


def label_figure(classes: list[str], true: np.ndarray, chances: np.ndarray) -> FigureData:
    """Describe (N, classes) truths and probabilities, where a row may have several classes."""
    table = _class_table(classes, (true & (chances >= 0.5)).sum(0), true.sum(0), (chances >= 0.5).sum(0))
    return FigureData("classes", {"table": table, "true": true, "chances": chances}, table)


def _class_table(classes: list[str], hits: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
    per_class = compute_precision_recall_f1(hits, true, predicted)
    return [
        {"class": name, "examples": int(true[index])}
        | {metric: round(scores[index], 4) for metric, scores in per_class.items()}
        for index, name in enumerate(classes)
    ]
