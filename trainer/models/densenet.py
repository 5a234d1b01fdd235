"""DenseNet-BC (Huang, Liu, van der Maaten and Weinberger, 2017, "Densely Connected Convolutional Networks").

Unlike the paper: the stem follows the image's size instead of the depth, and a transition pools before its
convolution, which gives the same result for a quarter of the work.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from trainer.models.layers import GlobalPool, stem
from trainer.schema import Image, Schema
from trainer.values import Auto, Count

LAYERS = {40: (6, 6, 6), 100: (16, 16, 16), 121: (6, 12, 24, 16), 169: (6, 12, 32, 32), 201: (6, 12, 48, 32)}


def activate(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]


class DenseLayer(nn.Module):
    """Adds `growth` channels to all those before it."""

    def __init__(self, inputs: int, growth: int) -> None:
        super().__init__()
        self.new = nn.Sequential(
            *(*activate(inputs), nn.Conv2d(inputs, 4 * growth, 1, bias=False)),
            *(*activate(4 * growth), nn.Conv2d(4 * growth, growth, 3, padding=1, bias=False)),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps, self.new(maps)], 1)


class DenseNet(nn.Module):
    takes = ("image",)
    gains_from_bf16 = True

    def __init__(
        self,
        schema: Schema[Image],
        depth: Literal["auto", 40, 100, 121, 169, 201] = "auto",
        growth: Auto | Count = "auto",
    ) -> None:
        super().__init__()
        depth = (40 if schema.input.small else 121) if depth == "auto" else depth
        growth = (12 if depth <= 100 else 32) if growth == "auto" else growth
        channels = 2 * growth
        self.body = nn.Sequential(stem(schema.input, channels))
        for block, layers in enumerate(LAYERS[depth]):
            if block:
                halve = nn.Conv2d(channels, channels // 2, 1, bias=False)
                self.body.extend([*activate(channels), nn.AvgPool2d(2, ceil_mode=True), halve])
                channels //= 2
            for _ in range(layers):
                self.body.append(DenseLayer(channels, growth))
                channels += growth
        self.body.extend([*activate(channels), GlobalPool()])
        self.head = nn.Linear(channels, schema.outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))
