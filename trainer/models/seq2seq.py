"""An encoder and a decoder with attention (Luong, Pham and Manning, 2015, "Effective Approaches to Attention-based
Neural Machine Translation").

Unlike the paper: the encoder reads both ways, and what was attended to is not fed to the next step, which lets the
decoder take a whole sentence in one call while it trains.
"""

from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from trainer.models.beam_search import beam_search
from trainer.models.cells import Stack
from trainer.models.encoders import WordEmbedding
from trainer.models.layers import SequenceDropout
from trainer.schema import Schema, Sentence, Text
from trainer.values import Cell, Count, Fraction


class Encoded(NamedTuple):
    """An encoded batch: (N, S, width) states, the keys that find them, and (N, S) false for padding."""

    states: Tensor
    keys: Tensor
    real: Tensor


class Seq2Seq(nn.Module):
    """A translator. `beam` is how many translations are kept in the running while decoding; 1 is greedy."""

    takes = ("pairs",)

    def __init__(
        self,
        schema: Schema[Text],
        cell: Cell = "lstm",
        hidden: Count = 256,
        layers: Count = 1,
        bidirectional: bool = True,
        attention: bool = True,
        dropout: Fraction = 0.1,
        embedding: Count = 128,
        word_dropout: Fraction = 0.0,
        beam: Count = 1,
    ) -> None:
        super().__init__()
        target = cast(Sentence, schema.targets[0])
        self.cell, self.layers, self.beam, self.max_length = cell, layers, beam, target.text.max_length
        self.source_words = WordEmbedding(schema.input, embedding, word_dropout, dropout)
        self.encoder = Stack(cell, embedding, -(-hidden // (1 + bidirectional)), layers, bidirectional, dropout)
        self.bridge = nn.Linear(self.encoder.outputs, layers * hidden)
        self.target_words = WordEmbedding(target.text, embedding, 0.0, dropout)
        self.decoder = Stack(cell, embedding, hidden, layers, False, dropout)
        self.key = nn.Linear(self.encoder.outputs, hidden, bias=False) if attention else None
        self.attends = attention
        self.mix = nn.Sequential(
            nn.Linear(hidden + self.encoder.outputs, embedding), nn.Tanh(), SequenceDropout(dropout)
        )
        self.head = nn.Linear(embedding, target.outputs)  # narrow, since it is most of the work

    def forward(self, sources: Tensor, written: Tensor) -> Tensor:
        """Return (N, L, outputs): the scores of the next token, after each of the (N, L) true ones in `written`."""
        return self.decode(written, *self.encode(sources))[0]

    def encode(self, tokens: Tensor) -> tuple[Encoded, list[Any]]:
        real = self.source_words.mask(tokens)
        states = self.encoder(self.source_words(tokens), real)
        gist = self.encoder.ends(states, real)
        firsts = [first[None].contiguous() for first in self.bridge(gist).chunk(self.layers, 1)]
        memory = [(first.tanh(), first) if self.cell == "lstm" else first.tanh() for first in firsts]
        return Encoded(states, self.key(states), real) if self.key else Encoded(gist[:, None], gist, real), memory

    def decode(self, written: Tensor, source: Encoded, memory: list[Any]) -> tuple[Tensor, list[Any]]:
        queries, memory = self.decoder.advance(self.target_words(written), memory)
        if self.key:
            context = _attend(queries, source) @ source.states
        else:
            context = source.states.expand(-1, queries.shape[1], -1)
        return self.head(self.mix(torch.cat([queries, context], 2))), memory

    @torch.no_grad()
    def attention(self, sources: Tensor, written: Tensor) -> Tensor:
        """Return (N, written, source): where the decoder looks after each written token."""
        source, memory = self.encode(sources)
        return _attend(self.decoder.advance(self.target_words(written), memory)[0], source)

    @torch.no_grad()
    def translate(self, sources: Tensor, beam: int | None = None) -> list[list[int]]:
        source, memory = self.encode(sources)
        held, held_for = source, torch.arange(len(sources), device=sources.device)

        def step(tokens: Tensor, owners: Tensor, parents: Tensor) -> Tensor:
            nonlocal memory, held, held_for
            if not torch.equal(owners, held_for):  # they change only when a sentence ends
                held, held_for = Encoded(*(part[owners] for part in source)), owners
            memory = [
                tuple(m.index_select(1, parents) for m in one) if isinstance(one, tuple) else one[:, parents]
                for one in memory
            ]
            scores, memory = self.decode(tokens[:, None], held, memory)
            return scores[:, 0]

        limits = (3 * source.real.sum(1) + 20).clamp(max=self.max_length)
        return beam_search(step, limits, beam or self.beam)


def _attend(queries: Tensor, source: Encoded) -> Tensor:
    return (queries @ source.keys.mT / 4).masked_fill(~source.real[:, None], -1e4).softmax(2)
