"""Varies training inputs, each by its own random draw, a batch at a time on the device."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.errors import UsageError
from trainer.schema import Image
from trainer.values import Augmenting

WHOLE = 1 << 20  # a share of 1, in draws, which are whole numbers


class Augmentation:
    """This base varies nothing."""

    def __init__(self, *_: Any) -> None:
        pass

    def draw(self, rows: Tensor, epoch: int, fixed: torch.Generator, fresh: torch.Generator) -> Tensor:
        """Return a row of random numbers for each example, which say how it is varied in this epoch."""
        return torch.empty(len(rows), 0)

    def stages(self) -> list["Augmentation"]:
        """Return the augmentations that training goes through, of which this is the last."""
        return [self]

    def __call__(self, stored: Tensor, draws: Tensor, preprocess: Callable[[Tensor], Tensor]) -> Tensor:
        return preprocess(stored)

    def resized(self, inputs: Tensor) -> Tensor:
        """Return preprocessed inputs at the size of this stage."""
        return inputs

    def mix(self, inputs: Tensor, draws: Tensor) -> tuple[Tensor, Tensor | None]:
        """Mix each input with the one before it, and return the share that is its own; or None, if none is mixed."""
        return inputs, None


class ImageAugmentation(Augmentation):
    """Shifts, flips, zooms and jitters the pixels, and cuts out of, shrinks and mixes the preprocessed images."""

    def __init__(self, field: Image, settings: Augmenting, stored: torch.Size, device: torch.device) -> None:
        """`stored` is one image's (H, W, C), which for a pretrained model may differ from the field's shape."""
        self.settings, (self.height, self.width, channels) = settings, stored
        self.size = field.height, field.width
        if max(settings.crop, settings.cutout) >= (side := min(self.height, self.width)):
            raise UsageError(f"data.augment.crop and data.augment.cutout must be below the image's {side} pixels.")
        self.rows, columns = _shifted(self.height, settings.crop).to(device), _shifted(self.width, settings.crop)
        columns = torch.cat([columns, columns.flip(1)])[..., None] * channels + torch.arange(channels)
        self.columns = columns.flatten(1).to(device)

    def draw(self, rows: Tensor, epoch: int, fixed: torch.Generator, fresh: torch.Generator) -> Tensor:
        """Return (N, 4): each image's row shift, column shift and flip, and its cutout's centre; then `_shares`.

        An image is flipped in every other epoch, which covers both views sooner than a coin toss does
        (Jordan, 2024, "94% on CIFAR-10 in 3.29 Seconds on a Single GPU").
        """
        count, shifts = len(rows), len(self.rows)
        limits = shifts, shifts, self.height, self.width
        draws = torch.stack([torch.randint(limit, (count,), generator=fresh) for limit in limits], 1)
        if self.settings.flip:
            draws[:, 1] += shifts * ((torch.randint(2, (count,), generator=fixed) + epoch) % 2)
        settings = self.settings
        if settings.zoom or settings.jitter or settings.mixup or settings.cutmix:
            draws = torch.cat([draws, (self._shares(count, fresh) * WHOLE).long()], 1)
        return draws[rows]

    def _shares(self, count: int, fresh: torch.Generator) -> Tensor:
        """Return (N, 11) numbers from 0 to 1: four for the zoom, three for the jitter, and four for mixing."""
        shares, settings = torch.rand(count, 11, generator=fresh), self.settings
        pasted = (
            shares[:, 7] < 0.5 if settings.mixup and settings.cutmix else torch.full([count], bool(settings.cutmix))
        )
        alphas = np.where(pasted, settings.cutmix, settings.mixup or 1.0)
        own = np.random.RandomState(int(torch.randint(1 << 31, (), generator=fresh))).beta(alphas, alphas)
        shares[:, 7], shares[:, 8] = pasted, torch.from_numpy(np.maximum(own, 1 - own))
        return shares

    def stages(self) -> list[Augmentation]:
        """With `grow`, begin on smaller images, which take less time."""
        first, stages = self.settings.grow, []
        for share in (first, (first + 1) / 2) if first else ():
            stages.append(smaller := copy.copy(self))
            smaller.size = round(self.size[0] * share), round(self.size[1] * share)
        return [*stages, self]

    def __call__(self, stored: Tensor, draws: Tensor, preprocess: Callable[[Tensor], Tensor]) -> Tensor:
        """(N, H, W, C) bytes to (N, C, H, W) floats."""
        if self.settings.crop or self.settings.flip:
            stored = self._moved(stored.flatten(2), draws).view_as(stored)
        if self.settings.zoom or self.settings.jitter:
            pixels, shares = stored.permute(0, 3, 1, 2).float(), draws[:, 4:] / WHOLE
            pixels = _zoomed(pixels, shares[:, :4], self.settings.zoom) if self.settings.zoom else pixels
            pixels = _jittered(pixels, shares[:, 4:7], self.settings.jitter) if self.settings.jitter else pixels
            stored = pixels.permute(0, 2, 3, 1).contiguous()
        images = preprocess(stored)
        if self.settings.cutout:
            rows = self._covered(draws[:, 2], self.height, images.shape[2])
            columns = self._covered(draws[:, 3], self.width, images.shape[3])
            images.masked_fill_(rows[:, None, :, None] & columns[:, None, None, :], 0)
        return self.resized(images)

    def resized(self, inputs: Tensor) -> Tensor:
        return inputs if inputs.shape[2:] == self.size else F.interpolate(inputs, self.size, mode="bilinear")

    def mix(self, inputs: Tensor, draws: Tensor) -> tuple[Tensor, Tensor | None]:
        """Mixup (Zhang et al., 2018) or CutMix (Yun et al., 2019), as the batch's first draw says."""
        if not (self.settings.mixup or self.settings.cutmix):
            return inputs, None
        pasted, own, *corner = draws[0, 11:] / WHOLE
        side, inside = (1 - own).sqrt(), []
        for length, place in zip(inputs.shape[2:], corner, strict=True):
            positions = (torch.arange(length, device=inputs.device) + 0.5) / length - place * (1 - side)
            inside.append((positions >= 0) & (positions < side))
        other = torch.where(pasted > 0, (inside[0][:, None] & inside[1]).float(), 1 - own)
        return inputs.lerp(inputs.roll(1, 0), other), 1 - other.mean()

    def _moved(self, lines: Tensor, draws: Tensor) -> Tensor:
        """Shift (N, H, W * C) by whole rows and then by columns, which is three times as fast as by pixels."""
        count, height, _ = lines.shape
        firsts = torch.arange(0, count * height, height, device=lines.device)
        rows = self.rows.index_select(0, draws[:, 0]).add_(firsts[:, None])
        columns = self.columns.index_select(0, draws[:, 1])[:, None].expand_as(lines)
        return lines.flatten(0, 1).index_select(0, rows.flatten()).view_as(lines).gather(2, columns)

    def _covered(self, centres: Tensor, stored: int, length: int) -> Tensor:
        """Return (N, length), true under the cutout, whose centres and size are in `stored` pixels."""
        positions = torch.arange(length, device=centres.device) * stored // length
        distance = positions - centres[:, None] + self.settings.cutout // 2
        return (distance >= 0) & (distance < self.settings.cutout)


