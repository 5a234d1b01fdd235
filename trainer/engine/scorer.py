"""Evaluates a model on batches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from trainer.engine.distributed import DistributedContext
from trainer.engine.precision import set_tf32
from trainer.platforms import BACKENDS
from trainer.schema import Batch
from trainer.schema.task import Objective, Scores, State


class Scorer:
    """A model with its task. It scores in full precision, so that every command gives a model the same score."""

    def __init__(self, model: nn.Module, task: Objective, device: torch.device, world: DistributedContext) -> None:
        self.model = model
        self.task = task
        self.device = device
        self.world = world
        self.training_modules = [module for module in model.modules() if module.training]

    def evaluate(self, batches: Iterable[Batch]) -> Scores:
        """Return the metrics over all processes' `batches`."""
        self.world.broadcast_buffers(self.model)
        state = self.accumulate_metrics(self.predict(batches))
        return self.task.compute(self.world.all_reduce_sum(state))

    def predict(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Tensor]]:
        """Yield each batch with its outputs, without dropout."""
        with self.evaluation_mode():
            for batch in batches:
                with torch.no_grad():
                    outputs = self.model(*batch.model_inputs)
                yield batch, outputs

    def accumulate_metrics(self, predictions: Iterable[tuple[Batch, Tensor]]) -> State:
        """Return this process's metric sums over the `predictions` that `predict` yields."""
        state = self.init_state()
        for batch, outputs in predictions:
            self.task.update(state, outputs, batch.targets)
            self.task.update_from_model(state, self.model, batch)
        return state

    @contextmanager
    def evaluation_mode(self) -> Iterator[None]:
        """Disable dropout and TF32 inside the block. Frozen modules stay in evaluation mode afterwards."""
        self.model.eval()
        try:
            with set_tf32(self.device, False):
                yield
        finally:
            for module in self.training_modules:
                module.training = True

    def init_state(self) -> State:
        needs_float32 = not BACKENDS[self.device.type].float64
        return {
            name: (tensor.float() if needs_float32 and tensor.is_floating_point() else tensor).to(self.device)
            for name, tensor in self.task.init_state().items()
        }
