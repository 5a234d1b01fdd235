"""Rejects incompatible components before a run's directory is created."""

import importlib.util
import os
import shutil

import torch
from torch import nn

from trainer.data.batches import TrainSteps
from trainer.engine.memory import is_out_of_memory
from trainer.errors import UsageError
from trainer.models.tracing import tracing
from trainer.platforms import WINDOWS
from trainer.report.board import Node
from trainer.tasks.multi import MultiTask
from trainer.training.shape_errors import describe_failure, describe_layers


def check_model(model: nn.Module, task: MultiTask, train: TrainSteps) -> list[Node]:
    """Run `model` on two examples of `train`, check it against `task`, and return its layer graph.

    This also initialises its lazy layers.
    """
    feed = train.feed
    name = type(model).__name__
    rows = torch.zeros(2, dtype=torch.int64)
    stored = train.split.take(rows.to(train.split.device))
    batch = feed.deliver(stored)
    with torch.enable_grad(), tracing(model) as trace:  # gradients show which layer feeds which, even in a frozen body
        try:
            inputs = (
                tensor.requires_grad_().clone() if tensor.is_floating_point() else tensor for tensor in batch.inputs
            )
            outputs = model.eval()(*inputs)
        except (RuntimeError, ValueError, IndexError, AssertionError) as error:
            if is_out_of_memory(error):
                raise
            raise UsageError(describe_failure(error, trace, len(rows))) from error
    try:
        for prepare_stage in train.stages[:-1]:
            model(*prepare_stage(stored, rows.new_zeros(2, 4).to(feed.device)).inputs)
    except (RuntimeError, AssertionError):
        raise UsageError(f"{name} can't take smaller images. Drop data.augment.grow, or use model=resnet.") from None
    model.train()
    axes = ["batch", "tokens"] if feed.schema.per_token else ["batch"]
    expected_shape = (*batch.inputs[-1].shape[: len(axes)], feed.schema.outputs)
    if not isinstance(outputs, torch.Tensor) or outputs.shape != expected_shape:
        actual_shape = tuple(outputs.shape) if isinstance(outputs, torch.Tensor) else type(outputs).__name__
        raise UsageError(
            f"{name} must return a tensor of shape ({', '.join(axes)}, schema.outputs), which is {expected_shape} "
            f"for a batch of 2, but returned {actual_shape}.{describe_layers(trace)}"
        )
    for target_task in task.tasks:
        target_task.check_model(model)
    if min(feed.batch_size, train.example_count) < 2 and any(isinstance(m, nn.BatchNorm1d) for m in model.modules()):
        raise UsageError("Batch norm needs two examples in a batch. Raise batch_size, or set model.batch_norm=false.")
    return [Node(layer.name, layer.kind, list(layer.output.shape), layer.sources) for layer in trace.layers]


def check_compiler(device: torch.device) -> None:
    """Raise `UsageError` if `torch.compile` lacks a compiler for `device`."""
    if device.type == "cuda" and not importlib.util.find_spec("triton"):
        raise UsageError("On a GPU, compile=true needs Triton, which PyTorch brings on Linux only. Drop it.")
    compilers = [os.environ["CXX"]] if "CXX" in os.environ else ["cl"] if WINDOWS else ["g++", "clang++"]
    if device.type == "cpu" and not any(map(shutil.which, compilers)):
        raise UsageError(f"On a CPU, compile=true needs a C++ compiler, and {compilers[0]} is not on the PATH.")
