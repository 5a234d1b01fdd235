"""Exports torch's recurrent layers as ONNX's own operators, which take any sequence length.

torch.export unrolls an `nn.RNN` over the example's length, and an LSTM or a GRU in all but a process's first export.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

# By `nn.RNNBase.mode`: the ONNX operator, and the index in torch's weights of each of its gates.
OPERATORS = {
    "LSTM": ("LSTM", [0, 3, 1, 2]),
    "GRU": ("GRU", [1, 0, 2]),
    "RNN_TANH": ("RNN", [0]),
    "RNN_RELU": ("RNN", [0]),
}


@contextmanager
def use_onnx_rnns(model: nn.Module) -> Iterator[None]:
    """Replace the `forward` of the model's recurrent layers by one that only torch.export can run."""
    standard_forwards = nn.LSTM.forward, nn.GRU.forward, nn.RNN.forward
    with ExitStack() as restore:
        for layer in model.modules():
            if isinstance(layer, nn.RNNBase) and type(layer).forward in standard_forwards and not layer.proj_size:
                layer.forward = OnnxRnn(layer).forward
                restore.callback(delattr, layer, "forward")
        yield


class OnnxRnn:
    """Holds a layer's weights in ONNX's layout. They are converted before tracing, so that they become initializers."""

    def __init__(self, layer: nn.RNNBase) -> None:
        self.layer = layer
        self.operator, self.gate_order = OPERATORS[layer.mode]
        self.direction_count = 2 if layer.bidirectional else 1
        self.weights = [self._convert_weights(index) for index in range(layer.num_layers)]
        self.attributes: dict[str, Any] = {"hidden_size": layer.hidden_size}
        if layer.bidirectional:
            self.attributes["direction"] = "bidirectional"
        if layer.mode == "GRU":
            self.attributes["linear_before_reset"] = 1
        if layer.mode == "RNN_RELU":
            self.attributes["activations"] = ["Relu"] * self.direction_count

    def _convert_weights(self, layer_index: int) -> list[Tensor | None]:
        """Return the operator's inputs W, R and B."""

        def stack_directions(name: str) -> Tensor:
            suffixes = ("", "_reverse")[: self.direction_count]
            stacked = torch.stack([getattr(self.layer, f"{name}_l{layer_index}{suffix}") for suffix in suffixes])
            gates = stacked.detach().split(self.layer.hidden_size, 1)
            return torch.cat([gates[index] for index in self.gate_order], 1)

        bias = torch.cat([stack_directions("bias_ih"), stack_directions("bias_hh")], 1) if self.layer.bias else None
        return [stack_directions("weight_ih"), stack_directions("weight_hh"), bias]

    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Any]:
        """Take and return what the layer's own `forward` does for a batch."""
        if not isinstance(input, Tensor) or input.ndim != 3:
            raise TypeError("A recurrent layer is exported only for a padded batch of three dimensions.")
        states = input.transpose(0, 1) if self.layer.batch_first else input
        length, batch_size, _ = states.shape
        state_shape = self.direction_count, batch_size, self.layer.hidden_size
        state_count = 2 if self.operator == "LSTM" else 1
        initial_states = [hx] if isinstance(hx, Tensor) else list(hx or [])
        final_states = []
        for index, weights in enumerate(self.weights):
            directions = slice(index * self.direction_count, (index + 1) * self.direction_count)
            outputs, *layer_states = torch.onnx.ops.symbolic_multi_out(
                self.operator,
                [states, *weights, None, *(state[directions] for state in initial_states)],
                self.attributes,
                dtypes=[states.dtype] * (1 + state_count),
                shapes=[(length, *state_shape), *[state_shape] * state_count],
            )
            states = outputs.transpose(1, 2).flatten(2)
            final_states.append(layer_states)
        memory = tuple(torch.cat(parts) for parts in zip(*final_states, strict=True))
        return states.transpose(0, 1) if self.layer.batch_first else states, memory if state_count == 2 else memory[0]
