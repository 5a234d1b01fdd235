"""ResNet (He, Zhang, Ren and Sun, 2016, "Deep Residual Learning for Image Recognition").

Unlike the paper: a bottleneck strides in its 3x3 convolution, and the stem follows the image's size instead of the
depth. `shortcut="identity"` and `init="he"` give the paper's CIFAR-10 networks (section 4.2).
"""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor, nn

from trainer.models.layers import GlobalPool, conv, stem
from trainer.schema import Image, Schema

# The first stage's width, and the blocks in each stage.
LAYOUTS = {
    20: (16, (3, 3, 3)),
    32: (16, (5, 5, 5)),
    56: (16, (9, 9, 9)),
    18: (64, (2, 2, 2, 2)),
    34: (64, (3, 4, 6, 3)),
    50: (64, (3, 4, 6, 3)),
}
RESIDUAL_SCALE = 0.25  # a block that starts near the identity learns sooner (Goyal et al., 2017)

Shortcut = Literal["projection", "identity"]


class ZeroPaddedIdentity(nn.Module):
    """The paper's option A: subsamples by `stride` and appends `extra_channels` of zeros. It has no parameters."""

    def __init__(self, stride: int, extra_channels: int) -> None:
        super().__init__()
        self.stride = stride
        self.extra_channels = extra_channels

    def forward(self, maps: Tensor) -> Tensor:
        subsampled = maps[:, :, :: self.stride, :: self.stride]
        return F.pad(subsampled, (0, 0, 0, 0, 0, self.extra_channels))


class Block(nn.Module):
    def __init__(
        self, inputs: int, width: int, stride: int, bottleneck: bool, shortcut: Shortcut, residual_scale: float
    ) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            first, middle = conv(inputs, width, 1), conv(width, width, 3, stride)
            layers = [first, nn.ReLU(inplace=True), middle, nn.ReLU(inplace=True), conv(width, self.outputs, 1)]
        else:
            layers = [conv(inputs, width, 3, stride), nn.ReLU(inplace=True), conv(width, width, 3)]
        self.residual = nn.Sequential(*layers)
        *_, last_norm = self.residual.modules()
        nn.init.constant_(last_norm.get_parameter("weight"), residual_scale)
        self.shortcut: nn.Module
        if stride == 1 and inputs == self.outputs:
            self.shortcut = nn.Identity()
        elif shortcut == "identity":
            self.shortcut = ZeroPaddedIdentity(stride, self.outputs - inputs)
        else:
            self.shortcut = conv(inputs, self.outputs, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return self.residual(maps).add_(self.shortcut(maps)).relu_()


class ResNet(nn.Module):
    takes = ("image",)
    gains_from_bf16 = True

    def __init__(
        self,
        schema: Schema[Image],
        depth: Literal["auto", 20, 32, 56, 18, 34, 50] = "auto",
        shortcut: Shortcut = "projection",
        init: Literal["small_residual", "he"] = "small_residual",
    ) -> None:
        super().__init__()
        depth = (20 if schema.input.small else 18) if depth == "auto" else depth
        width, stages = LAYOUTS[depth]
        residual_scale = 1.0 if init == "he" else RESIDUAL_SCALE
        self.body = nn.Sequential(stem(schema.input, width))
        channels = width
        for stage, blocks in enumerate(stages):
            for index in range(blocks):
                stride = 2 if stage and not index else 1
                block = Block(channels, width << stage, stride, depth == 50, shortcut, residual_scale)
                self.body.append(block)
                channels = block.outputs
        self.body.append(GlobalPool())
        self.head = nn.Linear(channels, schema.outputs)
        if init == "he":
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(self.head.bias)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))
