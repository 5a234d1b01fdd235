"""The base class of tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trainer.metrics import Metric
from trainer.schema import Batch, Columns, FigureData, Schema, Scores, State, objects
from trainer.values import Loss

Decoded = dict[str, np.ndarray]  # columns of predictions, by their headings


@dataclass(frozen=True)
class Decoding:
    """What is asked of a prediction beyond the likeliest answer.

    Attributes:
        top_k: How many of the likeliest answers to give.
        probabilities: Whether to give each class's.
        threshold: Of two classes, the probability from which the positive one is predicted.
        positive: That class, if it isn't the task's own choice.
    """

    top_k: int = 1
    probabilities: bool = False
    threshold: float | None = None
    positive: str | None = None


class Answers(NamedTuple):
    """One batch's rows, targets and outputs for one target, on the CPU."""

    rows: Tensor
    targets: Tensor
    outputs: Tensor

    @staticmethod
    def join(batches: Iterable["Answers"]) -> "Answers":
        return Answers(*(torch.cat(parts) for parts in zip(*batches, strict=True)))


class Predictions(NamedTuple):
    """What figures are made from: a split's `batches` of answers, its `columns`, and a way to `take` rows of it.

    `validation` gives the answers on that split, for a figure by which the user chooses something. It may be empty.
    """

    batches: list[Answers]
    columns: Columns
    take: Callable[[Tensor], Batch]
    model: Any
    validation: Callable[[], list[Answers]]


class Task(nn.Module, ABC):
    """The loss, metrics, decoding and figures of one target. It is a module so that its tensors follow a device.

    Attributes:
        losses: The values of `loss.name` that apply to it.
        output: The name of its output in an exported model.
        ranks: Whether it has several likeliest answers, for `--top-k`.
        reads_outputs: Whether `decode` needs the model's outputs, and doesn't call the model itself.
        continues_text: Whether it has `continue_text`, for `trainer generate`.
        translates_text: Whether it has `translate`, for `trainer generate`.
        plots_predictions: Whether it has `build_prediction_figure`, for `trainer predict --plot`.
        metrics: Those that `compute` returns.
        monitor: The metric that chooses the best weights, unless the user names another.
        loss_name: Reported losses compare only between runs that share it.
    """

    losses: tuple[str, ...] = ("cross_entropy",)
    output, ranks, reads_outputs = "probabilities", False, True
    continues_text = False
    translates_text = False
    plots_predictions = False
    metrics: tuple[Metric, ...]
    monitor, loss_name = "loss", "cross_entropy"

    def __init__(self, target: Any, schema: Schema, settings: Loss, counts: Tensor) -> None:
        """`counts` says, for each of the target's outputs, how often it is the right class in training."""
        super().__init__()
        self.target, self.schema, self.settings, self.counts = target, schema, settings, counts

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return the loss to minimise, summed over the batch. Missing targets add nothing."""

    @abstractmethod
    def init_state(self) -> State:
        """Return the sums of no examples."""

    @abstractmethod
    def update(self, state: State, outputs: Tensor, targets: Tensor) -> None:
        """Add a batch to the sums, in place and without reading anything back from the device."""

    def update_from_model(self, state: State, model: Any, batch: Batch) -> None:
        """Add what is measured only in evaluation, and needs more of the model than its outputs."""

    @abstractmethod
    def compute(self, state: State) -> Scores:
        """Return the metrics, by name."""

    def intervals(self, state: State) -> dict[str, list[float]]:
        """Return the 95% intervals of those metrics for which a formula gives one."""
        return {}

    def remarks(self, state: State) -> list[str]:
        """Return sentences that help to read the metrics."""
        return []

    def baseline(self) -> Tensor:
        """Return the outputs of a predictor that ignores its input: here, the classes' frequencies."""
        return self.counts.clamp(min=0.5).log()

    def check_model(self, model: nn.Module, exporting: bool = False) -> None:
        """Raise a `UsageError` if the model can't be trained on this task, or exported."""

    def forward(self, outputs: Tensor) -> Tensor:
        """Turn a model's outputs into probabilities, or into the target's own units. Export traces it."""
        return outputs.softmax(-1)

    def name_outputs(self, values: Tensor) -> dict[str, Tensor]:
        """Return what `forward` gave as an exported model's outputs, by their names."""
        return {self.output: values}

    @abstractmethod
    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        """Turn what `forward` returned for a batch, on the CPU, into columns of predictions."""

    def get_class_names(self) -> list[str]:
        """Return the classes for which `decode` can give probabilities."""
        return []

    def build_prediction_figure(self, columns: Columns, rows: np.ndarray, decoded: Decoded) -> FigureData:
        """Describe the predictions for N `rows` of `columns`. Each array of `decoded` is (N, values for a row)."""
        raise NotImplementedError

    def positive_class(self, decoding: Decoding) -> str | None:
        """Return what a threshold would apply to, such as a class, or None if this task takes no threshold."""
        return None

    def figures(self, predictions: Predictions) -> list[FigureData]:
        return []

    def spell_targets(self, targets: Tensor) -> list[str]:
        """Return each example's true answer as text, for a task with one answer for each."""
        return []

    def spell_outputs(self, outputs: Tensor) -> list[str]:
        """Return the model's answers as `spell_targets` does."""
        return []

    def evidence(self, outputs: Tensor) -> Tensor:
        """Return how far the outputs speak for each answer. Unlike a probability, it moves where the model is sure."""
        return outputs - outputs.mean(1, keepdim=True)

    def error_margins(self, targets: Tensor, outputs: Tensor) -> Tensor | None:
        """Return how surely the model contradicts each target, above 0 where it does; NaN where there is none."""
        return None

    def class_scores(self, batches: list[Answers]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return, for precision-recall curves, which examples are of each class and their probabilities for it."""
        return {}

    def sample(self, model: Any, batch: Callable[[], Batch]) -> str:
        """Return some text that the model writes, if it writes any. `batch` gives a few validation examples."""
        return ""


def likeliest(names: Sequence[str], chances: Tensor, top_k: int) -> Decoded:
    """Return the `top_k` names, and their confidences, for each row of (N, names) probabilities."""
    return ranked(names, chances, chances.topk(min(top_k, len(names))).indices)


def ranked(names: Sequence[str], chances: Tensor, indices: Tensor) -> Decoded:
    """Return the names and the confidences of (N, K) chosen indices."""
    columns = {}
    for rank, (chance, index) in enumerate(zip(chances.gather(1, indices).T, indices.T, strict=True), 1):
        suffix = f"_{rank}" if rank > 1 else ""
        columns[f"prediction{suffix}"] = objects(names)[index.numpy()]
        columns[f"confidence{suffix}"] = chance.double().numpy().round(6)
    return columns


def probability_columns(names: Sequence[str], chances: Tensor) -> Decoded:
    """Return a column for each name, from (N, names) probabilities."""
    rounded = chances.double().numpy().round(6)
    return {f"probability_{name}": rounded[:, index] for index, name in enumerate(names)}
