"""Converts a module to an ONNX graph through torch.export, and concatenates such graphs."""

import io
import itertools
import logging
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from trainer.errors import RunError, reason
from trainer.inference.onnx_rnn import use_onnx_rnns

OPSET = 18  # the oldest that torch's exporter writes

type DynamicAxes = dict[str, tuple[str, ...]]  # by tensor name, the leading dimensions that may have any size


class PositionalInputs(nn.Module):
    """Gives any module one signature, since `dynamic_shapes` must mirror it."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> Any:
        return self.module(*inputs)


@contextmanager
def suppress_library_logs() -> Iterator[None]:
    """Hide log records: the exporter's and the quantiser's are about our code, and an error is raised anyway."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(previous_level)


def convert_module(
    module: nn.Module, example: Sequence[Tensor], inputs: DynamicAxes, outputs: DynamicAxes, hint: str = ""
) -> onnx.ModelProto:
    """Return the module's graph, with the names and dynamic axes of `inputs` and `outputs`. `hint` ends an error."""
    dynamic_shapes = tuple(dict.fromkeys(range(len(axes)), torch.export.Dim.AUTO) for axes in inputs.values())
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            suppress_library_logs(),
            redirect_stderr(io.StringIO()),  # a failed export prints its partial graph
            use_onnx_rnns(module),
        ):
            program: Any = torch.onnx.export(
                PositionalInputs(module).eval(),
                tuple(example),
                dynamic_shapes=(dynamic_shapes,),
                opset_version=OPSET,
                verbose=False,
            )
    except RuntimeError as error:
        cause = reason(error.__cause__ or error).splitlines()[0]
        raise RunError(f"This model can't be exported, so nothing was written. {cause}{hint}") from None
    model = program.model_proto
    _remove_debug_information(model.graph)
    _set_interface(model.graph, inputs | outputs)
    return model


def concatenate_models(models: Sequence[onnx.ModelProto]) -> onnx.ModelProto:
    """Connect each model's outputs to the next one's inputs of the same names. The arguments are left unchanged."""
    graph = onnx.helper.make_graph([], "model", models[0].graph.input, models[-1].graph.output)
    interface_names = {value.name for model in models for value in (*model.graph.input, *model.graph.output)}
    short_names = _generate_names(interface_names)
    for model in models:
        part = onnx.GraphProto()
        part.CopyFrom(model.graph)
        own_interface = {value.name: value.name for value in (*part.input, *part.output)}
        _rename_values(part, defaultdict(short_names.__next__, own_interface))
        for node in part.node:
            node.ClearField("name")
        graph.initializer.extend(part.initializer)
        graph.node.extend(part.node)
    opsets = {opset.domain: opset for model in models for opset in model.opset_import}
    return onnx.helper.make_model(graph, opset_imports=list(opsets.values()), ir_version=models[0].ir_version)


def _generate_names(reserved_names: set[str]) -> Iterator[str]:
    """Yield numbers, since a small model's value names can outweigh its weights."""
    return (name for name in map(str, itertools.count()) if name not in reserved_names)


def _set_interface(graph: onnx.GraphProto, interface: DynamicAxes) -> None:
    """Name the inputs and outputs. An input may be named as any column, so no inner value keeps its name."""
    values = [*graph.input, *graph.output]
    new_names = dict(zip((value.name for value in values), interface, strict=True))
    _rename_values(graph, defaultdict(_generate_names(set(interface)).__next__, new_names))
    for value, axes in zip(values, interface.values(), strict=True):
        for dimension, axis in zip(value.type.tensor_type.shape.dim, axes, strict=False):
            dimension.dim_param = axis


def _rename_values(graph: onnx.GraphProto, new_names: defaultdict[str, str]) -> None:
    new_names[""] = ""  # an omitted optional input
    for subgraph in _walk_graphs(graph):
        values: list[Any] = [*subgraph.input, *subgraph.output, *subgraph.initializer]
        for value in values:
            value.name = new_names[value.name]
        for node in subgraph.node:
            node.input[:] = [new_names[name] for name in node.input]
            node.output[:] = [new_names[name] for name in node.output]


def _remove_debug_information(graph: onnx.GraphProto) -> None:
    """Drop stack traces, which hold local paths, and inner shapes, which quantising would make stale."""
    for subgraph in _walk_graphs(graph):
        subgraph.ClearField("value_info")
        messages: list[Any] = [subgraph, *subgraph.node, *subgraph.input, *subgraph.output, *subgraph.initializer]
        for message in messages:
            message.ClearField("metadata_props")


def _walk_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """Yield the graph and the bodies of its If and Loop nodes."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _walk_graphs(attribute.g)
