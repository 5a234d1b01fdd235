"""A whole step as one CUDA graph: a small model's step is mostly the launching of its kernels."""

import gc
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from trainer.engine.distributed import DistributedContext
from trainer.engine.learner import Learner
from trainer.engine.optimizers import Optimizer
from trainer.errors import UsageError
from trainer.schema import State
from trainer.schema.batch import Step
from trainer.values import Auto

WARMUP_STEPS = 3  # steps with the same shapes, after which the next is captured
MAX_GRAPHS = 64
STREAMS_BEFORE_COLLECTION = 4  # torch hands out 32 streams for a device, and then repeats them


def should_use_graphs(
    setting: Auto | bool,
    modules: Iterable[nn.Module],
    optimizer: Any,
    device: torch.device,
    world: DistributedContext,
    precision: str,
) -> bool:
    """Resolve `graph`. `auto` excludes third-party `modules`, whose Python a replay would silently skip."""
    requirements = {
        "a CUDA GPU": device.type == "cuda",
        "a single process": world.size == 1,
        "a precision other than fp16, whose scaling reads back from the GPU": precision != "fp16",
        "one of the built-in optimizers": isinstance(optimizer, Optimizer),
    }
    unmet_requirements = [requirement for requirement, is_met in requirements.items() if not is_met]
    if setting == "auto":
        module_names = {type(layer).__module__ for module in modules for layer in module.modules()}
        return not unmet_requirements and all(
            module_name.startswith(("torch.nn.", "trainer.")) for module_name in module_names
        )
    if setting and unmet_requirements:
        raise UsageError(f"graph=true needs {unmet_requirements[0]}.")
    return setting


class CapturedStep(NamedTuple):
    """A captured step. `replay` reads `inputs` and writes `loss`, always at the same addresses."""

    replay: Callable[[], None]
    inputs: list[Tensor]
    loss: Tensor


class StreamPool:
    """Lends each of a device's recorders its own stream, and reuses it once that recorder has been freed.

    Graphs captured on one stream share a cuBLAS workspace, which freeing any of them releases (pytorch/pytorch#193402).
    Streams are reused because cuBLAS keeps memory for each one that it has seen.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.idle_streams: list[torch.cuda.Stream] = []
        self.stream_count = 0

    def acquire_stream(self, owner: object) -> torch.cuda.Stream:
        if not self.idle_streams and self.stream_count >= STREAMS_BEFORE_COLLECTION:
            gc.collect()  # finished runs are in reference cycles
        if not self.idle_streams:
            self.idle_streams.append(torch.cuda.Stream(self.device))
            self.stream_count += 1
        stream = self.idle_streams.pop()
        weakref.finalize(owner, self.idle_streams.append, stream)
        return stream


@cache
def _get_stream_pool(device: torch.device) -> StreamPool:
    return StreamPool(device)


class CudaGraphRecorder:
    """Runs and captures work on a CUDA stream of its own. It must live as long as the graphs that it captures."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.stream = _get_stream_pool(device).acquire_stream(self)
        self.pool = torch.cuda.graph_pool_handle()  # shared, since one graph runs at a time and only its loss is kept

    def has_free_memory(self) -> bool:
        """Return whether memory allows a graph, which keeps its own beside that of eager steps and of scoring."""
        return torch.cuda.mem_get_info(self.device)[0] > torch.cuda.memory_reserved(self.device)

    def run(self, work: Callable[[], Tensor]) -> Tensor:
        """Run eagerly on the stream that is captured later, since libraries set up their memory for each stream."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = work()
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def capture(self, work: Callable[[], Tensor]) -> tuple[Callable[[], None], Tensor]:
        """Return a function that replays the work, and the tensor that it writes. Nothing is computed yet."""
        graph = torch.cuda.CUDAGraph()
        was_gc_enabled = gc.isenabled()
        gc.disable()  # freeing an earlier run's graph would spoil the capture
        try:
            with torch.cuda.graph(graph, pool=self.pool, stream=self.stream, capture_error_mode="thread_local"):
                result = work()
        finally:
            if was_gc_enabled:
                gc.enable()
        return graph.replay, result


class GraphedLearner(Learner):
    """Captures augmentation, forward, backward, update and metrics. A step of unusual shapes runs as it is.

    Warm-up steps are real ones, and come after any checkpoint is loaded, so the weights are those of eager training.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.recorder = CudaGraphRecorder(self.device)
        self.lr_scale = torch.zeros((), device=self.device)
        self.graphs: dict[Hashable, CapturedStep] = {}
        self.shape_counts: Counter[Hashable] = Counter()

    def step(self, step: Step, lr_scale: float | Tensor, state: State) -> Tensor:
        run_eager_step = super().step
        inputs = _flatten_tensors(step)
        key = step.prepare, step.loss_scale, id(state), *(tensor.shape for tensor in inputs)
        self.lr_scale.fill_(lr_scale)  # a number would be captured as a constant
        if key not in self.graphs:
            self.shape_counts[key] += 1
            if (
                self.shape_counts[key] != WARMUP_STEPS + 1
                or len(self.graphs) == MAX_GRAPHS
                or not self.recorder.has_free_memory()
            ):
                return self.recorder.run(lambda: run_eager_step(step, self.lr_scale, state))
            static_inputs = [tensor.to(self.device, copy=True) for tensor in inputs]
            replay, loss = self.recorder.capture(
                lambda: run_eager_step(_replace_tensors(step, static_inputs), self.lr_scale, state)
            )
            self.graphs[key] = CapturedStep(replay, static_inputs, loss)
        graph = self.graphs[key]
        for static_input, tensor in zip(graph.inputs, inputs, strict=True):
            static_input.copy_(tensor, non_blocking=True)
        graph.replay()
        return graph.loss.clone()


def _flatten_tensors(step: Step) -> list[Tensor]:
    return [tensor for stored, draws in step.micro_batches for tensor in (*stored.inputs, *stored.targets, draws)]


def _replace_tensors(step: Step, tensors: list[Tensor]) -> Step:
    """Return the step with other tensors, which come in the order of `_flatten_tensors`."""
    remaining = iter(tensors)
    micro_batches = []
    for stored, _ in step.micro_batches:
        inputs = tuple(next(remaining) for _ in stored.inputs)
        targets = tuple(next(remaining) for _ in stored.targets)
        micro_batches.append((stored._replace(inputs=inputs, targets=targets), next(remaining)))
    return step._replace(micro_batches=micro_batches)
