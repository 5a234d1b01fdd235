"""The textbook's convolutional network, with each of its choices as a setting."""

from typing import Literal

from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.models.layers import Flatten, activated, he_initialise
from trainer.schema import Image, Schema
from trainer.values import Activation, Count, Fraction, Widths


class CNN(nn.Module):
    """A stage of padded convolutions and a pooling for each of `channels`, then a dense layer for each of `hidden`.

    `convolutions` is one number for all stages, or one for each. `pool` is a kind of 2x2 pooling, or the side of a max
    pooling. Batch norm comes before each activation, and dropout after those of the dense layers; or, if there are
    none, before the head.
    """

    takes = ("image",)
    gains_from_bf16 = True

    def __init__(
        self,
        schema: Schema[Image],
        channels: Count | Widths,
        convolutions: Count | Widths = 1,
        kernel: Count = 3,
        pool: Literal["max", "avg", "none"] | Count = "max",
        hidden: Count | list[Count] = 128,
        activation: Activation = "relu",
        batch_norm: bool = False,
        dropout: Fraction = 0.0,
    ) -> None:
        super().__init__()
        channels = channels if isinstance(channels, list) else [channels]
        hidden = hidden if isinstance(hidden, list) else [hidden]
        counts = convolutions if isinstance(convolutions, list) else [convolutions] * len(channels)
        if len(counts) != len(channels):
            raise UsageError(f"model.convolutions needs one number, or one for each of the {len(channels)} channels.")
        window = pool if isinstance(pool, int) else 1 if pool == "none" else 2
        inputs, height, width = schema.input.shape
        self.body = nn.Sequential()
        for stage, (outputs, count) in enumerate(zip(channels, counts, strict=True), 1):
            lost = 0 if kernel % 2 else count  # padding can't centre an even kernel
            if min(height, width) - lost < window:
                raise UsageError(
                    f"The images are down to {height}x{width} pixels at stage {stage}, which is too small for it. "
                    "List fewer model.channels, or set model.pool=none."
                )
            for _ in range(count):
                self.body.append(nn.Conv2d(inputs, outputs, kernel, padding=(kernel - 1) // 2))
                self.body.extend(activated(activation, nn.BatchNorm2d(outputs) if batch_norm else None))
                inputs = outputs
            if window > 1:
                self.body.append(nn.AvgPool2d(window) if pool == "avg" else nn.MaxPool2d(window))
            height, width = (height - lost) // window, (width - lost) // window
        self.body.append(Flatten())
        inputs *= height * width
        for units in hidden:
            self.body.append(nn.Linear(inputs, units))
            self.body.extend(activated(activation, nn.BatchNorm1d(units) if batch_norm else None, dropout))
            inputs = units
        if dropout and not hidden:
            self.body.append(nn.Dropout(dropout))
        he_initialise(self.body, activation)
        self.head = nn.Linear(inputs, schema.outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))
