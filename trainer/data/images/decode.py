"""Decodes one image file to upright pixels of a given size."""

import importlib
import io
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from PIL import Image, ImageOps

from trainer.data.images.intensity import IntensityRange, quantize_values
from trainer.errors import UsageError

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"}
HEIF = {".heic", ".heif"}
SUFFIXES |= HEIF
MAX_PIXELS = 250_000_000
BROKEN = "empty, cut short or not an image"
# Pillow keeps the high byte of 16-bit colour. The raw mode of the opposite byte order selects the low byte.
LOW_BYTE_RAW_MODES = {
    "RGB;16B": "RGB;16L",
    "RGB;16L": "RGB;16B",
    "RGB;16N": "RGB;16B" if sys.byteorder == "little" else "RGB;16L",
}

ImageInput = Path | bytes | Image.Image


class Frame(NamedTuple):
    """The decoding parameters. `trainer.schema.Image` describes them; `fill` is the colour of padding."""

    channels: int
    height: int
    width: int
    zoom: float = 1.0
    filter: str = "bilinear"
    resize_mode: Literal["crop", "squash", "pad"] = "crop"
    intensity_range: IntensityRange | None = None
    fill: tuple[int, ...] = (0,)

    @classmethod
    def of(cls, field: Any) -> Self:
        """Return the parameters of an `Image` field."""
        frame = cls(field.channels, field.height, field.width, field.zoom, field.filter, field.resize_mode)
        if field.intensity_range:
            frame = frame._replace(intensity_range=tuple(field.intensity_range))
        if field.resize_mode == "pad":
            frame = frame._replace(fill=tuple(round(255 * mean) for mean in field.mean))
        return frame

    @property
    def byte_count(self) -> int:
        return self.channels * self.height * self.width


class LoadedImage(NamedTuple):
    """An upright image. `values` has its samples as (H, W) or (H, W, 3) if they have more than 8 bits."""

    image: Image.Image
    values: np.ndarray | None


@contextmanager
def any_size() -> Iterator[None]:
    """Disable Pillow's pixel limit, which is below the resolution of phone cameras."""
    limit = Image.MAX_IMAGE_PIXELS
    Image.MAX_IMAGE_PIXELS = None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def read_header(path: Path) -> tuple[int, int, bool] | None:
    """Return the height, the width and whether the image is greyscale; or None if the header is unreadable."""
    try:
        with _translate_decoder_errors(), _open_image(path) as image:
            return image.height, image.width, image.mode[0] in "1LIF" and image.mode != "LAB"
    except OSError:
        return None


def decode(source: ImageInput, frame: Frame) -> np.ndarray:
    """Return (H, W, C) bytes. Raises `OSError` for a file that can't be decoded."""
    return render_image(load_image(source, frame), frame)


def decode_or_explain(source: ImageInput | None, frame: Frame) -> tuple[np.ndarray, str]:
    """Return the pixels and "", or else a black image and the error message."""
    try:
        return decode(source or b"", frame), ""
    except UsageError as error:
        problem = str(error)
    except OSError as error:
        problem = error.strerror or BROKEN
    return np.zeros((frame.height, frame.width, frame.channels), np.uint8), problem


def load_image(source: ImageInput, frame: Frame) -> LoadedImage:
    """Decode `source` at a resolution that suffices for `frame`. Raises `OSError` if that fails."""
    with _translate_decoder_errors():
        if isinstance(source, Image.Image):
            return _normalize_mode(ImageOps.exif_transpose(source))
        with _open_image(source) as image:
            side = 2 * math.ceil(max(frame.height, frame.width) / frame.zoom)
            image.draft(None, (side, side))  # a large JPEG decodes much faster at a fraction of its size
            low_byte_tiles = _get_low_byte_tiles(image)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
        loaded = _normalize_mode(image)
        if not low_byte_tiles:
            return loaded
        with _open_image(source) as low_bytes:
            low_bytes.tile = low_byte_tiles
            values = np.asarray(image).astype(np.uint16) << 8 | np.asarray(ImageOps.exif_transpose(low_bytes))
        return loaded._replace(values=values)


