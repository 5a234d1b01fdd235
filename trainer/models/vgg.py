"""VGG (Simonyan and Zisserman, 2015, "Very Deep Convolutional Networks for Large-Scale Image Recognition").

Unlike the paper: batch norm by default, and narrower dense layers for small images.
"""

import math
from typing import Literal

from torch import Tensor, nn

from trainer.models.layers import at_most, conv, dense_layers
from trainer.schema import Image, Schema
from trainer.values import Auto, Count, Fraction

WIDTHS = (64, 128, 256, 512, 512)
CONVOLUTIONS = {11: (1, 1, 2, 2, 2), 13: (2, 2, 2, 2, 2), 16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}


class VGG(nn.Module):
    takes = ("image",)
    gains_from_bf16 = True

    def __init__(
        self,
        schema: Schema[Image],
        depth: Literal[11, 13, 16, 19] = 11,
        hidden: Auto | Count = "auto",
        dropout: Fraction = 0.5,
        batch_norm: bool = True,
    ) -> None:
        super().__init__()
        channels, height, width = schema.input.shape
        hidden = (512 if schema.input.small else 4096) if hidden == "auto" else hidden
        self.body = nn.Sequential()
        for outputs, count in zip(WIDTHS, CONVOLUTIONS[depth], strict=True):
            for _ in range(count):
                self.body.extend([conv(channels, outputs, 3, norm=batch_norm), nn.ReLU(inplace=True)])
                channels = outputs
            # Pooling before the last ReLU gives the same result for less; rounding up lets 28 pixels halve five times.
            self.body.insert(len(self.body) - 1, nn.MaxPool2d(2, ceil_mode=True))
        pool, positions = at_most(7, math.ceil(height / 32), math.ceil(width / 32))
        self.body.extend([pool, dense_layers(channels * positions, hidden, dropout)])
        self.head = nn.Linear(hidden, schema.outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))
