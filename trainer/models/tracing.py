"""Follows one pass through any model, and records what each of its layers did."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn


@dataclass
class Layer:
    """One call of a module that has no children, or that has parameters or does work beside theirs.

    Attributes:
        input: Its first input, if it has one.
        output: Its first output.
        parameters: Those that no earlier layer has counted.
        macs: Its multiply-adds.
        sources: The positions of the layers whose outputs it takes. There are none for the model's input.
    """

    name: str
    module: nn.Module
    input: Tensor | None
    output: Tensor
    parameters: int
    macs: int
    sources: list[int]

    @property
    def kind(self) -> str:
        return type(self.module).__name__

    @property
    def shape(self) -> list[int]:
        """The shape of its output without the batch, in a pass of one example."""
        shape = list(self.output.shape)
        if 1 in shape[:2]:  # a recurrent layer may have the batch second
            shape.remove(1)
        return shape


@dataclass
class Call:
    """A module's call that hasn't returned. `macs` is the count before it, plus that of the layers inside it."""

    name: str
    module: nn.Module
    inputs: list[Tensor]
    macs: int
    sources: list[int]


@dataclass
class Trace:
    """The `layers` that have returned, and the `calls` that are under way, from the outermost."""

    count_macs: Callable[[], int]
    layers: list[Layer] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    counted: set[Tensor] = field(default_factory=set)
    producers: dict[Any, int] = field(default_factory=dict)  # each layer's position, by its node in autograd's graph

    def enter(self, name: str, module: nn.Module, arguments: Any) -> None:
        inputs = _tensors(arguments)
        self.calls.append(
            Call(name, module, [one.detach().clone() for one in inputs], self.count_macs(), self._sources(inputs))
        )

    def leave(self, module: nn.Module, _: Any, result: Any) -> None:
        call, outputs = self.calls.pop(), _tensors(result)
        macs, own = self.count_macs() - call.macs, [one for one in module.parameters() if one not in self.counted]
        is_leaf = not any(True for _ in module.children())
        if not outputs or not (own or macs or is_leaf) or (not own and not macs and _does_nothing(module)):
            return
        self.counted.update(own)
        for outer in self.calls:
            outer.macs += macs
        sources = call.sources if is_leaf else self._sources(outputs)
        self.producers |= {output.grad_fn: len(self.layers) for output in outputs if output.grad_fn}
        name, parameters = call.name or type(module).__name__, sum(one.numel() for one in own)
        given, output = next(iter(call.inputs), None), outputs[0].detach().clone()  # before any change in place
        self.layers.append(Layer(name, module, given, output, parameters, macs, sources))

    def _sources(self, tensors: list[Tensor]) -> list[int]:
        """Walk autograd's graph back to the nearest layers, which finds shortcuts too."""
        waiting, seen = [tensor.grad_fn for tensor in tensors], set()
        while waiting:
            if (node := waiting.pop()) and node not in seen:
                seen.add(node)
                waiting += [] if node in self.producers else [earlier for earlier, _ in node.next_functions]
        return sorted({self.producers[node] for node in seen if node in self.producers})


@contextmanager
def tracing(model: nn.Module, count_macs: Callable[[], int] = lambda: 0) -> Iterator[Trace]:
    """Record the model's passes for a while. Layers know their `sources` only where gradients are enabled."""
    trace = Trace(count_macs)
    with ExitStack() as stack:
        for name, module in model.named_modules():
            if not isinstance(module, torch.jit.ScriptModule):  # which takes no hooks
                stack.enter_context(module.register_forward_pre_hook(lambda *call, name=name: trace.enter(name, *call)))
                stack.enter_context(module.register_forward_hook(trace.leave))
        yield trace


def count_layers(model: nn.Module, inputs: list[Tensor]) -> list[Layer]:
    """Return the layers of a pass on the CPU, with the multiply-adds of their convolutions and matrix products."""
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode  # which imports the compiler

    counter = FlopCounterMode(display=False)
    # The counter doesn't know the fused kernels of recurrent layers and of attention.
    unfused = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None), sdpa_kernel(SDPBackend.MATH)
    with unfused[0], unfused[1], counter, tracing(model, lambda: counter.get_total_flops() // 2) as trace:
        model(*inputs)
    return trace.layers


def _does_nothing(module: nn.Module) -> bool:
    return isinstance(module, nn.Identity | nn.Sequential) or (isinstance(module, nn.Dropout) and not module.p)


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, Tensor) else []
