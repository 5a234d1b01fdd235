"""Writes a model as ONNX, once onnxruntime has given the same answers as PyTorch."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trainer import __version__
from trainer.errors import RunError, UsageError
from trainer.inference.predictor import Predictor
from trainer.schema import Schema
from trainer.schema.capabilities import get_capabilities
from trainer.tasks.multi import MultiTask

try:
    import onnx
    import onnxscript  # noqa: F401  (torch's exporter needs it)

    from trainer.inference.onnx_graph import DynamicAxes, concatenate_models, convert_module
    from trainer.inference.quantise import Version, compare, quantised, run_graph, session
except ModuleNotFoundError:
    raise UsageError(
        "Exporting needs Python 3.14 and extra packages: pip install onnx onnxscript onnxruntime"
    ) from None

MAX_FILE_BYTES = 2**31 - 1  # protobuf's limit for one message
INNER = "inner/"  # begins the names at which the three traces meet
PROBES = ((1, 1), (5, 40), (3, 7))  # batch sizes and lengths, none of them the traced ones
TOLERANCE = 1e-3  # in probability, or in the target's standard deviations


class Exported(NamedTuple):
    """`versions` are the model before and after quantising, if it was."""

    described: dict[str, str]
    versions: dict[str, Version]


class Preprocessing(nn.Module):
    """Every input's preprocessor, side by side."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.parts = nn.ModuleList(field.preprocessor() for field in schema.inputs.values())

    def forward(self, *encoded: Tensor) -> tuple[Tensor, ...]:
        return tuple(part(one).clone() for part, one in zip(self.parts, encoded, strict=True))


