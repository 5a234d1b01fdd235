"""A recurrent network for any sequence: an image's rows, a series' steps or a text's tokens."""

from typing import Any

from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.models.cells import Stack
from trainer.models.encoders import SEQUENCE_ENCODERS, Steps
from trainer.schema import Schema
from trainer.values import Cell, Count, Fraction


class Recurrent(nn.Module):
    """Answers at each token for tags and for running text. Otherwise it answers once.

    That answer comes from the last state; for a text, from each feature's largest value, since the telling word may be
    anywhere (Conneau et al., 2017).
    """

    takes = ("image", "series", "text", "tagged", "corpus")

    def __init__(
        self,
        schema: Schema,
        cell: Cell = "lstm",
        hidden: Count = 128,
        layers: Count = 1,
        bidirectional: bool = False,
        dropout: Fraction = 0.0,
        embedding: Count = 128,
        word_dropout: Fraction = 0.0,
    ) -> None:
        super().__init__()
        if bidirectional and schema.targets[0].causal:
            raise UsageError("A bidirectional network would see the token that it is to predict. Read one way only.")
        self.per_token, field = schema.per_token, schema.input
        self.encoder = SEQUENCE_ENCODERS.get(field.kind, Steps)(field, embedding, word_dropout, dropout)
        self.stack = Stack(cell, self.encoder.out_features, hidden, layers, bidirectional, dropout)
        self.head = nn.Linear(self.stack.outputs, schema.outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        real = self.encoder.mask(inputs)
        states = self.stack(self.encoder(inputs), real)  # (N, L, features)
        if real is None:
            return self.head(self.stack.ends(states))
        return self.head(states if self.per_token else states.masked_fill(~real[..., None], -1e4).max(1).values)

    def advance(self, tokens: Tensor, memory: Any = None) -> tuple[Tensor, Any]:
        """Read (N, L) tokens on from `memory`. Return the (N, outputs) scores of the next one, and the new memory."""
        states, memory = self.stack.advance(self.encoder(tokens), memory)
        return self.head(states[:, -1]), memory
