"""A new linear head on a pretrained encoder, which is frozen or fine-tuned.

On a frozen one it may be several `members`, each of which holds out its own fold. Then every example is trained on.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from trainer.models.encoders import PiecewiseLinearEncoding
from trainer.models.layers import pool_members, register_constants
from trainer.models.pretrained import ImageEncoder, TextEncoder
from trainer.schema import Image, Schema, Subwords, Table
from trainer.schema.batch import CachedFeatures
from trainer.schema.subwords import BUCKETS, gram_buckets
from trainer.values import Count, Fraction, Location, Requirements

# These set how fast the head learns from standardised features, and from TF-IDF weights whose squares add up to 1.
EMBEDDING_SCALE, GRAM_SCALE = 0.05, 1.0
MOST_GRAM_WEIGHTS = 8_000_000


class Timm(nn.Module):
    """Any image model of timm. `pretrained` is whether to download the weights, or a file that holds them."""

    takes = ("image",)
    has_member_axis = True

    def __init__(self, schema: Schema[Any], name: str, pretrained: bool | Location = True, members: Count = 1) -> None:
        super().__init__()
        self.pretrained, self.members = pretrained, members
        self.body = ImageEncoder(next(iter(schema.inputs)), schema.input, name, pretrained, "model=resnet")
        tables = [field for field in schema.inputs.values() if isinstance(field, Table)]
        self.columns = PiecewiseLinearEncoding(tables[0], "auto") if tables else None
        column_features = self.columns.out_features if self.columns else 0
        # So that a few columns learn as fast as the hundreds of image features beside them.
        self.column_gain = max(1.0, math.sqrt(self.body.out_features / max(1, column_features)))
        self.head = nn.Linear(self.body.out_features + column_features, members * schema.outputs)
        nn.init.zeros_(self.head.weight)  # so that its first gradients don't disturb the body

    @staticmethod
    def input_fields(name: str, **_: Any) -> dict[str, Image]:
        return {"images": Image.for_timm(name)}

    @staticmethod
    def requirements(members: int = 1, **_: Any) -> Requirements:
        return Requirements(members, takes_columns=True)

    def forward(self, images: Tensor | CachedFeatures, *extra: Tensor) -> Tensor:
        """Take (N, C, H, W) images or their cached features; and then (N, features) of a table, if it has any."""
        features = self.body(images)
        if self.columns:
            features = torch.cat([features, self.column_gain * self.columns(extra[0])], 1)
        return pool_members(self.head(features).unflatten(1, (self.members, -1)), extra, self.head.training)


class HuggingFace(nn.Module):
    """Any text encoder of transformers. With `ngrams`, the head also weighs each token and pair of tokens by TF-IDF."""

    takes = ("text",)
    pretrained = True
    has_member_axis = True

    def __init__(
        self,
        schema: Schema[Subwords],
        name: str = "auto",
        ngrams: bool = True,
        dropout: Fraction = 0.0,
        members: Count = 1,
    ) -> None:
        super().__init__()
        self.body = TextEncoder(next(iter(schema.inputs)), schema.input, "model=lstm")
        self.body.keeps_input = ngrams
        self.head = TextHead(
            self.body.out_features, schema.input if ngrams else None, members * schema.outputs, dropout
        )
        self.members = members

    @staticmethod
    def requirements(name: str = "auto", members: int = 1, **_: Any) -> Requirements:
        return Requirements(members, text_encoder=name)

    def forward(self, tokens: Tensor | CachedFeatures, *extra: Tensor) -> Tensor:
        """Take (N, L) tokens; or their cached features, with the tokens last."""
        outputs = self.head(self.body(tokens), extra[-1] if extra and isinstance(tokens, CachedFeatures) else tokens)
        return pool_members(outputs.unflatten(1, (self.members, -1)), extra, self.head.training)


class TextHead(nn.Module):
    """One linear layer on an encoder's features and on a text's n-grams."""

    places: Tensor
    weights: Tensor

    def __init__(self, in_features: int, field: Subwords | None, outputs: int, dropout: float) -> None:
        super().__init__()
        self.in_features, self.dense, self.dropout = in_features, nn.Linear(in_features, outputs), nn.Dropout(dropout)
        self.grams = None
        if field:
            kept = torch.tensor(field.weights).argsort(stable=True)[: MOST_GRAM_WEIGHTS // outputs]  # the commonest
            self.grams, places = nn.Embedding(len(kept) + 1, outputs, padding_idx=0), torch.zeros(BUCKETS + 1).int()
            places[torch.tensor(field.grams).long()[kept]] = torch.arange(1, len(kept) + 1).int()
            weights = nn.functional.pad(torch.tensor(field.weights)[kept], (1, 0))
            register_constants(self, {"places": places, "weights": weights})
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor, tokens: Tensor) -> Tensor:
        outputs = self.dense(self.dropout(features) * EMBEDDING_SCALE)
        if self.grams is None:
            return outputs
        grams = self.places[gram_buckets(tokens)].long()
        weights = self.dropout(nn.functional.normalize(self.weights[grams], dim=1)) * GRAM_SCALE
        return outputs + (weights[:, None] @ self.grams(grams))[:, 0]
