"""The types that pass between the data, the loop and a step function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import torch
from torch import Tensor

MISSING = -100  # a class that is unknown or only padding, which cross_entropy ignores


class CachedFeatures(NamedTuple):
    """A frozen encoder's (N, features) output, which a model gets in place of that encoder's input."""

    values: Tensor

    @property
    def shape(self) -> torch.Size:
        return self.values.shape


class Batch(NamedTuple):
    """A tensor for each of the model's arguments and for each target, and which `rows` of which `Columns` they are.

    Attributes:
        cached_indices: The indices of the inputs that are a frozen encoder's features, and need no preprocessing.
        mix_weight: If each input is mixed with the previous one, the scalar weight of its own target in the loss.
    """

    inputs: tuple[Tensor, ...]
    targets: tuple[Tensor, ...]
    rows: Tensor
    columns: Any
    cached_indices: tuple[int, ...] = ()
    mix_weight: Tensor | None = None

    @property
    def model_inputs(self) -> tuple[Tensor | CachedFeatures, ...]:
        """The model's arguments: `inputs`, with cached features marked as such."""
        if not self.cached_indices:
            return self.inputs
        return tuple(
            CachedFeatures(tensor) if index in self.cached_indices else tensor
            for index, tensor in enumerate(self.inputs)
        )


class Step(NamedTuple):
    """This process's data for one optimizer update.

    Attributes:
        micro_batches: Each a stored batch and its (N, K) random numbers; several when gradients are accumulated.
        prepare: Preprocesses and augments a micro-batch. It runs inside the step, so that a CUDA graph captures it.
            Graphs are cached by this object, so steps should share it.
        loss_scale: Turns the summed loss into a mean over the step, once the processes' gradients are averaged.
        updates_metrics: False if another process has the same examples, and counts them.
    """

    micro_batches: list[tuple[Batch, Tensor]]
    prepare: Callable[[Batch, Tensor], Batch]
    loss_scale: float
    updates_metrics: bool = True

    @property
    def batches(self) -> list[Batch]:
        return [self.prepare(*micro_batch) for micro_batch in self.micro_batches]


class StepSource(ABC):
    """A resumable iterable of training data. An epoch's steps must depend only on a seed and the epoch's index.

    A source may follow a curriculum, in which the inputs change with `progress`: the fraction of the run that is done.

    Attributes:
        example_count: The number of examples in an epoch, over all processes.
    """

    example_count: int

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of steps in an epoch."""

    @abstractmethod
    def iterate_epoch(
        self, epoch: int, start: int = 0, get_progress: Callable[[], float] = lambda: 1.0
    ) -> Iterator[Step]:
        """Yield the steps of `epoch` from index `start` on. `get_progress` may be called before each."""

    def is_final_stage(self, progress: float) -> bool:
        """Return whether the inputs at `progress` are distributed as those at the end of the run."""
        return True

    def adapt_validation(self, batches: Iterable[Batch], progress: float) -> Iterable[Batch]:
        """Return validation `batches` in the form that is trained on at `progress`."""
        return batches


class StepOutput(NamedTuple):
    """What a step function returns for one batch.

    Attributes:
        loss: A scalar to minimise, summed over the batch's examples.
        outputs: Detached predictions for the task's metrics, in the shape that the model returns in evaluation.
        logged_values: Scalar means over the batch. The mean of each over an epoch is logged as `train_<name>`.
    """

    loss: Tensor
    outputs: Tensor
    logged_values: Mapping[str, Tensor] = MappingProxyType({})


# Takes the model's forward pass, with precision, compilation and DDP applied. It must not read back from the device.
StepFunction = Callable[[Callable[..., Tensor], Batch], StepOutput]
