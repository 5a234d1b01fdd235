"""Batch norm's running statistics: when they don't fit the weights, and how they are recomputed.

They are an exponential average over past steps, so they describe the weights and the input size of those steps.
"""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from trainer.engine.budget import TimeBudget
from trainer.engine.learner import Learner
from trainer.engine.precision import set_tf32
from trainer.engine.schedules import Schedule
from trainer.schema.batch import StepSource

BATCH_NORM_TYPES = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm
NEGLIGIBLE_WEIGHT = 0.01  # in the exponential average, of all steps before the window
MAX_ANNEALED_LR_SCALE = 0.05  # of the peak learning rate
MIN_EXAMPLES = 256
MIN_IMAGES = 64  # fewer suffice, since each channel is averaged over an image's positions too
MAX_EXAMPLES = 1024  # the standard error of a mean is then at most 3% of a standard deviation
MAX_EPOCH_FRACTION = 0.1  # a forward pass is about a third of a step, so this costs about 3% of an epoch


def find_batch_norm_layers(model: nn.Module) -> list[Any]:
    """Return the layers whose statistics training updates. A frozen one is in evaluation mode, and is left out."""
    return [
        layer
        for layer in model.modules()
        if isinstance(layer, BATCH_NORM_TYPES) and layer.training and layer.track_running_stats and layer.momentum != 0
    ]


class BatchNormCalibrator:
    """Recomputes stale statistics from training batches, for a model that has at least one such layer."""

    def __init__(self, learner: Learner, train: StepSource, schedule: Schedule) -> None:
        self.learner = learner
        self.train = train
        self.schedule = schedule
        self.layers = find_batch_norm_layers(learner.model)
        is_spatial = all(isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d) for layer in self.layers)
        self.min_examples = MIN_IMAGES if is_spatial else MIN_EXAMPLES

    def refresh_statistics(self, step: int) -> None:
        """Make the statistics fit the model's present weights, after `step` steps. Every process must call it."""
        if self.is_stale(step):
            self._recompute_statistics(step)

    def is_stale(self, step: int) -> bool:
        """Return False only if every step in the average's window had nearly these weights and final-stage inputs.

        It depends on `step` and the settings alone, so all processes agree, and so does a resumed run.
        """
        budget = self.schedule.length
        # EMA weights never ran a step. A time limit keeps moving the schedule, so past rates can't be looked up.
        if self.learner.ema.decay or isinstance(budget, TimeBudget):
            return True
        first_step = step - max(_get_window_steps(layer.momentum, step) for layer in self.layers)
        if first_step <= 0 or not self.train.is_final_stage(first_step / budget.steps):
            return True
        return any(self.schedule.get_lr_scale(index) > MAX_ANNEALED_LR_SCALE for index in range(first_step, step))

    @torch.no_grad()
    def _recompute_statistics(self, step: int) -> None:
        """Write the buffers in place, since a CUDA graph holds their addresses. No random state is consumed."""
        learner = self.learner
        total_steps = self.schedule.length.steps
        is_last = step >= total_steps
        progress = 1.0 if is_last else (step - 1) / total_steps
        example_count = min(max(MAX_EPOCH_FRACTION * self.train.example_count, self.min_examples), MAX_EXAMPLES)
        if is_last:
            example_count = MAX_EXAMPLES
        step_count = math.ceil(example_count * len(self.train) / self.train.example_count)
        # Training's shapes and precision reuse the kernels that it has tuned. Dropout is off, as it is when scoring.
        with (
            learner.evaluation_mode(),
            set_tf32(learner.device, learner.precision != "fp32"),
            self._average_over_batches(),
        ):
            for train_step in islice(self.train.iterate_epoch(0, 0, lambda: progress), step_count):
                for batch in train_step.batches:
                    with learner.autocast():
                        learner.model(*batch.model_inputs)
        if learner.world.size > 1:
            self._average_over_processes()

    @contextmanager
    def _average_over_batches(self) -> Iterator[None]:
        """Make each layer's statistics the mean over the batches that it gets, weighted by their sizes."""
        example_counts: Counter[nn.Module] = Counter()

        def set_momentum(layer: Any, inputs: tuple[Tensor, ...]) -> None:
            batch_size = len(inputs[0]) if inputs else 1  # the input may be passed by keyword
            example_counts[layer] += batch_size
            layer.momentum = batch_size / max(example_counts[layer], 1)

        with ExitStack() as stack:
            for layer in self.layers:
                stack.callback(setattr, layer, "momentum", layer.momentum)
                stack.callback(layer.num_batches_tracked.copy_, layer.num_batches_tracked.clone())
                stack.enter_context(layer.register_forward_pre_hook(set_momentum))
                layer.training = True
            yield

    def _average_over_processes(self) -> None:
        world = self.learner.world
        buffers = [buffer for layer in self.layers for buffer in (layer.running_mean, layer.running_var)]
        totals = world.all_reduce_sum({str(index): buffer for index, buffer in enumerate(buffers)})
        for buffer, total in zip(buffers, totals.values(), strict=True):
            buffer.copy_(total / world.size)


def _get_window_steps(momentum: float | None, step: int) -> int:
    """Return how many recent steps make up the running average. `momentum=None` averages all `step` of them."""
    if momentum is None:
        return step
    return 1 if momentum >= 1 else math.ceil(math.log(NEGLIGIBLE_WEIGHT) / math.log(1 - momentum))