class Postprocessing(nn.Module):
    """Every task's outputs, one after another."""

    def __init__(self, task: MultiTask) -> None:
        super().__init__()
        self.task = task

    def by_task(self, outputs: Tensor) -> list[dict[str, Tensor]]:
        return [task.name_outputs(values) for task, values in zip(self.task.tasks, self.task(outputs), strict=True)]

    def forward(self, outputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(values for named in self.by_task(outputs) for values in named.values())


def export(predictor: Predictor, path: Path, int8: bool = False) -> Exported:
    _require_exportable(predictor, path)
    with predictor.output_file(path) as file:
        whole, exported = _convert(predictor, int8)
        file.write(whole.SerializeToString())
    return exported


@torch.no_grad()
def _convert(predictor: Predictor, int8: bool) -> tuple[onnx.ModelProto, Exported]:
    """Trace the preprocessing, the network and the postprocessing apart, so that only the network is quantised."""
    schema, model, task, preprocess = predictor.schema, predictor.model, predictor.task, Preprocessing(predictor.schema)
    data = predictor.raw_data() if int8 else None
    raw = {name: field.free_axes for name, field in schema.inputs.items()}
    inner = {f"{INNER}{name}": axes for name, axes in raw.items()}
    outputs: DynamicAxes = {f"{INNER}outputs": ("batch", "length") if schema.per_token else ("batch",)}
    example, postprocess = _examples(schema, 2, 4), Postprocessing(task)
    scores = model(*preprocess(*example))
    answers = dict.fromkeys(task.prefixed(postprocess.by_task(scores)), outputs[f"{INNER}outputs"])
    before = convert_module(preprocess, example, raw, inner, " Does each field's `example` give rows as `encode` does?")
    network = convert_module(model, preprocess(*example), inner, outputs)
    after = convert_module(postprocess, (scores,), outputs, answers)
    metadata = {key: value for field in schema.inputs.values() for key, value in field.metadata().items()}
    metadata |= {"targets": [one.name for one in schema.targets]} | task.prefixed(
        [t.metadata() for t in schema.targets]
    )

    whole = _assemble_model([before, network, after], metadata)
    described = _described(whole) | {"checked": f"within {_difference(whole, predictor):.0e} of PyTorch"}
    versions = {}
    if data:
        small = quantised(network, predictor, data)
        sizes = whole.ByteSize(), (whole := _assemble_model([before, small, after], metadata)).ByteSize()
        run_graph(session(whole), example)
        if (tested := predictor.evaluator.model) is not model:  # which has been trained on the test split too
            small = quantised(network := convert_module(tested, preprocess(*example), inner, outputs), predictor, data)
        versions = dict(zip(("fp32", "int8"), compare((network, small), sizes, predictor, data), strict=True))
        described["checked"] += ", before quantising"
    return whole, Exported(described, versions)


def _require_exportable(predictor: Predictor, path: Path) -> None:
    if path.suffix.lower() != ".onnx":
        raise UsageError(f"The file's name must end in .onnx, which {path.name} doesn't.")
    weight_bytes = sum(tensor.nbytes for tensor in (*predictor.model.parameters(), *predictor.model.buffers()))
    if weight_bytes > MAX_FILE_BYTES:
        raise UsageError(
            f"The model has {weight_bytes / 2**30:.2f} GiB of weights, but an ONNX file holds at most 2 GiB. That "
            "also holds with --int8, which starts from the float32 graph. Choose a smaller model or encoder."
        )
    for task in predictor.task.tasks:
        task.check_model(predictor.model, exporting=True)
    if "length" in predictor.schema.input.free_axes and get_capabilities(predictor.model).fixes_export_length:
        raise UsageError("ONNX has no Jordan cell, so its length would be fixed. Train with model.cell=elman instead.")


def _examples(schema: Schema, count: int, length: int) -> tuple[Tensor, ...]:
    random = torch.Generator().manual_seed(count)
    return tuple(field.example(count, length, random) for field in schema.inputs.values())


def _assemble_model(parts: list[onnx.ModelProto], metadata: dict[str, Any]) -> onnx.ModelProto:
    model = concatenate_models(parts)
    model.producer_name = "trainer-cli"
    model.producer_version = __version__
    onnx.helper.set_model_props(model, {key: json.dumps(value, ensure_ascii=False) for key, value in metadata.items()})
    return model


def _difference(whole: onnx.ModelProto, predictor: Predictor) -> float:
    """Return the largest difference from PyTorch's answers over inputs of several sizes, or raise if it is large."""
    largest, preprocess = 0.0, Preprocessing(predictor.schema)
    try:
        runner = session(whole)
        for count, length in PROBES:
            example = _examples(predictor.schema, count, length)
            named = Postprocessing(predictor.task).by_task(predictor.model(*preprocess(*example)))
            wanted = [
                (one, ours) for one, own in zip(predictor.schema.targets, named, strict=True) for ours in own.values()
            ]
            for (target, ours), theirs in zip(wanted, run_graph(runner, example), strict=True):
                unit = getattr(target, "std", 1.0)
                torch.testing.assert_close(torch.from_numpy(theirs), ours, rtol=0, atol=TOLERANCE * unit)
                largest = max(largest, float(np.abs(theirs - ours.numpy()).max()) / unit)
    except Exception as error:  # onnxruntime's errors share no class
        raise RunError(
            "In onnxruntime the exported model doesn't answer as it does in PyTorch, so nothing was written. A model "
            f"must not branch or loop on its input's size, nor call len() on it.\n{str(error).strip()[:400]}"
        ) from None
    return largest


def _described(whole: onnx.ModelProto) -> dict[str, str]:
    def spelled(value: onnx.ValueInfoProto) -> str:
        tensor = value.type.tensor_type
        sizes = ", ".join(str(size.dim_param or size.dim_value) for size in tensor.shape.dim)
        return f"{value.name}: {onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)} ({sizes})"

    inputs, outputs = ("; ".join(map(spelled, values)) for values in (whole.graph.input, whole.graph.output))
    return {"input": inputs, "output": outputs, "metadata": ", ".join(entry.key for entry in whole.metadata_props)}
