"""Images as a model's input."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.errors import UsageError, did_you_mean
from trainer.schema.field import Input, Preprocessor

DINOV2_SIDE = 182  # pixels. Its own 518 take ten times as long, and it learned mostly from 224 and 98
CHUNK_SIZE = 256  # images that are measured at once


@dataclass(frozen=True)
class Image(Input):
    """Images of one size, encoded as (N, H, W, C) and given to a model as standardised (N, C, H, W) floats.

    Attributes:
        mean: Of each channel, with black as 0 and white as 1; and so is `std`.
        zoom: The fraction of a photo's side that `resize_mode="crop"` keeps.
        resize_mode: "squash" resizes each axis independently, "pad" keeps the aspect ratio and adds borders of the
            `mean` colour, and "crop" keeps the centre.
        intensity_range: The values of black and white in files of more than 8 bits, or in float32 arrays. None is
            the full range of the file's type.
        dtype: Of the encoded images.
    """

    kind = "image"

    channels: int
    height: int
    width: int
    mean: list[float]
    std: list[float]
    zoom: float = 1.0
    filter: str = "bilinear"
    resize_mode: Literal["crop", "squash", "pad"] = "crop"
    intensity_range: list[float] | None = None
    dtype: Literal["uint8", "float32"] = "uint8"

    @classmethod
    def fit(cls, pixels: Any) -> Self:
        """Measure each channel of (N, H, W, C) or (N, H, W) images: bytes, or other numbers in any unit."""
        pixels = _validate_images(pixels) if isinstance(pixels, np.ndarray) else pixels
        _, height, width, channels = pixels.shape
        options: dict[str, Any] = {"resize_mode": "squash"}
        if isinstance(pixels, np.ndarray) and pixels.dtype != np.uint8:
            low = float(pixels.min())
            span = float(pixels.max()) - low or 1.0
            mean, std = _measure_floats(pixels, low, span)
            options |= {"intensity_range": [low, low + span], "dtype": "float32"}
        else:
            mean, std = _measure_bytes(pixels)
        return cls(channels, height, width, mean.tolist(), std.where(std > 1e-6, 1.0).tolist(), **options)

    @classmethod
    def for_timm(cls, name: str) -> Self:
        """Return the preprocessing of a timm model, without its centre crop, which would discard part of a photo."""
        recipe = timm_recipe(name)
        resampling = recipe.interpolation if recipe.interpolation in ("bilinear", "bicubic") else "bicubic"
        channels, height, width = recipe.input_size
        if "dinov2" in name:
            height = width = DINOV2_SIDE
        resize_mode: Literal["squash", "pad"] = "pad" if recipe.crop_mode == "border" else "squash"
        return cls(channels, height, width, list(recipe.mean), list(recipe.std), 1.0, resampling, resize_mode)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width

    @property
    def small(self) -> bool:
        """Whether the images are too small for the early downsampling of networks made for ImageNet."""
        return min(self.height, self.width) <= 96

    @property
    def stride(self) -> int:
        """The first layer's stride on a small image, which brings it near the 32 pixels that suit such networks."""
        return 1 if min(self.height, self.width) <= 48 else 2

    def describe(self) -> str:
        return f"{self.height}x{self.width} {'grey' if self.channels == 1 else 'colour'} images"

    def metadata(self) -> dict[str, Any]:
        metadata: dict[str, Any] = {"zoom": self.zoom, "filter": self.filter, "resize_mode": self.resize_mode}
        if self.resize_mode == "pad":
            metadata["fill"] = [round(255 * mean) for mean in self.mean]
        if self.intensity_range and self.dtype == "uint8":
            metadata["intensity_range"] = self.intensity_range
        return metadata

    def encode(self, values: Any) -> Any:
        """Return the pixels as a tensor of `dtype`, unless they are to stay on disk."""
        if not isinstance(values, np.ndarray):
            return values
        values = _validate_images(values)
        if self.dtype == "uint8" and values.dtype != np.uint8:
            if values.size and (values.min() < 0 or values.max() > 1):
                raise UsageError(
                    f"This model takes images as uint8, or as floats from 0 to 1, but these are {values.dtype} from "
                    f"{values.min():g} to {values.max():g}. Rescale them in the source's `read`."
                )
            values = (values * 255.0).round()
        return torch.from_numpy(np.ascontiguousarray(values, self.dtype))

    def preprocessor(self) -> Preprocessor:
        return ImagePreprocessor(self) if self.dtype == "uint8" else FloatImagePreprocessor(self)

    def example(self, count: int, length: int, random: torch.Generator) -> Tensor:
        shape = count, self.height, self.width, self.channels
        if self.dtype == "uint8":
            return torch.randint(256, shape, generator=random, dtype=torch.uint8)
        low, high = self.intensity_range or (0.0, 1.0)
        return low + (high - low) * torch.rand(shape, generator=random)

    def preview(self, inputs: Tensor) -> Tensor:
        mean, std = (inputs.new_tensor(values)[:, None, None] for values in (self.mean, self.std))
        return (inputs * std + mean).clamp(0, 1)


