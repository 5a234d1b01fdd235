"""Predicting a quantity."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.metrics import LOSS, MAE, R2, RMSE, Metric
from trainer.schema import Batch, FigureData, Number, Schema, Scores, State
from trainer.tasks.task import Answers, Decoded, Decoding, Predictions, Task
from trainer.values import Loss


class Regression(Task):
    """Outputs and targets are (N, outputs), standardised. The loss is in those units, the rest in the target's own."""

    losses, output, monitor = ("mse", "l1", "huber"), "prediction", "rmse"
    metrics: tuple[Metric, ...] = (LOSS, RMSE, MAE, R2)

    def __init__(self, target: Number, schema: Schema, settings: Loss, counts: Tensor) -> None:
        super().__init__(target, schema, settings, counts)
        name = settings.name if settings.name in self.losses else self.losses[0]
        distances: Any = {"mse": F.mse_loss, "l1": F.l1_loss, "huber": partial(F.huber_loss, delta=settings.delta)}
        self.distance, self.loss_name = distances[name], f"huber {settings.delta}" if name == "huber" else name

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        known = targets.where(~targets.isnan(), outputs.detach())
        return self.distance(outputs, known, reduction="sum") / self.target.outputs

    def init_state(self) -> State:
        """Return zeros for the count, and for the sums of loss, |error|, error², target and target²."""
        return {"moments": torch.zeros(6, dtype=torch.float64)}

    def update(self, state: State, outputs: Tensor, targets: Tensor) -> None:
        known, dtype = ~targets.isnan(), state["moments"].dtype
        errors, values = (outputs - targets).where(known, 0), targets.nan_to_num().to(dtype)
        losses = self.distance(errors, torch.zeros_like(errors), reduction="none")
        terms = known, losses, errors.abs(), errors.square(), values, values.square()
        state["moments"] += torch.stack([term.sum(dtype=dtype) for term in terms])

    def compute(self, state: State) -> Scores:
        _, loss, absolute, squared, mean, square = (state["moments"] / state["moments"][0]).tolist()
        variance, std = square - mean**2, self.target.std
        r2 = 1 - squared / variance if variance > 1e-12 else math.nan
        return {"loss": loss, "rmse": squared**0.5 * std, "mae": absolute * std, "r2": r2}

    def baseline(self) -> Tensor:
        """Return the training mean."""
        return torch.zeros_like(self.counts)

    def forward(self, outputs: Tensor) -> Tensor:
        std, mean = torch.tensor([self.target.std, self.target.mean], dtype=torch.float64)
        return outputs.double() * std + mean

    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        digits = 6 - math.floor(math.log10(self.target.std))  # those that float32 has
        return {"prediction": values.where(values.isfinite(), torch.nan).numpy().round(digits)}

    def figures(self, predictions: Predictions) -> list[FigureData]:
        true, predicted = self.in_own_units(predictions)
        return [FigureData("errors", {"name": self.target.name, "true": true, "predicted": predicted})]

    def spell_targets(self, targets: Tensor) -> list[str]:
        return [f"{value:.7g}" for value in self.target.decode(targets[:, 0].double()).tolist()]

    def spell_outputs(self, outputs: Tensor) -> list[str]:
        return [f"{value:.7g}" for value in self(outputs)[:, 0].tolist()]

    def evidence(self, outputs: Tensor) -> Tensor:
        return outputs * self.target.std

    def error_margins(self, targets: Tensor, outputs: Tensor) -> Tensor:
        """Return by how many typical errors each error exceeds three of them."""
        errors = (outputs - targets)[:, 0].abs()
        return errors / (1.4826 * errors.nanmedian()).clamp(min=1e-6) - 3  # for normal errors, their deviation

    def in_own_units(self, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        """Return the true and the predicted values, each as (N, outputs)."""
        _, targets, outputs = Answers.join(predictions.batches)
        return self.target.decode(targets.double()).numpy(), self(outputs).numpy()