AUGMENTATIONS: dict[str, type[Augmentation]] = {"image": ImageAugmentation}  # by the kind of the first input


def _zoomed(pixels: Tensor, shares: Tensor, most: float) -> Tensor:
    """Enlarge a part of each (C, H, W) image, of a random area, shape and place (Szegedy et al., 2015)."""
    area, stretch = 1 - most * shares[:, 0], (4 / 3) ** (2 * shares[:, 1] - 1)
    sides = torch.stack([area * stretch, area / stretch], 1).sqrt().clamp(max=1)
    transform = torch.cat([sides.diag_embed(), ((1 - sides) * (2 * shares[:, 2:] - 1))[..., None]], 2)
    grid = F.affine_grid(transform, list(pixels.shape), align_corners=False)
    return F.grid_sample(pixels, grid, padding_mode="reflection", align_corners=False)


def _jittered(pixels: Tensor, shares: Tensor, most: float) -> Tensor:
    brightness, contrast, saturation = (1 + most * (2 * shares - 1)).T[..., None, None, None]
    pixels = pixels * brightness
    pixels = pixels.mean((1, 2, 3), keepdim=True).lerp(pixels, contrast)
    return pixels.mean(1, keepdim=True).lerp(pixels, saturation).clamp(0, 255)


def _shifted(length: int, crop: int) -> Tensor:
    """Return, for each shift, the position that every pixel is read from, reflected at the edges."""
    positions = (torch.arange(length) + torch.arange(-crop, crop + 1)[:, None]).abs()
    return (length - 1) - (length - 1 - positions).abs()
