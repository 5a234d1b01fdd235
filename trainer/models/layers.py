"""Layers that several models share."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.schema import Image

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": lambda: nn.ReLU(inplace=True),
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}


class Flatten(nn.Module):
    """Flattens each example. Images are read channels-last, as they lie in memory, which saves a copy."""

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs.permute(0, 2, 3, 1) if inputs.ndim == 4 else inputs).flatten(1)


class GlobalPool(nn.Module):
    """The mean of each channel. Unlike adaptive pooling, its gradient is deterministic on CUDA."""

    def forward(self, maps: Tensor) -> Tensor:
        # Read channels-last, so that the gradient lies as the maps do. Kernels that mix layouts are many times slower.
        return maps.permute(0, 2, 3, 1).mean((1, 2))


class Shrink(nn.Module):
    """Adaptive average pooling as two matrix products, which unlike torch's own are deterministic and fit ONNX."""

    down: Tensor
    across: Tensor

    def __init__(self, height: int, width: int, new_height: int, new_width: int) -> None:
        super().__init__()
        down = F.adaptive_avg_pool1d(torch.eye(height), new_height).T
        register_constants(self, {"down": down, "across": F.adaptive_avg_pool1d(torch.eye(width), new_width)})

    def forward(self, maps: Tensor) -> Tensor:
        return self.down @ maps @ self.across


class Stretch(nn.Identity):
    """Does nothing, unless images are still growing: then it repeats positions, up to what dense layers take."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.size = height, width

    def forward(self, maps: Tensor) -> Tensor:
        return maps if torch.jit.is_tracing() or maps.shape[2:] == self.size else F.interpolate(maps, self.size)


class SequenceDropout(nn.Dropout):
    """Drops the same features at every step of (N, L, features), which draws far fewer random numbers.

    Gal and Ghahramani, 2016, "A Theoretically Grounded Application of Dropout in Recurrent Neural Networks".
    """

    def forward(self, states: Tensor) -> Tensor:
        return states * super().forward(torch.ones_like(states[:, :1])) if self.training and self.p else states


def register_constants(module: nn.Module, constants: dict[str, Tensor]) -> None:
    """Give a module tensors that follow its device, and that no checkpoint holds."""
    for name, constant in constants.items():
        module.register_buffer(name, constant.clone(), persistent=False)


def activated(activation: str, norm: nn.Module | None = None, dropout: float = 0.0) -> list[nn.Module]:
    """Return the layers that follow a convolution or a dense layer: any norm, the activation, and any dropout."""
    return [*([norm] if norm else []), ACTIVATIONS[activation](), *([nn.Dropout(dropout)] if dropout else [])]


def he_initialise(layers: nn.Sequential, activation: str) -> None:
    """Draw the weights as He et al. (2015) do. From torch's default, small rates would stay at chance for long."""
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu" if "lu" in activation else "linear")


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, norm: bool = True) -> nn.Sequential:
    """Return a padded convolution, then batch norm."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=not norm)
    if norm:
        return nn.Sequential(layer, nn.BatchNorm2d(outputs))
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")  # with torch's default, a deep stack's signal dies
    return nn.Sequential(layer)


def stem(image: Image, outputs: int) -> nn.Sequential:
    """Return the first layers of ResNet and DenseNet, which shrink a large image to a quarter of its side."""
    if image.small:
        return nn.Sequential(*conv(image.channels, outputs, 3, image.stride), nn.ReLU(inplace=True))
    return nn.Sequential(*conv(image.channels, outputs, 7, stride=2), nn.MaxPool2d(3, 2, 1), nn.ReLU(inplace=True))


def at_most(side: int, height: int, width: int) -> tuple[nn.Module, int]:
    """Return a layer that pools maps down to `side` where they are larger, and how many positions then remain."""
    pooled = min(side, height), min(side, width)
    return Stretch(*pooled) if pooled == (height, width) else Shrink(height, width, *pooled), pooled[0] * pooled[1]


def dense_layers(inputs: int, hidden: int, dropout: float) -> nn.Sequential:
    """Return the two fully connected layers of AlexNet and VGG."""
    first, second = (
        (nn.Linear(width, hidden), nn.ReLU(inplace=True), nn.Dropout(dropout)) for width in (inputs, hidden)
    )
    return nn.Sequential(Flatten(), *first, *second)


def pool_members(outputs: Tensor, extra: Sequence[Tensor], training: bool) -> Tensor:
    """Return an ensemble's (N, members, outputs) as they are in training, and else their mean.

    If an (N, members) mask is among a model's `extra` inputs, only those members learn from a row, or answer for it.
    """
    allowed = next((one[..., None] for one in extra if one.dtype == torch.bool), None)
    if allowed is None:
        return outputs if training else outputs.mean(1)
    return outputs.where(allowed, outputs.detach()) if training else (outputs * allowed).sum(1) / allowed.sum(1)


def require_side(image: Image, side: int, model: str) -> None:
    if min(image.height, image.width) < side:
        raise UsageError(f"{model} needs images of at least {side}x{side} pixels. Try model=resnet or model=mlp.")


class Constant(nn.Module):
    """The trivial predictor. An `output` of two dimensions is given at each token of the last input."""

    def __init__(self, output: Tensor) -> None:
        super().__init__()
        self.output = nn.Parameter(output, requires_grad=False)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.output.expand(*inputs[-1].shape[: self.output.ndim], -1)
