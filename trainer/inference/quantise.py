"""Makes an exported network's weights 8-bit, and measures what that gains and costs."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from trainer.data.batches import EvalBatches
from trainer.data.dataset import Dataset
from trainer.errors import RunError, reason
from trainer.inference.onnx_graph import suppress_library_logs
from trainer.inference.predictor import Predictor
from trainer.schema import Scores

CALIBRATION_EXAMPLES = 512


class Version(NamedTuple):
    """Bytes, examples in a second, and scores on the test split."""

    size: int
    speed: float
    scores: Scores


def session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or its idle threads hold the cores
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def run_graph(runner: onnxruntime.InferenceSession, inputs: Sequence[Tensor]) -> list[np.ndarray]:
    return runner.run(None, _named(runner.get_inputs(), inputs))


def _named(names: Sequence[Any], inputs: Sequence[Tensor]) -> dict[str, np.ndarray]:
    return {one.name: tensor.contiguous().numpy() for one, tensor in zip(names, inputs, strict=True)}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, network: onnx.ModelProto, batches: EvalBatches) -> None:
        names = network.graph.input
        self.feeds = (_named(names, batch.inputs[: len(names)]) for batch in batches)  # without an ensemble's folds

    def get_next(self) -> Any:
        return next(self.feeds, None)


def quantised(network: onnx.ModelProto, predictor: Predictor, data: Dataset) -> onnx.ModelProto:
    """Quantise a network. Ranges are measured on training examples if it is convolutional, and else as it runs.

    Weights use 7 bits of the 8, since x86 processors without VNNI overflow on the full range.
    """
    stacked = any(len(weights.dims) == 3 and weights.dims[0] > 2 for weights in network.graph.initializer)
    # onnxruntime has no scale for each channel of an ensemble's stacked matrices. An LSTM has one or two directions.
    options = {"per_channel": not stacked, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
    try:
        with suppress_library_logs(), tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
            onnx.save(network, source)
            if any(node.op_type == "Conv" for node in network.graph.node):
                examples = EvalBatches(data.train, predictor.feed, data.train.sample(CALIBRATION_EXAMPLES))
                kinds = ["Conv", "Gemm", "MatMul", "Add", "Relu", "MaxPool"]
                options |= {"activation_type": quantization.QuantType.QUInt8, "op_types_to_quantize": kinds}
                options["nodes_to_exclude"] = _find_softmax_additions(network.graph)
                quantization.quantize_static(source, target, Calibration(network, examples), **options)
            else:
                quantization.quantize_dynamic(source, target, ["MatMul", "LSTM", "Gather"], **options)
            return onnx.load(target)
    except Exception as error:  # onnxruntime's errors share no class
        raise RunError(f"This model can't be quantised, so nothing was written. {reason(error)[:400]}") from None


def _find_softmax_additions(graph: onnx.GraphProto) -> list[str]:
    """Return the names of the Add nodes that feed a Softmax, where attention adds its padding mask.

    The mask is float32's minimum. No 8-bit scale covers that: it overflows, and every attention score rounds to 0.
    """
    softmax_inputs = {node.input[0] for node in graph.node if node.op_type == "Softmax"}
    return [node.name for node in graph.node if node.op_type == "Add" and node.output[0] in softmax_inputs]


class Timed(nn.Module):
    """A network in onnxruntime, which adds up the time that it takes."""

    def __init__(self, network: onnx.ModelProto) -> None:
        super().__init__()
        self.session, self.seconds = session(network), 0.0

    def forward(self, *inputs: Tensor) -> Tensor:
        inputs, started = tuple(one.contiguous() for one in inputs), time.perf_counter()
        (outputs,) = run_graph(self.session, inputs)
        self.seconds += time.perf_counter() - started
        return torch.from_numpy(outputs)


def compare(networks: Sequence[Any], sizes: Sequence[int], predictor: Predictor, data: Dataset) -> Iterator[Version]:
    for network, size in zip(map(Timed, networks), sizes, strict=True):
        evaluator = predictor.evaluator.with_model(network)
        evaluator.scores(data.test, data.test.sample(predictor.feed.batch_size))  # the first call is slow
        network.seconds = 0.0
        scores = evaluator.scores(data.test)
        yield Version(size, len(data.test) / network.seconds, scores)
