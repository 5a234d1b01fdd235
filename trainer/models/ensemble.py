"""Several MLPs for a table, trained at once as one module.

The members are a dimension of each tensor, as in TabM (Gorishniy, Kotelnikov and Babenko, 2025). The clipped robust
scaling, the periodic features and the learned scales are from RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024).
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from trainer.models.encoders import PiecewiseLinearEncoding
from trainer.models.layers import ACTIVATIONS, SequenceDropout, pool_members, register_constants
from trainer.models.pretrained import ImageEncoder, Pretrained, TextEncoder
from trainer.schema import Image, Schema, Table
from trainer.schema.batch import CachedFeatures
from trainer.schema.table import QUANTILES
from trainer.values import Activation, Count, Fraction, Requirements, Whole

RANK_BINS = 16
MOST_RAMPS, MOST_WAVES = 1024, 512  # over all columns, so that a wide table stays affordable
SCALE_GAIN = 10  # the features' scales learn this many times faster than other parameters
PROJECTED = 8  # numbers, at least, that a text or a photo is reduced to
INSTEAD = "model=mlp"


class StackedLinear(nn.Module):
    """A linear layer for each member, on (N, members, in_features). Muon takes those that are `stacked`."""

    def __init__(self, members: int, in_features: int, out_features: int, stacked: bool = True) -> None:
        super().__init__()
        self.in_features, self.stacked, bound = in_features, stacked, 1 / math.sqrt(in_features)
        self.weight = nn.Parameter(torch.empty(members, out_features, in_features).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members * out_features).uniform_(-bound, bound))  # flat, to get no decay

    def forward(self, inputs: Tensor) -> Tensor:
        bias = self.bias.view(self.weight.shape[0], 1, -1)
        return torch.baddbmm(bias, inputs.transpose(0, 1), self.weight.transpose(1, 2)).transpose(0, 1)


class TableFeatures(nn.Module):
    """(N, features) to (members, N, out_features): each number clipped, ranked, binned and as waves; the categories."""

    medians: Tensor
    spreads: Tensor
    lows: Tensor
    widths: Tensor

    def __init__(self, field: Table, members: int, bins: int, waves: int) -> None:
        super().__init__()
        self.numbers, self.members = len(field.numbers), members
        quantiles = torch.tensor(field.quantiles).view(self.numbers, QUANTILES + 1)
        low, first, median, third, high = quantiles[:, :: QUANTILES // 4].T
        spreads = (third - first).where(third - first > 1e-3, (high - low) / 2).clamp(min=1e-3)
        edges = quantiles[:, :: QUANTILES // RANK_BINS]
        fitted = {"medians": median, "spreads": spreads, "lows": edges[:, :-1], "widths": edges.diff().clamp(min=1e-3)}
        register_constants(self, fitted)
        self.ramps = PiecewiseLinearEncoding(field, min(bins, MOST_RAMPS // max(1, self.numbers)))
        self.waves = min(waves, MOST_WAVES // max(1, self.numbers))
        self.frequencies = nn.Parameter(torch.randn(members * self.numbers * self.waves) / 2)
        self.phases = nn.Parameter(torch.rand(members * self.numbers * self.waves) * 2 * math.pi)
        self.out_features = self.ramps.out_features + self.numbers * (1 + self.waves)

    def forward(self, rows: Tensor) -> Tensor:
        numbers, rest = rows[:, : self.numbers], self.ramps(rows)[:, self.numbers :]
        if not self.numbers:
            return rest.expand(self.members, -1, -1)
        scaled = (numbers - self.medians) / self.spreads
        clipped = scaled / (1 + (scaled / 3) ** 2).sqrt()
        ranks = ((numbers[..., None] - self.lows) / self.widths).clamp(0, 1).mean(2) * 3 - 1.5
        shared = torch.cat([clipped, ranks, rest], 1).expand(self.members, -1, -1)
        if not self.waves:
            return shared
        phases, frequencies = (one.view(self.members, 1, -1) for one in (self.phases, self.frequencies))
        return torch.cat([shared, (phases + clipped.repeat(1, self.waves) * (2 * math.pi * frequencies)).cos() / 2], 2)


class Projection(nn.Module):
    """A frozen encoder, whose features each member reduces to a few numbers, as (members, N, out_features)."""

    def __init__(self, encoder: Pretrained, members: int, out_features: int, dropout: float) -> None:
        super().__init__()
        self.encoder, self.members, self.out_features = encoder.requires_grad_(False), members, out_features
        self.dropout, self.linear = (
            nn.Dropout(dropout),
            StackedLinear(members, encoder.out_features, out_features, False),
        )

    def forward(self, inputs: Tensor | CachedFeatures) -> Tensor:
        features = self.dropout(self.encoder(inputs)) / math.sqrt(self.encoder.out_features)
        return self.linear(features[:, None].expand(-1, self.members, -1)).transpose(0, 1)


class Ensemble(nn.Module):
    """`members` MLPs of `depth` layers. Each number enters through `bins` ramps and `waves` periodic features too.

    A table's free text is read by `text_encoder`, and its photos by `image_encoder`; null leaves them out.
    """

    takes = ("table",)
    gains_from_bf16 = True
    has_member_axis = True

    def __init__(
        self,
        schema: Schema[Any],
        members: Count = 8,
        depth: Whole = 3,
        width: Count = 128,
        activation: Activation = "silu",
        dropout: Fraction = 0.1,
        bins: Whole = 16,
        waves: Whole = 4,
        text_encoder: str | None = None,
        image_encoder: str | None = None,
    ) -> None:
        super().__init__()
        self.parts = nn.ModuleList()
        for name, field in schema.inputs.items():
            if isinstance(field, Table):
                self.parts.append(TableFeatures(field, members, bins, waves))
                continue
            is_image = isinstance(field, Image)
            encoder = (
                ImageEncoder(name, field, str(image_encoder), True, INSTEAD)
                if is_image
                else TextEncoder(name, field, INSTEAD)
            )
            self.parts.append(Projection(encoder, members, max(PROJECTED, min(schema.outputs, width)), dropout))
        features = sum(part.out_features for part in self.parts)  # type: ignore[misc]
        self.scales, self.body = nn.Parameter(torch.zeros(members * features)), nn.Sequential()
        for _ in range(depth):  # the members share dropout's draws, which are costly
            self.body.extend(
                [StackedLinear(members, features, width), ACTIVATIONS[activation](), SequenceDropout(dropout)]
            )
            features = width
        self.head, self.members = StackedLinear(members, features, schema.outputs), members
        nn.init.zeros_(self.head.weight)

    @staticmethod
    def requirements(
        members: int = 8, text_encoder: str | None = None, image_encoder: str | None = None, **_: Any
    ) -> Requirements:
        return Requirements(members, text_encoder, image_encoder)

    def forward(self, *inputs: Tensor) -> Tensor:
        features = [part(one) for part, one in zip(self.parts, inputs, strict=False)]
        scales = 1 + SCALE_GAIN * self.scales.view(self.members, 1, -1)
        scaled = (torch.cat(features, 2) if len(features) > 1 else features[0]) * scales
        return pool_members(
            self.head(self.body(scaled.transpose(0, 1))).float(), inputs[len(self.parts) :], self.head.training
        )
