"""Collective operations over the processes that train one model."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from trainer.errors import RunError, TrainerError


class DistributedContext:
    """A single process, for which every collective operation is the identity."""

    rank = 0
    size = 1

    @property
    def local_rank(self) -> int:
        """This process's index on its machine, which selects its GPU."""
        return int(os.environ.get("LOCAL_RANK", 0))

    @property
    def is_main(self) -> bool:
        """Whether this is rank 0, which writes all files and output."""
        return self.rank == 0

    def all_gather[T](self, value: T) -> list[T]:
        """Return every process's value, by rank."""
        return [value]

    def all_reduce_max(self, *flags: int) -> tuple[int, ...]:
        """Return each flag's maximum over all processes. Cheap enough for every step, and never waits for a GPU."""
        return flags

    def all_reduce_sum(self, sums: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return each tensor's sum over all processes, on the CPU."""
        first, *others = self.all_gather({name: tensor.to("cpu", copy=True) for name, tensor in sums.items()})
        return {name: sum((other[name] for other in others), tensor) for name, tensor in first.items()}

    def wrap_model(self, model: nn.Module, device: torch.device) -> nn.Module:
        """Return the model, wrapped so that it averages its gradients over the processes."""
        return model

    def broadcast_buffers(self, model: nn.Module) -> None:
        """Give every process the main one's batch-norm statistics, which are the ones that are saved."""

    def call_on_main[T](self, function: Callable[[], T]) -> T:
        """Call a function in the main process alone, and give every process its result or its error."""
        result = None
        with self.propagate_errors():
            result = function() if self.is_main else None
        return cast(T, self.all_gather(result)[0])

    @contextmanager
    def propagate_errors(self) -> Iterator[None]:
        """Raise in every process a `TrainerError` that the block raised in any, so that all exit alike."""
        error = None
        try:
            yield
        except TrainerError as raised:
            error = raised
        for gathered_error in self.all_gather(error):
            if gathered_error:
                raise gathered_error


class TorchrunContext(DistributedContext):
    """The processes that torchrun started. They communicate through Gloo, and GPUs through NCCL if it is available."""

    def __init__(self) -> None:
        store, self.rank, self.size = next(distributed.rendezvous("env://"))
        attempt_store = distributed.PrefixStore(self._negotiate_attempt_id(store), store)
        distributed.init_process_group("gloo", store=attempt_store, rank=self.rank, world_size=self.size)

    def _negotiate_attempt_id(self, store: Any) -> str:
        """Agree on a new key prefix. After a restart, torchrun's store still holds the dead processes' addresses."""
        name = uuid.uuid4().hex
        if not self.is_main:
            store.set(f"request/{self.rank}", name)
            name = store.get(f"response/{name}").decode()
        store.add(f"joined/{name}", 1)
        while self.is_main and store.add(f"joined/{name}", 0) < self.size:
            for rank in range(1, self.size):
                store.set(f"response/{store.get(f'request/{rank}').decode()}", name)
            time.sleep(0.01)
        return name

    def all_gather[T](self, value: T) -> list[T]:
        values: list[Any] = [None] * self.size
        distributed.all_gather_object(values, value)
        return values

    def all_reduce_max(self, *flags: int) -> tuple[int, ...]:
        tensor = torch.tensor(flags, dtype=torch.int64)
        distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
        return tuple(tensor.tolist())

    def wrap_model(self, model: nn.Module, device: torch.device) -> nn.Module:
        has_nccl = device.type == "cuda" and distributed.is_nccl_available()
        group = distributed.new_group(backend="nccl") if has_nccl else None
        # Looking for unused parameters also keeps DDP from regrouping its buckets after the first step, which would
        # change the order of additions and so make a resumed run differ.
        return DistributedDataParallel(model, process_group=group, find_unused_parameters=True)

    def broadcast_buffers(self, model: nn.Module) -> None:
        buffers = list(model.buffers())
        main_buffers = self.all_gather([buffer.cpu() for buffer in buffers] if self.is_main else [])[0]
        for buffer, value in zip(buffers, main_buffers, strict=True):
            buffer.copy_(value)


@contextmanager
def init_distributed() -> Iterator[DistributedContext]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield DistributedContext()
        return
    world = TorchrunContext()
    try:
        yield world
    except RuntimeError as error:
        if isinstance(error, distributed.DistError) or "gloo" in str(error).lower():
            raise RunError(
                "Another process of this run has died or can't be reached. The run can be resumed."
            ) from error
        raise
    finally:
        distributed.destroy_process_group()
