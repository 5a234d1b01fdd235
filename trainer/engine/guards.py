"""Stops a run whose loss is not finite, and decides when a checkpoint is due."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from trainer.engine.learner import Learner
from trainer.errors import RunError

CHECK_INTERVAL_STEPS = 50  # between reads of the losses from the device
SAVE_INTERVAL_SECONDS = 180.0  # between checkpoints inside a long epoch
SHORT_EPOCH_SECONDS = 1.0  # shorter epochs share a checkpoint, if saving each would exceed MAX_SAVE_FRACTION
MAX_SAVE_FRACTION = 0.05  # of the run's time


class NanCheck:
    """Raises `RunError` if a loss is NaN or infinite. Losses stay on the device, and are checked in groups."""

    def __init__(self, learner: Learner, steps_per_epoch: int) -> None:
        self.learner = learner
        self.steps_per_epoch = steps_per_epoch
        self.unchecked_losses: list[torch.Tensor] = []

    def add_loss(self, loss: torch.Tensor, step: int) -> None:
        """Queue the scalar `loss` of `step`, which counts from 1."""
        self.unchecked_losses.append(loss)
        if len(self.unchecked_losses) == CHECK_INTERVAL_STEPS:
            self.check_losses(step)

    def check_losses(self, step: int) -> None:
        """Check the queued losses, of which the last is that of `step`. This synchronises the device."""
        losses = torch.stack(self.unchecked_losses).tolist() if self.unchecked_losses else []
        self.unchecked_losses.clear()
        local_age = next((len(losses) - index for index, loss in enumerate(losses) if not math.isfinite(loss)), 0)
        (failure_age,) = self.learner.world.all_reduce_max(local_age)  # 1 for `step` itself, and 0 for no failure
        self.require_finite(not failure_age, step - failure_age + 1)

    def require_finite(self, is_finite: bool, step: int) -> None:
        """Raise an error that names `step`, unless `is_finite`."""
        if not is_finite:
            precision_hint = ", or precision=fp32" if self.learner.precision == "fp16" else ""
            raise RunError(
                f"The loss became NaN or infinite at step {step} (epoch {math.ceil(step / self.steps_per_epoch)}). Try "
                f"a lower rate, such as optimizer.lr={self.learner.base_lr / 10:.2g}, a longer scheduler.warmup, or "
                f"clip=1{precision_hint}."
            )


class CheckpointTimer:
    """Decides when to save, from the time since the last checkpoint and the duration of that save."""

    def __init__(self) -> None:
        self.last_save_time = -math.inf
        self.save_seconds = 0.0

    def is_due_in_epoch(self) -> bool:
        return time.monotonic() - self.last_save_time > SAVE_INTERVAL_SECONDS

    def is_due_after_epoch(self) -> bool:
        return time.monotonic() - self.last_save_time > min(SHORT_EPOCH_SECONDS, self.save_seconds / MAX_SAVE_FRACTION)

    @contextmanager
    def time_save(self) -> Iterator[None]:
        start_time = time.monotonic()
        yield
        self.last_save_time = time.monotonic()
        self.save_seconds = self.last_save_time - start_time