class ImagePreprocessor(Preprocessor):
    """Standardises bytes. Images of another size or colour than the field's, as for a pretrained model, are adapted."""

    scaling: Tensor

    def __init__(self, field: Image) -> None:
        super().__init__()
        self.field, mean, std = field, torch.tensor(field.mean), torch.tensor(field.std)
        self.register_buffer("scaling", torch.stack([1 / (255 * std), -mean / std]).repeat(1, field.width))

    def per_batch(self, stored: Tensor) -> Tensor:
        """(N, H, W, C) bytes to (N, C, H, W) floats that lie channels-last."""
        field, (_, height, width, channels) = self.field, stored.shape
        if channels != field.channels:
            stored = stored.float().mean(3, keepdim=True).expand(-1, -1, -1, field.channels).contiguous()
        # A row at a time, since arithmetic over an innermost dimension of 3 is slow.
        scale, offset = self.scaling if width == field.width else self.scaling[:, : field.channels].repeat(1, width)
        lines = torch.addcmul(offset, stored.flatten(2).float(), scale)
        images = lines.view_as(stored).permute(0, 3, 1, 2)
        if (height, width) == (field.height, field.width):
            return images
        return F.interpolate(images, (field.height, field.width), mode=field.filter, antialias=True)


class FloatImagePreprocessor(ImagePreprocessor):
    """Maps `intensity_range` to the scale of bytes, which augmentation expects, without rounding or clipping."""

    def once(self, encoded: Tensor) -> Tensor:
        low, high = self.field.intensity_range or (0.0, 1.0)
        return (encoded - low) * (255 / (high - low))


def _validate_images(images: np.ndarray) -> np.ndarray:
    """Return the images as (N, H, W, C)."""
    if images.dtype.kind not in "buif" or images.ndim not in (3, 4):
        raise UsageError(
            "Images must be numbers of shape (count, height, width) or (count, height, width, channels), "
            f"but these are {images.dtype} of shape {images.shape}."
        )
    if images.ndim == 4 and images.shape[1] in (1, 3) and min(images.shape[2:]) > 4:
        raise UsageError(f"Images of shape {images.shape} have channels first. Use `images.transpose(0, 2, 3, 1)`.")
    if images.dtype.kind == "f" and images.size and not np.isfinite([images.min(), images.max()]).all():
        raise UsageError("The images contain NaN or infinity. Replace those values, or list the rows in `problems`.")
    return images if images.ndim == 4 else images[..., None]


def _measure_bytes(pixels: Any) -> tuple[Tensor, Tensor]:
    """Return each channel's mean and standard deviation from a histogram, which is exact and needs no float copy."""
    channels = pixels.shape[3]
    counts = torch.zeros(channels, 256, dtype=torch.float64)
    for start in range(0, len(pixels), CHUNK_SIZE):
        chunk = torch.from_numpy(np.ascontiguousarray(pixels[start : start + CHUNK_SIZE]))
        counts += torch.stack([chunk[..., channel].flatten().bincount(minlength=256) for channel in range(channels)])
    fractions = counts / counts.sum(1, keepdim=True)
    levels = torch.arange(256, dtype=torch.float64) / 255
    mean = (fractions * levels).sum(1)
    return mean, (fractions * (levels - mean[:, None]) ** 2).sum(1).sqrt()


def _measure_floats(pixels: np.ndarray, low: float, span: float) -> tuple[Tensor, Tensor]:
    """Return each channel's mean and standard deviation of `(pixels - low) / span`."""
    moments = np.zeros((2, pixels.shape[3]))
    for start in range(0, len(pixels), CHUNK_SIZE):
        chunk = (pixels[start : start + CHUNK_SIZE].astype(np.float64) - low) / span
        moments += [chunk.sum((0, 1, 2)), np.square(chunk).sum((0, 1, 2))]
    mean, mean_square = torch.from_numpy(moments / pixels[..., 0].size)
    return mean, (mean_square - mean**2).clamp(min=0).sqrt()


def timm_recipe(name: str) -> Any:
    """Return what timm knows of a model's weights."""
    import timm

    try:
        if timm.is_model(name) and (found := timm.get_pretrained_cfg(name)):
            return found
    except RuntimeError:  # a known model with an unknown tag
        pass
    known = timm.list_pretrained() if "." in name else timm.list_models()
    raise UsageError(f"timm has no model '{name}'.{did_you_mean(name, known)}")
