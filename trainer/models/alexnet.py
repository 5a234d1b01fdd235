"""AlexNet (Krizhevsky, Sutskever and Hinton, 2012, "ImageNet Classification with Deep Convolutional Neural Networks").

Unlike the paper: one tower, with the widths in common use (64, 192, 384, 256, 256), and batch norm in place of local
response norm. Small images get a 3x3 first layer, and narrower dense layers.
"""

from torch import Tensor, nn

from trainer.models.layers import at_most, conv, dense_layers, require_side
from trainer.schema import Image, Schema
from trainer.values import Auto, Count, Fraction


class AlexNet(nn.Module):
    takes = ("image",)
    gains_from_bf16 = True

    def __init__(
        self, schema: Schema[Image], hidden: Auto | Count = "auto", dropout: Fraction = 0.5, batch_norm: bool = True
    ) -> None:
        super().__init__()
        image = schema.input
        require_side(image, 15, "AlexNet")
        kernel, stride = (3, image.stride) if image.small else (11, 4)
        hidden = (512 if image.small else 4096) if hidden == "auto" else hidden

        def remaining(side: int) -> int:
            side = (side - 1) // stride + 1
            for _ in range(3):
                side = (side - 3) // 2 + 1
            return side

        pool, positions = at_most(6, remaining(image.height), remaining(image.width))
        self.body = nn.Sequential(
            *(conv(image.channels, 64, kernel, stride, batch_norm), nn.MaxPool2d(3, 2), nn.ReLU(inplace=True)),
            *(conv(64, 192, 5, norm=batch_norm), nn.MaxPool2d(3, 2), nn.ReLU(inplace=True)),
            *(conv(192, 384, 3, norm=batch_norm), nn.ReLU(inplace=True)),
            *(conv(384, 256, 3, norm=batch_norm), nn.ReLU(inplace=True)),
            *(conv(256, 256, 3, norm=batch_norm), nn.MaxPool2d(3, 2), nn.ReLU(inplace=True)),
            *(pool, dense_layers(256 * positions, hidden, dropout)),
        )
        self.head = nn.Linear(hidden, schema.outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))
