"""The tasks of all a schema's targets, as one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.schema import Batch, Schema, Scores, State
from trainer.tasks.classification import Classification
from trainer.tasks.forecasting import Forecasting, PointForecasting
from trainer.tasks.multi_label import MultiLabel
from trainer.tasks.next_token import LanguageModelling
from trainer.tasks.regression import Regression
from trainer.tasks.tagging import Tagging
from trainer.tasks.task import Decoded, Decoding, Task
from trainer.tasks.translation import Translation
from trainer.values import Loss

# Every task, by the kind of its target.
TASKS: dict[str, type[Task]] = {
    "label": Classification,
    "labels": MultiLabel,
    "number": Regression,
    "forecast": Forecasting,
    "point_forecast": PointForecasting,
    "tags": Tagging,
    "next_token": LanguageModelling,
    "sentence": Translation,
}


class MultiTask(nn.Module):
    """Gives each target's task its slice of the outputs. The loss is their weighted sum.

    With several targets, each name that a task gives gets `<target>/` before it.
    """

    def __init__(self, schema: Schema, settings: Loss, counts: Tensor) -> None:
        super().__init__()
        _check_loss(schema, settings)
        self.sizes, self.several = [target.outputs for target in schema.targets], len(schema.targets) > 1
        pairs = zip(schema.targets, counts.split(self.sizes), strict=True)
        self.tasks = [TASKS[target.kind](target, schema, settings, own) for target, own in pairs]
        self.submodules = nn.ModuleList(self.tasks)  # so that `to` moves them
        self.weights = (self.several and settings.weights) or [1.0] * len(self.tasks)
        self.prefixes = [f"{target.name}/" if self.several else "" for target in schema.targets]
        self.state_names = [list(task.init_state()) for task in self.tasks]
        self.monitor, self.loss_name = self.tasks[0].monitor, self.tasks[0].loss_name
        if self.several:
            terms = (f"{weight:g} {task.loss_name}" for weight, task in zip(self.weights, self.tasks, strict=True))
            self.monitor, self.loss_name = "loss", " + ".join(terms)

    @property
    def metric_names(self) -> list[str]:
        return list({"loss": None} | self.prefixed([dict.fromkeys(m.name for m in one.metrics) for one in self.tasks]))

    def prefixed(self, each: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Merge a dictionary from each task."""
        return {prefix + key: one[key] for prefix, one in zip(self.prefixes, each, strict=True) for key in one}

    def split(self, outputs: Tensor) -> Sequence[Tensor]:
        return outputs.split(self.sizes, -1) if self.several else [outputs]

    def _states(self, state: State) -> Iterator[tuple[Task, State]]:
        for index, (task, names) in enumerate(zip(self.tasks, self.state_names, strict=True)):
            yield task, {name: state[f"{index}/{name}"] for name in names}

    def loss(self, outputs: Tensor, targets: tuple[Tensor, ...]) -> Tensor:
        if not self.several:
            return self.tasks[0].loss(outputs, targets[0])
        parts = zip(self.weights, self.tasks, self.split(outputs), targets, strict=True)
        return torch.stack([weight * task.loss(own, true) for weight, task, own, true in parts]).sum()

    def init_state(self) -> State:
        return {f"{i}/{name}": zero for i, task in enumerate(self.tasks) for name, zero in task.init_state().items()}

    def update(self, state: State, outputs: Tensor, targets: tuple[Tensor, ...]) -> None:
        for (task, own_state), own, true in zip(self._states(state), self.split(outputs), targets, strict=True):
            task.update(own_state, own, true)

    def update_from_model(self, state: State, model: Any, batch: Batch) -> None:
        for task, own_state in self._states(state):
            task.update_from_model(own_state, model, batch)

    def compute(self, state: State) -> Scores:
        """Return all metrics. A target that the split has no label for scores NaN, and adds nothing to the loss."""
        each = [task.compute(own_state) for task, own_state in self._states(state)]
        losses = [weight * scores["loss"] for weight, scores in zip(self.weights, each, strict=True)]
        known = [loss for loss in losses if not math.isnan(loss)]
        return {"loss": sum(known) if known else math.nan} | self.prefixed(each)

    def intervals(self, state: State) -> dict[str, list[float]]:
        return self.prefixed([task.intervals(own_state) for task, own_state in self._states(state)])

    def remarks(self, state: State) -> list[str]:
        remarks = [(task.target.name, remark) for task, own in self._states(state) for remark in task.remarks(own)]
        return [f"{name}: {remark}" if self.several else remark for name, remark in remarks]

    def baseline(self) -> Tensor:
        return torch.cat([task.baseline() for task in self.tasks], -1)

    def forward(self, outputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(task(own) for task, own in zip(self.tasks, self.split(outputs), strict=True))

    @torch.no_grad()
    def predict(self, model: nn.Module, batch: Batch, decoding: Decoding) -> Decoded:
        values = self(model(*batch.model_inputs).float().cpu()) if self.tasks[0].reads_outputs else [torch.empty(0)]
        pairs = zip(self.tasks, values, strict=True)
        return self.prefixed([task.decode(own, batch, model, decoding) for task, own in pairs])


def count_targets(schema: Schema, targets: Sequence[Tensor]) -> Tensor:
    return torch.cat([field.count(own) for field, own in zip(schema.targets, targets, strict=True)]).float()


def _check_loss(schema: Schema, loss: Loss) -> None:
    """Refuse a loss that suits no target. Targets that it doesn't suit get their usual one."""
    names = ", ".join(target.name for target in schema.targets)
    suitable = {name for target in schema.targets for name in TASKS[target.kind].losses}
    for_classes = loss.name == "cross_entropy" or loss.class_weights or loss.label_smoothing
    if for_classes and "cross_entropy" not in suitable:
        raise UsageError(f"Cross-entropy and its settings are for classes, but the target ({names}) is a number.")
    if loss.name not in {"auto", *suitable}:
        raise UsageError(f"loss={loss.name} is for numbers, but the target ({names}) has classes. Use loss=auto.")
    if loss.weights and len(loss.weights) != len(schema.targets):
        raise UsageError(f"loss.weights needs a number for each target: {names}.")
