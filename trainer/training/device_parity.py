"""Trains a few steps on a device and on the CPU, and measures how far the results differ."""

import math
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trainer.config.compose import Composer
from trainer.config.settings import Settings
from trainer.engine.distributed import DistributedContext
from trainer.training.build import build_components

STEPS = 3
# Two layouts of ResNet on one CPU already differ by 6%, through rounding. A wrong gradient is off by its own size.
TOLERANCE = 0.25
# Convolutions with pooling, with batch norm, and a recurrent layer. Dropout's masks would differ between devices.
MODEL_OVERRIDES = {"lenet": [], "resnet": [], "lstm": ["model.dropout=0"]}
COMMON_OVERRIDES = ["data=fashion_sample", "data.limit=96", "batch_size=32", "precision=fp32", "clip=null"]
COMMON_OVERRIDES += ["optimizer=sgd", "optimizer.lr=0.001"]  # SGD doesn't amplify the gradient's rounding errors


class ParityResult(NamedTuple):
    """The last step's losses, and the distance between the weight updates relative to the norm of the CPU's."""

    model: str
    loss: float
    cpu_loss: float
    difference: float

    @property
    def is_within_tolerance(self) -> bool:
        return self.difference < TOLERANCE and math.isclose(self.loss, self.cpu_loss, rel_tol=0.01)


def compare_with_cpu(device: str) -> list[ParityResult]:
    """Return a result for each model. `device` is a value of that setting, such as "auto"."""
    composer = Composer()
    results = []
    for model, model_overrides in MODEL_OVERRIDES.items():
        overrides = [f"model={model}", *COMMON_OVERRIDES, *model_overrides]
        loss, update = _train_steps(Settings.of(composer.config([*overrides, f"device={device}"])))
        cpu_loss, cpu_update = _train_steps(Settings.of(composer.config([*overrides, "device=cpu"])))
        difference = float((update - cpu_update).norm() / cpu_update.norm())
        results.append(ParityResult(model, loss, cpu_loss, difference))
    return results


def _train_steps(settings: Settings) -> tuple[float, Tensor]:
    """Return the last loss, and the change of all weights as one vector."""
    loop = build_components(settings, DistributedContext()).loop
    initial_weights = _flatten_weights(loop.learner.model)
    losses = [loop.learner.step(step, 1.0, loop.metric_state) for step in islice(loop.train.iterate_epoch(0), STEPS)]
    return losses[-1].item(), _flatten_weights(loop.learner.model) - initial_weights


def _flatten_weights(model: nn.Module) -> Tensor:
    return torch.cat([parameter.detach().cpu().flatten() for parameter in model.parameters()])
