"""Fits and applies the range of values that maps images of more than 8 bits to bytes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

OUTLIER_IMAGE_FRACTION = 0.02  # at each end, so that a blank or saturated frame doesn't set the range

IntensityRange = tuple[float, float]  # the values that become 0 and 255


class Extrema(NamedTuple):
    """One image's extreme values. `low` and `high` hold for a 2x2 block, and so ignore dead and hot pixels."""

    minimum: float
    low: float
    high: float
    maximum: float


def measure_extrema(values: np.ndarray) -> Extrema:
    """`values` is (H, W) or (H, W, C), and finite."""
    minimum = float(values.min())
    maximum = float(values.max())
    if min(values.shape[:2]) < 2:
        return Extrema(minimum, minimum, maximum, maximum)
    row_maxima = np.maximum(values[1:], values[:-1])
    row_minima = np.minimum(values[1:], values[:-1])
    low = float(np.maximum(row_maxima[:, 1:], row_maxima[:, :-1]).min())
    high = float(np.minimum(row_minima[:, 1:], row_minima[:, :-1]).max())
    return Extrema(minimum, min(low, high), max(low, high), maximum)


def replace_non_finite(values: np.ndarray) -> np.ndarray:
    """Replace NaN and infinities by the smallest finite value."""
    if values.dtype.kind != "f":
        return values
    is_finite = np.isfinite(values)
    return np.where(is_finite, values, values[is_finite].min() if is_finite.any() else 0)


def fit_intensity_range(extrema: np.ndarray) -> IntensityRange:
    """Return the range of the (N, 4) `Extrema`. Outliers extend it by at most its own width at each end."""
    minimum = extrema[:, 0].min()
    maximum = extrema[:, 3].max()
    low = np.quantile(extrema[:, 1], OUTLIER_IMAGE_FRACTION, method="nearest")
    high = np.quantile(extrema[:, 2], 1 - OUTLIER_IMAGE_FRACTION, method="nearest")
    if high > low:
        minimum = max(minimum, low - (high - low))
        maximum = min(maximum, high + (high - low))
    return float(minimum), float(maximum if maximum > minimum else minimum + 1)


def quantize_values(values: np.ndarray, intensity_range: IntensityRange) -> np.ndarray:
    """Map `intensity_range` linearly to bytes. Values outside it are clipped, and NaN is 0."""
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        return _build_lookup_table(intensity_range).take(values)
    low, high = intensity_range
    offsets = values - (low if values.dtype.kind == "f" else float(low))
    return np.nan_to_num((offsets / (high - low) * 255).round().clip(0, 255)).astype(np.uint8)


@lru_cache(maxsize=4)
def _build_lookup_table(intensity_range: IntensityRange) -> np.ndarray:
    return quantize_values(np.arange(65536), intensity_range)
