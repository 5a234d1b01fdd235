"""The loss and the metrics that the tasks on tokens share."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.metrics import LOSS, PERPLEXITY, Metric
from trainer.schema import MISSING, Scores, State
from trainer.tasks.task import Task


class TokenTask(Task):
    """Outputs are (N, L, classes) and targets (N, L), with MISSING for padding. Scores are means over tokens.

    A batch's loss is divided by the target's fixed `per_example`, so that a token weighs the same in any batch.
    """

    metrics: tuple[Metric, ...] = (LOSS, PERPLEXITY)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        flat, smoothing = (outputs.flatten(0, 1), targets.flatten()), self.settings.label_smoothing
        return F.cross_entropy(*flat, reduction="sum", label_smoothing=smoothing) / self.target.per_example

    def init_state(self) -> State:
        return {"loss": torch.zeros((), dtype=torch.float64), "tokens": torch.zeros((), dtype=torch.int64)}

    def update(self, state: State, outputs: Tensor, targets: Tensor) -> None:
        state["loss"] += F.cross_entropy(outputs.flatten(0, 1), targets.flatten(), reduction="sum")
        state["tokens"] += (targets != MISSING).sum()

    def compute(self, state: State) -> Scores:
        loss = (state["loss"] / state["tokens"]).item()
        return {"loss": loss, "perplexity": math.exp(min(loss, 700))}

    def baseline(self) -> Tensor:
        """Return the unigram model, as (1, classes)."""
        return super().baseline()[None]

    def check_model(self, model: nn.Module, exporting: bool = False) -> None:
        if self.settings.class_weights:
            raise UsageError("loss.class_weights is for one class in each example, not for tokens.")
