"""Stacks of recurrent layers, for which padding changes nothing.

The cells are Elman's (1990), Jordan's (1986), the LSTM (Hochreiter and Schmidhuber, 1997) and the GRU (Cho et al.,
2014). All but Jordan's are torch's, so the LSTM has a forget gate and no peepholes.
"""

from typing import Any

import torch
from torch import Tensor, nn

from trainer.models.layers import SequenceDropout


class Jordan(nn.Module):
    """A layer that feeds back its output instead of its hidden state.

    Unlike the paper's, the output is the layer's and not the whole network's, so that it stacks and runs both ways.
    """

    fixes_length = True  # in an exported graph, which has no such cell

    def __init__(self, inputs: int, hidden: int, batch_first: bool = True) -> None:
        super().__init__()
        self.read = nn.Linear(inputs, hidden)
        self.feed_back = nn.Linear(hidden, hidden)
        self.emit = nn.Linear(hidden, hidden)

    def forward(self, inputs: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        read, outputs = self.read(inputs), []
        output = torch.zeros_like(read[:, 0]) if state is None else state[0]
        for step in read.unbind(1):
            outputs.append(output := self.emit((step + self.feed_back(output)).tanh()).tanh())
        return torch.stack(outputs, 1), output[None]


CELLS: dict[str, Any] = {"elman": nn.RNN, "jordan": Jordan, "gru": nn.GRU, "lstm": nn.LSTM}


class Stack(nn.Module):
    """Recurrent layers, stacked here since cuDNN's dropout between them has a random state that no checkpoint holds.

    The backward direction is a layer of its own over each row reversed within its length, so it starts at the row's
    last token and not in the padding.
    """

    def __init__(self, cell: str, inputs: int, hidden: int, layers: int, bidirectional: bool, dropout: float) -> None:
        super().__init__()
        self.hidden, self.outputs = hidden, hidden * (1 + bidirectional)
        widths = [inputs] + [self.outputs] * (layers - 1)
        self.forwards = nn.ModuleList(_layer(cell, width, hidden) for width in widths)
        self.backwards = nn.ModuleList(_layer(cell, width, hidden) for width in widths if bidirectional)
        self.dropout = SequenceDropout(dropout)

    def forward(self, states: Tensor, real: Tensor | None = None) -> Tensor:
        """(N, L, inputs) to (N, L, outputs). `real` is (N, L), and false for padding."""
        if not self.backwards:
            return self.advance(states)[0]
        for ahead, behind in zip(self.forwards, self.backwards, strict=True):
            backward = _reverse(behind(_reverse(states, real))[0], real)
            states = self.dropout(torch.cat([ahead(states)[0], backward], 2))
        return states

    def advance(self, states: Tensor, memory: list[Any] | None = None) -> tuple[Tensor, list[Any]]:
        """Read forwards only, going on from each layer's `memory`. Return the states and the new memory."""
        kept = []
        for layer, previous in zip(self.forwards, memory or [None] * len(self.forwards), strict=True):
            one_step = (
                not self.training and previous is not None and states.shape[1] == 1 and isinstance(layer, nn.LSTM)
            )
            states, remembered = _lstm_step(layer, states, previous) if one_step else layer(states, previous)
            states = self.dropout(states)
            kept.append(remembered)
        return states, kept

    def ends(self, states: Tensor, real: Tensor | None = None) -> Tensor:
        """Return (N, outputs): each direction's state once it has read everything."""
        rows = torch.arange(states.shape[0], device=states.device)
        last = states[:, -1] if real is None else states[rows, real.sum(1) - 1]
        return torch.cat([last[:, : self.hidden], states[:, 0, self.hidden :]], 1)


def _layer(cell: str, inputs: int, hidden: int) -> nn.Module:
    layer = CELLS[cell](inputs, hidden, batch_first=True)
    if cell == "lstm":
        nn.init.ones_(layer.bias_hh_l0[hidden : 2 * hidden])  # begin by remembering (Gers et al., 2000)
    return layer


def _lstm_step(layer: Any, inputs: Tensor, memory: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Take one step as a cell. The whole layer would rearrange its weights each time, which takes longer than that."""
    hidden, cell = torch.lstm_cell(inputs[:, 0], [one[0] for one in memory], *layer.all_weights[0])
    return hidden[:, None], (hidden[None], cell[None])


def _reverse(states: Tensor, real: Tensor | None) -> Tensor:
    if real is None:
        return states.flip(1)
    positions = torch.arange(states.shape[1], device=states.device)
    sources = (real.sum(1, keepdim=True) - 1 - positions).where(real, positions)
    return states.gather(1, sources[..., None].expand_as(states))
