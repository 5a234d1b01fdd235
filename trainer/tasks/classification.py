"""Choosing one of several classes."""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.errors import UsageError
from trainer.metrics import ACCURACY, AUC, F1, LOSS, PRECISION, RECALL, compute_precision_recall_f1
from trainer.schema import MISSING, Batch, FigureData, Label, Schema, Scores, State
from trainer.tasks.class_figures import class_figures, one_against_rest, reliability_figure, threshold_figures
from trainer.tasks.task import Answers, Decoded, Decoding, Predictions, Task, likeliest, probability_columns, ranked
from trainer.values import Loss

AUC_BINS, AUC_REACH = 1 << 16, 6.0
MOST_CURVES = 20  # classes


class Classification(Task):
    """Cross-entropy on (N, classes) outputs and (N,) targets. It is reported without smoothing, so runs compare."""

    ranks = True
    weights: Tensor | None

    def __init__(self, target: Label, schema: Schema, settings: Loss, counts: Tensor) -> None:
        super().__init__(target, schema, settings, counts)
        self.classes, self.monitor = target.outputs, schema.input.class_monitor
        self.metrics = (LOSS, ACCURACY, PRECISION, RECALL, F1, *([AUC] if self.classes == 2 else []))
        self.register_buffer("weights", _class_weights(target, settings, counts))
        if self.weights is not None:
            self.loss_name = f"cross_entropy weighted {settings.class_weights}"

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        smoothing = self.settings.label_smoothing
        return F.cross_entropy(outputs, targets, self.weights, reduction="sum", label_smoothing=smoothing)

    def init_state(self) -> State:
        confusion = torch.zeros(self.classes, self.classes, dtype=torch.int64)  # true, predicted
        state = {"loss": torch.zeros((), dtype=torch.float64), "confusion": confusion}
        return state | ({"margins": torch.zeros(2, AUC_BINS, dtype=torch.int64)} if self.classes == 2 else {})

    def update(self, state: State, outputs: Tensor, targets: Tensor) -> None:
        state["loss"] += F.cross_entropy(outputs, targets, self.weights, reduction="sum")
        known, true = (targets != MISSING).long(), targets.clamp(min=0)
        state["confusion"].view(-1).index_add_(0, outputs.argmax(1).add_(true, alpha=self.classes), known)
        if self.classes == 2:  # a histogram of the margins for each class, finest near the boundary
            place = (outputs[:, 1] - outputs[:, 0]).asinh().nan_to_num() / (2 * AUC_REACH) + 0.5
            bins = (place * AUC_BINS).clamp(0, AUC_BINS - 1).long()
            state["margins"].view(-1).index_add_(0, bins.add_(true, alpha=AUC_BINS), known)

    def compute(self, state: State) -> Scores:
        confusion = state["confusion"].double()
        hits, true, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        scores = {"loss": state["loss"] / true.sum(), "accuracy": hits.sum() / true.sum()}
        scores |= macro_scores(hits, true, predicted)
        if self.classes == 2:
            negatives, positives = state["margins"].double()
            scores["auc"] = (positives * (negatives.cumsum(0) - negatives / 2)).sum() / true.prod()
        return {name: score.item() for name, score in scores.items()}

    def intervals(self, state: State) -> dict[str, list[float]]:
        """Return Wilson's interval for the accuracy, which also holds for few examples and for no mistakes."""
        hits, count, z = state["confusion"].trace().item(), state["confusion"].sum().item(), 1.959964
        if not count:
            return {}
        reach = z * math.sqrt(hits * (count - hits) / count + z**2 / 4)
        return {"accuracy": [min(max((hits + z**2 / 2 + side) / (count + z**2), 0), 1) for side in (-reach, reach)]}

    def remarks(self, state: State) -> list[str]:
        remark = "Precision, recall and f1 are means over the classes."
        if self.classes > 2:
            return [remark]
        rarer, confusion = int(self.counts.argmin()), state["confusion"].double()
        scores = compute_precision_recall_f1(confusion[rarer, rarer], confusion[rarer].sum(), confusion[:, rarer].sum())
        precision = scores["precision"]
        recall = scores["recall"]
        name = self.target.classes[rarer]
        return [remark, f"For the rarer class, '{name}': precision {precision:.4f}, recall {recall:.4f}."]

    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        classes = self.target.classes
        if decoding.threshold is None or (positive := self.positive_class(decoding)) is None:
            columns = likeliest(classes, values, decoding.top_k)
        else:
            index = classes.index(positive)
            reached = values[:, index].double().numpy().round(6) >= decoding.threshold  # as the user sees it
            chosen = torch.from_numpy(np.where(reached, index, 1 - index))
            columns = ranked(classes, values, torch.stack([chosen, 1 - chosen], 1)[:, : decoding.top_k])
        return columns | (probability_columns(classes, values) if decoding.probabilities else {})

    def get_class_names(self) -> list[str]:
        return self.target.classes

    def positive_class(self, decoding: Decoding) -> str | None:
        """Of two classes, the positive one is that which says yes, or else the rarer."""
        classes = self.target.classes
        if len(classes) != 2 or decoding.positive not in (None, *classes):
            return None
        return decoding.positive or self.target.affirmative or classes[int(self.counts[1] <= self.counts[0])]

    def figures(self, predictions: Predictions) -> list[FigureData]:
        rows, targets, outputs = labelled(predictions.batches)
        if not len(rows):
            return []

        def pictures(positions: np.ndarray) -> np.ndarray | None:
            shown = self.schema.input.preview(predictions.take(rows[positions]).inputs[0])
            return None if isinstance(shown, str) else shown.permute(0, 2, 3, 1).cpu().numpy()

        figures = class_figures(
            self.target, targets, outputs, lambda i: predictions.columns.name(int(rows[i])), pictures
        )
        if positive := self.positive_class(Decoding()):
            index = self.target.classes.index(positive)
            figures.append(reliability_figure(positive, *one_against_rest(targets, self(outputs), index)))
            if batches := predictions.validation():
                val = labelled(batches)
                figures += threshold_figures(positive, *one_against_rest(val.targets, self(val.outputs), index))
        return figures

    def spell_targets(self, targets: Tensor) -> list[str]:
        return ["" if index == MISSING else self.target.classes[index] for index in targets.tolist()]

    def spell_outputs(self, outputs: Tensor) -> list[str]:
        return self.spell_targets(outputs.argmax(1))

    def error_margins(self, targets: Tensor, outputs: Tensor) -> Tensor:
        """Return by how much the likeliest other class's probability exceeds that of the label."""
        chances, given = outputs.double().softmax(1), targets.clamp(min=0)[:, None]
        margins = chances.scatter(1, given, 0).amax(1) - chances.gather(1, given)[:, 0]
        return margins.masked_fill(targets == MISSING, torch.nan)

    def class_scores(self, batches: list[Answers]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        _, targets, outputs = labelled(batches)
        present, chances = targets.unique()[:MOST_CURVES].tolist(), self(outputs)
        return {self.target.classes[index]: one_against_rest(targets, chances, index) for index in present}


def macro_scores(hits: Tensor, true: Tensor, predicted: Tensor) -> dict[str, Tensor]:
    """Return precision, recall and F1 from each class's counts, as means over those that occur or are predicted."""
    per_class = compute_precision_recall_f1(hits, true, predicted)
    return {name: scores[true + predicted > 0].mean() for name, scores in per_class.items()}


def labelled(batches: list[Answers]) -> Answers:
    """Join the answers whose true class is known."""
    rows, targets, outputs = Answers.join(batches)
    known = targets != MISSING
    return Answers(rows[known], targets[known], outputs[known])


def _class_weights(target: Label, loss: Loss, counts: Tensor) -> Tensor | None:
    """Return each class's weight, scaled so that the average training example weighs 1."""
    if not loss.class_weights:
        return None
    if loss.class_weights != "balanced" and len(loss.class_weights) != target.outputs:
        raise UsageError(f"loss.class_weights needs a number for each class, in order: {', '.join(target.classes)}.")
    weights = 1 / counts.clamp(min=1) if loss.class_weights == "balanced" else torch.tensor(loss.class_weights)
    return weights * counts.sum() / (weights * counts).sum()
