"""A model's first layers, which depend on the kind of input.

Tokens come as (N, L) indices, or as (N, L, K) when each word is hashed to several.
"""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from trainer.models.layers import Flatten, SequenceDropout, register_constants
from trainer.schema import Image, Input, Schema, Table, Text
from trainer.schema.table import QUANTILES
from trainer.schema.text import OTHER, PAD
from trainer.values import Auto


class Vector(Flatten):
    """Any input as (N, out_features)."""

    def __init__(self, field: Input, bins: Auto | int = 0) -> None:
        super().__init__()
        self.out_features = math.prod(field.shape)


class BagOfWords(Vector):
    """Which words a text holds, as a vector of a fixed length however long the text is."""

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs.flatten(1)
        present = torch.zeros(flat.shape[0], self.out_features, device=flat.device)
        return 4 * nn.functional.normalize(present.scatter(1, flat, (flat != PAD).float()), dim=1)


class PiecewiseLinearEncoding(Vector):
    """Adds to each number a ramp from -1 to 1 across each of its quantile bins, so that sharp turns are easy to learn.

    Gorishniy, Rubachev and Babenko, 2022, "On Embeddings for Numerical Features in Tabular Deep Learning".
    """

    sources: Tensor
    centres: Tensor
    slopes: Tensor

    def __init__(self, field: Table, bins: Auto | int = 0) -> None:
        super().__init__(field)
        if bins == "auto":  # as many as the rows can support: a small table would only be memorised through them
            bins = min(field.rows // 300, 1024 // max(1, len(field.numbers)))
        ramps, bins = [], min(bins, QUANTILES)
        for source, quantiles in enumerate(field.quantiles if bins else []):
            edges = sorted({quantiles[round(i * (len(quantiles) - 1) / bins)] for i in range(bins + 1)})
            if len(edges) > 2:
                ramps += [(source, (low + high) / 2, 2 / (high - low)) for low, high in pairwise(edges)]
        sources, centres, slopes = torch.tensor(ramps).view(-1, 3).T
        register_constants(self, {"sources": sources.long(), "centres": centres, "slopes": slopes})
        self.out_features += len(ramps)

    def forward(self, inputs: Tensor) -> Tensor:
        if not len(self.sources):
            return inputs
        ramps = ((inputs.index_select(1, self.sources) - self.centres) * self.slopes).clamp(-1, 1)
        return torch.cat([inputs, ramps * 0.5], 1)


class Encoder(nn.Module):
    """All of a schema's inputs, side by side, as (N, out_features)."""

    def __init__(self, schema: Schema, bins: Auto | int = 0) -> None:
        super().__init__()
        parts = [ENCODERS.get(field.kind, Vector)(field, bins) for field in schema.inputs.values()]
        self.parts, self.out_features = nn.ModuleList(parts), sum(part.out_features for part in parts)

    def forward(self, *inputs: Tensor) -> Tensor:
        vectors = [part(one) for part, one in zip(self.parts, inputs, strict=True)]
        return torch.cat(vectors, 1) if len(vectors) > 1 else vectors[0]


class Steps(nn.Module):
    """An input that is already (N, L, out_features), with no padding."""

    def __init__(self, field: Any, *_: float) -> None:
        super().__init__()
        self.out_features = field.shape[-1]

    def mask(self, inputs: Tensor) -> Tensor | None:
        """Return (N, L), false for padding, or None if there is no padding."""
        return None

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs


class ImageRows(Steps):
    """An image as the sequence of its rows."""

    def __init__(self, field: Image, *_: float) -> None:
        super().__init__(field)
        self.out_features = field.width * field.channels

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.permute(0, 2, 3, 1).flatten(2)


class WordEmbedding(Steps):
    """In training it takes some words for unknown ones, and so learns to read those from their context."""

    def __init__(self, field: Text, width: int, word_dropout: float, dropout: float) -> None:
        super().__init__(field)
        self.out_features, self.word_dropout, self.dropout = width, word_dropout, SequenceDropout(dropout)
        self.table = nn.Embedding(field.size, width, padding_idx=PAD)
        self.table.weight.data *= 0.3

    def mask(self, inputs: Tensor) -> Tensor:
        return (inputs if inputs.ndim == 2 else inputs[..., 0]) != PAD

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training and self.word_dropout:
            kept = torch.rand(inputs.shape, device=inputs.device) >= self.word_dropout
            inputs = inputs.where(kept | (inputs == PAD), OTHER)
        vectors = self.table(inputs)
        if inputs.ndim == 3:
            vectors = vectors.sum(2) / (inputs != PAD).sum(2, keepdim=True).float().clamp(min=1).sqrt()
        return self.dropout(vectors)


# By the kind of input. Any other is taken as it is: as a `Vector`, or as `Steps`.
ENCODERS: dict[str, Any] = {"table": PiecewiseLinearEncoding, "text": BagOfWords}
SEQUENCE_ENCODERS: dict[str, Any] = {"image": ImageRows, "text": WordEmbedding}
