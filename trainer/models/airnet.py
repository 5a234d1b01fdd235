"""A shallow, wide network that learns small images in few epochs (Jordan, 2024, "94% on CIFAR-10 in 3.29 Seconds on a
Single GPU").

Unlike the paper: the whitening layer has no bias, batch norm keeps its scale, and the last pooling is a global mean,
so that images may grow during training.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trainer.models.layers import ACTIVATIONS, GlobalPool, require_side
from trainer.schema import Image, Schema
from trainer.values import Activation, Count, Widths

PATCH = 2
MOST_PATCHES = 200_000


class Whitening(nn.Module):
    """A frozen convolution whose outputs are uncorrelated on the training images. Each comes with its negative."""

    filters: Tensor

    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.stride, self.outputs = stride, 2 * channels * PATCH**2
        self.register_buffer("filters", torch.randn(self.outputs, channels, PATCH, PATCH))  # until it is fitted

    def fit(self, images: Tensor) -> None:
        patches = F.unfold(images.cpu(), PATCH, stride=PATCH).mT.flatten(0, 1)
        patches = patches[:: len(patches) // MOST_PATCHES + 1].double()
        variances, directions = torch.linalg.eigh(patches.T @ patches / len(patches))
        filters = (directions / (variances + 5e-4).sqrt()).T
        self.filters.copy_(torch.cat([filters, -filters]).view_as(self.filters))

    def forward(self, images: Tensor) -> Tensor:
        return F.conv2d(images, self.filters, stride=self.stride)


class AirNet(nn.Module):
    """A stage of `convolutions` for each of `widths`, which halves the image after its first.

    With `mirror`, the trained model averages its answers for an image and for its mirror image.
    """

    takes = ("image",)
    gains_from_bf16 = True

    def __init__(
        self,
        schema: Schema[Image],
        widths: Widths,
        convolutions: Count = 2,
        activation: Activation = "gelu",
        mirror: bool = False,
    ) -> None:
        super().__init__()
        image, act = schema.input, ACTIVATIONS[activation]
        require_side(image, 2 ** len(widths) + 1, "AirNet")
        self.whitening = Whitening(image.channels, image.stride if image.small else 4)
        self.body, channels = nn.Sequential(act()), self.whitening.outputs
        for width in widths:
            for index in range(convolutions):
                layer = nn.Conv2d(channels, width, 3, padding=1, bias=False)
                nn.init.dirac_(layer.weight[:channels])  # so that it begins by passing its input on
                pool = [] if index else [nn.MaxPool2d(2)]
                self.body.extend([layer, *pool, nn.BatchNorm2d(width, momentum=0.3), act()])
                channels = width
        self.body.append(GlobalPool())
        self.head, self.mirror = nn.Linear(channels, schema.outputs), mirror

    def fit_first_weights(self, images: Tensor) -> None:
        self.whitening.fit(images)

    def forward(self, images: Tensor) -> Tensor:
        features = self.body(self.whitening(images))
        if self.mirror and not self.training:
            features = (features + self.body(self.whitening(images.flip(3)))) / 2
        return self.head(features)
