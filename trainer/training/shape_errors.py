"""Describes an error in a model's `forward` with the user's source line and the tensor shapes there."""

import linecache
import re
import sysconfig
import traceback
from pathlib import Path

from torch import Tensor

from trainer.models.tracing import Trace

LIBRARY_DIRECTORIES = (
    Path(__file__).parents[1],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
)
MAX_LISTED_LAYERS = 6


def describe_failure(error: Exception, trace: Trace, batch_size: int) -> str:
    """Return a message for `error`, raised during the `trace` of a forward pass on `batch_size` examples."""
    name = type(trace.calls[0].module).__name__ if trace.calls else "The model"
    lines = [f"{name} fails on a batch of {batch_size}: {str(error).strip() or type(error).__name__}"]
    frames = [
        (frame, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if not any(Path(frame.f_code.co_filename).is_relative_to(directory) for directory in LIBRARY_DIRECTORIES)
        and not frame.f_globals.get("__name__", "").startswith("torch.")
    ]
    for frame, line_number in frames[-1:]:
        code = linecache.getline(frame.f_code.co_filename, line_number).strip()
        lines += ["", f"{frame.f_code.co_filename}, line {line_number}:", f"    {code}"]
        local_values = {identifier: frame.f_locals.get(identifier) for identifier in re.findall(r"\w+", code)}
        lines += [
            f"{identifier} is {tuple(value.shape)}"
            for identifier, value in local_values.items()
            if isinstance(value, Tensor)
        ]
    if len(trace.calls) > 1 and not any((call := trace.calls[-1]).module.children()):
        shapes = ", ".join(str(tuple(tensor.shape)) for tensor in call.inputs)
        lines.append(f"{call.name} is {call.module}, and was given {shapes}")
    return "\n".join(lines) + describe_layers(trace)


def describe_layers(trace: Trace) -> str:
    """Return a paragraph with the output shapes of the last layers that ran, or nothing if none did."""
    layers = trace.layers[-MAX_LISTED_LAYERS:]
    lines = [f"    {layer.name} ({layer.kind}): {tuple(layer.output.shape)}" for layer in layers]
    return "\n".join(["\n\nThe last layers gave:", *lines]) if lines else ""
