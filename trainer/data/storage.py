"""Encoded examples, and how batches are taken from them."""

import copy
import itertools
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainer.schema import MISSING, Batch, Columns, Preprocessor, Ragged

POOL = 40  # steps among which similar lengths are brought together
READERS, AHEAD = 2, 4  # threads that read from disk, and batches that they are ahead
ROWS_AT_ONCE = 4096  # that a preprocessor gets, which bounds its memory


class Split:
    """A store for each of the model's arguments and for each target.

    A store is a tensor with an entry for each row; or, like `Ragged`, an object with `batch(rows)` and `parts()`.

    Attributes:
        columns: The rows as they were read, without their inputs.
        related: Whether neighbouring rows are alike, as in a series.
        cached_indices: The indices of the inputs that are an encoder's features.
        original: The split that those were computed from.
    """

    related = False
    cached_indices: tuple[int, ...] = ()
    original: "Split | None" = None

    def __init__(self, inputs: Sequence[Any], targets: Sequence[Any], columns: Columns) -> None:
        self.inputs, self.targets, self.columns = list(inputs), list(targets), replace(columns, inputs={})
        self.lengths = next((store.lengths for store in reversed(self.stores) if isinstance(store, Ragged)), None)
        self.device = torch.device("cpu")

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def stores(self) -> list[Any]:
        return [*self.inputs, *self.targets]

    @property
    def answered(self) -> Columns:
        """A row for each answer that is predicted."""
        return self.columns

    def take(self, rows: Tensor) -> Batch:
        """Return these rows, before the preprocessing that is done for each batch."""
        taken = [
            store.index_select(0, rows) if isinstance(store, Tensor) else store.batch(rows) for store in self.stores
        ]
        return Batch(
            tuple(taken[: len(self.inputs)]), tuple(taken[len(self.inputs) :]), rows, self.columns, self.cached_indices
        )

    def read(self, batches: Iterable[Tensor]) -> Iterator[Batch]:
        """Take each batch of rows in turn. Threads read ahead from a store that is on disk."""
        if all(isinstance(store, Tensor | Ragged) for store in self.stores):
            yield from map(self.take, batches)
            return
        with ThreadPoolExecutor(READERS) as pool:
            asked = (pool.submit(self.take, rows) for rows in batches)
            ahead = deque(itertools.islice(asked, AHEAD))
            while ahead:
                ahead.extend(itertools.islice(asked, 1))
                yield ahead.popleft().result()

    def shuffled(self, generator: torch.Generator, step: int) -> Tensor:
        """Return the rows in an order for training. Each `step` of them has similar lengths, to save padding."""
        order = torch.randperm(len(self), generator=generator)
        if self.lengths is None:
            return order
        order = torch.cat([pool[self.lengths[pool].argsort(stable=True)] for pool in order.split(POOL * step)])
        whole = len(order) // step
        steps = order[: whole * step].view(whole, step)[torch.randperm(whole, generator=generator)]
        return torch.cat([steps.flatten(), order[whole * step :]])

    def in_order(self) -> Tensor:
        """Return the rows in the order for scoring."""
        return torch.arange(len(self)) if self.lengths is None else self.lengths.argsort(stable=True)

    def permutation(self, generator: torch.Generator) -> Tensor:
        """Return an order that shuffles a column of a store among its like."""
        return torch.randperm(len(self.inputs[0]), generator=generator)

    def blocks(self, count: int) -> list[Tensor]:
        """Return the rows in parts that are independent of each other: at random, unless neighbours are `related`."""
        rows = self.in_order()
        places = torch.arange(len(rows)) if self.related else self._mixed()
        return [rows[part.sort().values] for part in places.tensor_split(min(count, len(rows)))]

    def sample(self, count: int) -> Tensor:
        return self.in_order()[self._mixed()[:count].sort().values]

    def _mixed(self) -> Tensor:
        return torch.from_numpy(np.random.RandomState(0).permutation(len(self)))

    def all_targets(self) -> list[Tensor]:
        """Return each target's values, without padding."""
        return [store.flat if isinstance(store, Ragged) else store for store in self.targets]

    def preprocess(self, preprocessors: Iterable[Preprocessor]) -> None:
        """Replace each input tensor by the result of its preprocessor's `once`."""
        for index, preprocessor in enumerate(preprocessors):
            if isinstance(store := self.inputs[index], Tensor) and type(preprocessor).once is not Preprocessor.once:
                self.inputs[index] = torch.cat([preprocessor.once(rows) for rows in store.split(ROWS_AT_ONCE)])

    def with_features(self, features: dict[int, Tensor], extra: list[Any]) -> "Split":
        """Return a split with features in place of some inputs, and with `extra` inputs at the end."""
        inputs = [features.get(place, store) for place, store in enumerate(self.inputs)]
        split = Split([*inputs, *extra], self.targets, self.columns)
        split.cached_indices, split.original = tuple(features), self
        return split

    def to(self, device: torch.device) -> "Split":
        """Return a copy on the device, if it is all tensors and leaves enough of the device's memory for training."""
        if not all(isinstance(store, Tensor) for store in self.stores):
            return self
        if (
            device.type == "cuda"
            and sum(store.nbytes for store in self.stores) > torch.cuda.mem_get_info(device)[0] // 3
        ):
            return self
        moved = copy.copy(self)
        moved.inputs, moved.targets = ([store.to(device) for store in some] for some in (self.inputs, self.targets))
        moved.device = device
        return moved

    def checksum(self) -> int:
        return checksum(
            part for store in self.stores for part in ([store] if isinstance(store, Tensor) else store.parts())
        )