def render_image(loaded: LoadedImage, frame: Frame) -> np.ndarray:
    """Return (H, W, C) bytes."""
    image, values = loaded
    if values is not None and frame.intensity_range:
        image = Image.fromarray(quantize_values(values, frame.intensity_range))
    elif values is not None and values.ndim == 2:  # Pillow's `convert` would clip these
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        image = Image.fromarray(quantize_values(values, (0, white)))
    if frame.channels == 1 and image.mode != "L":
        image = image.convert("L")
    pixels = np.atleast_3d(np.asarray(_resize_image(image, frame)))
    if pixels.shape[2] != frame.channels:
        pixels = pixels.repeat(frame.channels, 2)
    return _pad_pixels(pixels, frame) if frame.resize_mode == "pad" else pixels


@contextmanager
def _translate_decoder_errors() -> Iterator[None]:
    """Raise `OSError` for any decoder's failure: Pillow's plugins share no exception class."""
    _register_heif_opener()  # outside the `try`, since a missing package is not a damaged file
    try:
        yield
    except (OSError, UsageError, MemoryError):
        raise
    except Exception as error:
        raise OSError(BROKEN) from error


@cache
def _register_heif_opener() -> None:
    importlib.import_module("pi_heif" if sys.version_info < (3, 15) else "pillow_heif").register_heif_opener()


def _open_image(source: Path | bytes) -> Any:
    image = Image.open(source if isinstance(source, Path) else io.BytesIO(source))
    if image.width * image.height > MAX_PIXELS:
        image.close()
        name = source if isinstance(source, Path) else "The image"
        raise UsageError(f"{name} has {image.width}x{image.height} pixels. The limit is {MAX_PIXELS:,}.")
    return image


def _get_low_byte_tiles(image: Any) -> list[Any]:
    """Return the tile descriptors that decode the low bytes of a 16-bit RGB file, or [] for any other file."""
    tiles = []
    for tile in image.tile if image.format in ("PNG", "TIFF") else []:
        raw_mode = tile.args if isinstance(tile.args, str) else tile.args[0]
        if raw_mode not in LOW_BYTE_RAW_MODES:
            return []
        swapped = LOW_BYTE_RAW_MODES[raw_mode]
        tiles.append(tile._replace(args=swapped if isinstance(tile.args, str) else (swapped, *tile.args[1:])))
    return tiles


def _normalize_mode(image: Image.Image) -> LoadedImage:
    """Convert an 8-bit image to L or RGB, with transparent pixels composited on white."""
    if image.mode[0] in "IF":
        return LoadedImage(image, np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return LoadedImage(image if image.mode in ("L", "RGB") else image.convert("RGB"), None)


def _resize_image(image: Image.Image, frame: Frame) -> Image.Image:
    resampling = Image.Resampling[frame.filter.upper()]
    ratios = image.width / frame.width, image.height / frame.height
    if frame.resize_mode == "squash":
        return image.resize((frame.width, frame.height), resampling)
    if frame.resize_mode == "pad":
        width, height = (max(1, round(side / max(ratios))) for side in image.size)
        return image.resize((width, height), resampling)
    scale = min(ratios) * frame.zoom
    left = max(0, (image.width - scale * frame.width) / 2)
    top = max(0, (image.height - scale * frame.height) / 2)
    return image.resize((frame.width, frame.height), resampling, (left, top, image.width - left, image.height - top))


def _pad_pixels(pixels: np.ndarray, frame: Frame) -> np.ndarray:
    height, width, channels = pixels.shape
    padded = np.full((frame.height, frame.width, channels), np.resize(frame.fill, channels), np.uint8)
    top = (frame.height - height) // 2
    left = (frame.width - width) // 2
    padded[top : top + height, left : left + width] = pixels
    return padded
