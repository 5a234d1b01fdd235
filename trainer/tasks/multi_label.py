"""Choosing any number of classes."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.errors import UsageError
from trainer.metrics import ACCURACY, F1, LOSS, PRECISION, RECALL
from trainer.schema import Batch, FigureData, Labels, Schema, Scores, State, objects
from trainer.tasks.class_figures import label_figure
from trainer.tasks.classification import MOST_CURVES, macro_scores
from trainer.tasks.task import Answers, Decoded, Decoding, Predictions, Task, probability_columns
from trainer.values import Loss


class MultiLabel(Task):
    """Binary cross-entropy on (N, classes) outputs and targets, summed over the classes."""

    metrics, loss_name = (LOSS, ACCURACY, PRECISION, RECALL, F1), "binary_cross_entropy"

    def __init__(self, target: Labels, schema: Schema, settings: Loss, counts: Tensor) -> None:
        super().__init__(target, schema, settings, counts)
        if settings.class_weights:
            raise UsageError("loss.class_weights is for one class in each row. With data.labels, lower --threshold.")

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        smoothed = targets + self.settings.label_smoothing * (0.5 - targets)
        return F.binary_cross_entropy_with_logits(outputs, smoothed, reduction="sum")

    def init_state(self) -> State:
        """Return zeros for the rows, the loss and the wholly right rows; and each class's hits, truths and guesses."""
        return {
            "rows": torch.zeros(3, dtype=torch.float64),
            "classes": torch.zeros(3, self.target.outputs, dtype=torch.int64),
        }

    def update(self, state: State, outputs: Tensor, targets: Tensor) -> None:
        true, chosen = targets > 0.5, outputs >= 0
        losses = F.binary_cross_entropy_with_logits(outputs, targets, reduction="none").sum(1)
        state["rows"] += torch.stack([torch.ones_like(losses), losses, (true == chosen).all(1)]).sum(1)
        state["classes"] += torch.stack([true & chosen, true, chosen]).sum(1)

    def compute(self, state: State) -> Scores:
        _, loss, accuracy = state["rows"] / state["rows"][0]
        scores = {"loss": loss, "accuracy": accuracy} | macro_scores(*state["classes"].double())
        return {name: score.item() for name, score in scores.items()}

    def remarks(self, state: State) -> list[str]:
        return ["Accuracy counts rows with every label right. Precision, recall and f1 are means over the labels."]

    def baseline(self) -> Tensor:
        return self.counts.logit(1e-6)

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        """The confidence is that of the least sure of a row's decisions."""
        chances = values.double().numpy().round(6)
        chosen = chances >= (0.5 if decoding.threshold is None else decoding.threshold)
        columns = {
            "prediction": objects(self._spell(chosen)),
            "confidence": np.where(chosen, chances, 1 - chances).min(1).round(6),
        }
        return columns | (probability_columns(self.target.classes, values) if decoding.probabilities else {})

    def get_class_names(self) -> list[str]:
        return self.target.classes

    def positive_class(self, decoding: Decoding) -> str | None:
        return None if decoding.positive else "each label"

    def figures(self, predictions: Predictions) -> list[FigureData]:
        _, targets, outputs = Answers.join(predictions.batches)
        return [label_figure(self.target.classes, targets.numpy() > 0.5, outputs.sigmoid().numpy())]

    def class_scores(self, batches: list[Answers]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        _, targets, outputs = Answers.join(batches)
        present = targets.any(0).nonzero()[:MOST_CURVES, 0].tolist()
        return {self.target.classes[i]: (targets[:, i].numpy() > 0.5, outputs[:, i].sigmoid().numpy()) for i in present}

    def spell_targets(self, targets: Tensor) -> list[str]:
        return self._spell(targets.numpy() > 0.5)

    def spell_outputs(self, outputs: Tensor) -> list[str]:
        return self._spell(outputs.numpy() >= 0)

    def evidence(self, outputs: Tensor) -> Tensor:
        return outputs

    def error_margins(self, targets: Tensor, outputs: Tensor) -> Tensor:
        return 2 * (outputs.sigmoid() - targets).abs().amax(1) - 1

    def _spell(self, chosen: np.ndarray) -> list[str]:
        classes = objects(self.target.classes)
        return [self.target.separator.join(classes[row]) for row in chosen]
