"""LeNet-5 (LeCun, Bottou, Bengio and Haffner, 1998, "Gradient-Based Learning Applied to Document Recognition").

Unlike the paper: ReLU, He initialisation, max pooling, a fully connected second convolution and a linear output.
"""

from torch import Tensor, nn

from trainer.models.layers import Flatten, activated, at_most, he_initialise, require_side
from trainer.schema import Image, Schema
from trainer.values import Activation, Fraction


class LeNet(nn.Module):
    takes = ("image",)

    def __init__(
        self, schema: Schema[Image], activation: Activation = "relu", batch_norm: bool = False, dropout: Fraction = 0.0
    ) -> None:
        super().__init__()
        channels, height, width = schema.input.shape
        require_side(schema.input, 12, "LeNet")
        padding = 2 if min(height, width) < 32 else 0  # the paper pads 28 pixels to 32
        pool, positions = at_most(5, *(((side + 2 * padding - 4) // 2 - 4) // 2 for side in (height, width)))

        def after(norm: nn.Module, rate: float = 0.0) -> list[nn.Module]:
            return activated(activation, norm if batch_norm else None, rate)

        # Pooling comes first, which leaves the activation a quarter of the work.
        self.body = nn.Sequential(
            *(nn.Conv2d(channels, 6, 5, padding=padding), nn.MaxPool2d(2), *after(nn.BatchNorm2d(6))),
            *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), *after(nn.BatchNorm2d(16))),
            *(pool, Flatten()),
            *(nn.Linear(16 * positions, 120), *after(nn.BatchNorm1d(120), dropout)),
            *(nn.Linear(120, 84), *after(nn.BatchNorm1d(84), dropout)),
        )
        he_initialise(self.body, activation)
        self.head = nn.Linear(84, schema.outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))