class Windows(Split):
    """The overlapping windows of some series, taken from one copy of their steps. `columns.groups` names the series.

    A row is an origin: the position of the first step to forecast. Steps beyond a series' ends are NaN. A row gets
    a horizon of each column of a target's store, one column after another.
    """

    related = True

    def __init__(self, steps: Split, origins: np.ndarray, window: int, horizon: int) -> None:
        super().__init__(steps.inputs, steps.targets, steps.columns)
        self.origins, self.window, self.horizon = torch.from_numpy(np.flatnonzero(origins)), window, horizon
        edges = torch.from_numpy(run_edges(self.columns.groups))
        self.ends = torch.stack([edges[:-1], edges[1:] - 1], 1).repeat_interleave(edges.diff(), 0)  # of its series

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def answered(self) -> Columns:
        return self.columns[(self.origins[:, None] + torch.arange(self.horizon)).flatten().numpy()]

    def take(self, rows: Tensor) -> Batch:
        wanted = rows[:, None] + torch.arange(-self.window, self.horizon, device=rows.device)
        positions = wanted.clamp(*self.ends[rows].split(1, 1))
        past, future = positions.split([self.window, self.horizon], 1)
        before, after = (positions != wanted).split([self.window, self.horizon], 1)
        inputs = tuple(steps[past].masked_fill_(before[..., None], torch.nan) for steps in self.inputs)
        targets = (steps[future].masked_fill_(after[..., None], torch.nan).mT.flatten(1) for steps in self.targets)
        return Batch(inputs, tuple(targets), rows, self.columns)

    def shuffled(self, generator: torch.Generator, step: int) -> Tensor:
        return self.origins[super().shuffled(generator, step)]

    def in_order(self) -> Tensor:
        return self.origins

    def permutation(self, generator: torch.Generator) -> Tensor:
        """Keep each step within its series."""
        order = super().permutation(generator)
        return order[self.ends[order, 0].argsort(stable=True)]

    def to(self, device: torch.device) -> Split:
        moved: Any = super().to(device)
        moved.ends = self.ends.to(moved.device)
        return moved


class Stream(Split):
    """Running text in stretches of `length`, whose rows are their first positions. Each epoch cuts it elsewhere."""

    related = True

    def __init__(self, tokens: Tensor, targets: Tensor, columns: Columns, length: int, training: bool) -> None:
        super().__init__([tokens], [targets], columns)
        self.length, self.total = length, len(targets)
        self.count = self.total // length - 1 if training else -(-self.total // length)

    def __len__(self) -> int:
        return self.count

    def take(self, rows: Tensor) -> Batch:
        positions = rows[:, None] + torch.arange(self.length, device=rows.device)
        inside = positions.clamp(max=self.total - 1)
        targets = self.targets[0][inside].where(positions == inside, MISSING)
        return Batch((self.inputs[0][inside],), (targets,), rows, self.columns)

    def shuffled(self, generator: torch.Generator, step: int) -> Tensor:
        offset = torch.randint(self.total - self.count * self.length + 1, (), generator=generator)
        return offset + torch.randperm(self.count, generator=generator) * self.length

    def in_order(self) -> Tensor:
        return torch.arange(self.count) * self.length


def run_edges(values: np.ndarray) -> np.ndarray:
    """Return where each run of equal values begins, and then the end."""
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [len(values) > 0]]))


def checksum(parts: Iterable[Tensor | np.ndarray | str]) -> int:
    total = 0
    for part in parts:
        # A file's name may be no Unicode.
        content = part.encode(errors="replace") if isinstance(part, str) else np.ascontiguousarray(part).data
        total = zlib.crc32(content, total)
    return total
