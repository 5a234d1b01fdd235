"""The multilayer perceptron (Rumelhart, Hinton and Williams, 1986), with optional dropout and batch norm."""

from typing import Any

from torch import Tensor, nn

from trainer.models.encoders import Encoder
from trainer.models.layers import ACTIVATIONS
from trainer.schema import Schema
from trainer.values import Activation, Auto, Count, Fraction, Requirements, Whole


class MLP(nn.Module):
    """`depth` hidden layers of `width` units; or, if `width` is a list, one layer for each of its entries.

    On a table, each number also enters through `bins` ramps.
    """

    takes = ("image", "table", "series", "text", "vector")

    def __init__(
        self,
        schema: Schema,
        depth: Whole = 2,
        width: Count | list[Count] = 256,
        activation: Activation = "relu",
        dropout: Fraction = 0.0,
        batch_norm: bool = False,
        bins: Auto | Whole = "auto",
    ) -> None:
        super().__init__()
        self.encoder, self.body = Encoder(schema, bins), nn.Sequential()
        features = self.encoder.out_features
        for units in width if isinstance(width, list) else [width] * depth:
            self.body.append(nn.Linear(features, units, bias=not batch_norm))
            if batch_norm:
                self.body.append(nn.BatchNorm1d(units))
            self.body.extend([ACTIVATIONS[activation](), nn.Dropout(dropout)])
            features = units
        self.head = nn.Linear(features, schema.outputs)

    @staticmethod
    def requirements(**_: Any) -> Requirements:
        return Requirements(takes_columns=True)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head(self.body(self.encoder(*inputs)))
