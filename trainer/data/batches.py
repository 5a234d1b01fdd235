"""The order of examples and each process's share of them, as a function of seed, epoch and rank."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from trainer.data.augment import AUGMENTATIONS, Augmentation
from trainer.data.storage import Split
from trainer.platforms import BACKENDS
from trainer.schema import Schema
from trainer.schema.batch import Batch, Step, StepSource
from trainer.values import Augmenting


class BatchPreprocessor:
    """Brings stored batches to this process's device, and preprocesses them there."""

    def __init__(
        self, schema: Schema, device: torch.device, batch_size: int, rank: int = 0, processes: int = 1
    ) -> None:
        self.schema, self.device, self.backend = schema, device, BACKENDS[device.type]
        self.batch_size, self.rank, self.processes = batch_size, rank, processes
        self.preprocessors = [field.preprocessor().to(device) for field in schema.inputs.values()]
        self.local_batch_size = math.ceil(batch_size / processes)

    def alone(self) -> "BatchPreprocessor":
        """Return a feed for work that one process does by itself."""
        return BatchPreprocessor(self.schema, self.device, self.batch_size)

    def deliver(self, stored: Batch, draws: Tensor | None = None, augmentation: Augmentation | None = None) -> Batch:
        """Return the batch as a model takes it. An augmentation varies the first input, as its `draws` say."""
        inputs, targets = self._on_device(stored.inputs), self._on_device(stored.targets)
        mix_weight = None
        for index in range(len(self.preprocessors)):
            if augmentation and draws is not None and index == 0 and index not in stored.cached_indices:
                varied = augmentation(inputs[0], draws, self.preprocessors[0].per_batch)
                varied, mix_weight = augmentation.mix(varied, draws)
                inputs[0] = self._laid_out(varied)
            elif index not in stored.cached_indices:
                inputs[index] = self.preprocess(index, inputs[index])
        return Batch(tuple(inputs), tuple(targets), stored.rows, stored.columns, stored.cached_indices, mix_weight)

    def preprocess(self, index: int, stored: Tensor) -> Tensor:
        """Return one of a model's inputs from its stored form, which is on the device."""
        return self._laid_out(self.preprocessors[index].per_batch(stored))

    def _laid_out(self, tensor: Tensor) -> Tensor:
        """`contiguous` would keep the strides of an image with one channel."""
        plain = tensor.ndim == 4 and not self.backend.channels_last
        return tensor.clone(memory_format=torch.contiguous_format) if plain else tensor

    def _on_device(self, tensors: tuple[Tensor, ...]) -> list[Tensor]:
        return [tensor.to(self.device, non_blocking=self.backend.non_blocking) for tensor in tensors]


class EvalBatches:
    """A split in its own order, never augmented. Each example goes to exactly one process."""

    def __init__(self, split: Split, feed: BatchPreprocessor, rows: Tensor | None = None) -> None:
        """Take all its rows, and keep them on the device; or only some `rows`, from wherever the split is."""
        self.split, self.feed = split.to(feed.device) if rows is None else split, feed
        rows = (split.in_order() if rows is None else rows).to(self.split.device)
        self.rows = rows.split(feed.local_batch_size)[feed.rank :: feed.processes]

    def __iter__(self) -> Iterator[Batch]:
        return map(self.feed.deliver, self.split.read(self.rows))


class TrainSteps(StepSource):
    """The training split, shuffled and augmented alike whatever the batch size and the number of processes."""

    def __init__(
        self, split: Split, feed: BatchPreprocessor, augmenting: Augmenting, accumulate: int, seed: int
    ) -> None:
        self.split, self.feed, self.seed = split.to(feed.device), feed, seed
        self.example_count, self.step_size = len(split), feed.batch_size * accumulate
        field, stored = feed.schema.input, split.take(split.in_order()[:1]).inputs[0].shape[1:]
        kind = Augmentation if 0 in split.cached_indices else AUGMENTATIONS.get(field.kind, Augmentation)
        self.augmentation = kind(field, augmenting, stored, feed.device)
        self.augmentations = self.augmentation.stages()
        self.stages = [partial(feed.deliver, augmentation=stage) for stage in self.augmentations]
        self.grown_at = augmenting.grown_at
        self.plan = [self._share(whole) for whole in cut(0, self.example_count, self.step_size)]

    def __len__(self) -> int:
        return len(self.plan)

    def iterate_epoch(
        self, epoch: int, start: int = 0, get_progress: Callable[[], float] = lambda: 1.0
    ) -> Iterator[Step]:
        """Yield the steps of an epoch, from step `start` on. `get_progress` selects the image size."""
        feed, fresh = self.feed, _generator(self.seed, epoch + 1)
        order = self.split.shuffled(fresh, self.step_size)
        draws = self.augmentation.draw(order, epoch, _generator(self.seed, 0), fresh).to(feed.device)
        order = order.to(self.split.device)
        stored = self.split.read(order[part] for parts, _, _ in self.plan[start:] for part in parts)
        for parts, scale, scored in self.plan[start:]:
            yield Step(
                [(next(stored), draws[part]) for part in parts],
                self.stages[self._get_stage_index(get_progress())],
                scale,
                scored,
            )

    def is_final_stage(self, progress: float) -> bool:
        return self.augmentations[self._get_stage_index(progress)] is self.augmentation

    def adapt_validation(self, batches: Iterable[Batch], progress: float) -> Iterator[Batch]:
        """Resize the images to the size that progressive resizing trains on at `progress`."""
        stage = self.augmentations[self._get_stage_index(progress)]
        for batch in batches:
            yield batch._replace(inputs=(stage.resized(batch.inputs[0]), *batch.inputs[1:]))

    def _get_stage_index(self, progress: float) -> int:
        return min(int(progress / self.grown_at * (len(self.stages) - 1)), len(self.stages) - 1)

    def _share(self, whole: slice) -> tuple[list[slice], float, bool]:
        """Return this process's batches of one step, the scale of their loss, and whether it scores them."""
        feed, size = self.feed, whole.stop - whole.start
        # Batch norm needs two examples, so every process takes all of a step too small to share out.
        shares, rank = (feed.processes, feed.rank) if size >= 2 * feed.processes else (1, 0)
        first, last = (whole.start + size * share // shares for share in (rank, rank + 1))
        return cut(first, last, max(feed.local_batch_size, min(2, feed.batch_size))), shares / size, rank == feed.rank


def cut(start: int, stop: int, size: int) -> list[slice]:
    """Return slices of `size`. A lone last example joins the slice before it, since batch norm can't train on one."""
    starts = list(range(start, stop, size))
    if size > 1 and len(starts) > 1 and stop - starts[-1] == 1:
        starts.pop()
    return [slice(*bounds) for bounds in zip(starts, [*starts[1:], stop], strict=True)]


def _generator(seed: int, stream: int) -> torch.Generator:
    return torch.Generator().manual_seed(int(np.random.SeedSequence([seed, stream]).generate_state(1)[0]))
