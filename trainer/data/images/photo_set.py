"""A run's photo files, decoded: their pixels, their copies, and the `Image` field that is fitted on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from trainer.data.images.cache import PixelCache, hash_bytes, load_cache, requantize_cache
from trainer.data.images.decode import Frame
from trainer.data.images.intensity import fit_intensity_range
from trainer.data.images.near_copies import group_near_copies
from trainer.data.images.on_disk import OnDisk
from trainer.errors import UsageError
from trainer.schema import Image


@dataclass(frozen=True)
class PhotoSet:
    """Each array has an entry for each of `paths`, which may repeat or be missing."""

    paths: Sequence[Path]
    cache: PixelCache

    @classmethod
    def load(cls, paths: Sequence[Path], name: str, field: Image | None, size: int | None, root: Path) -> Self:
        """Decode as `field` specifies, or else to `size` or an inferred size. `name` keys the cache under `root`."""
        return cls(paths, load_cache(paths, name, Frame.of(field) if field else None, size, root))

    @property
    def frame(self) -> Frame:
        return self.cache.frame

    @cached_property
    def pixels(self) -> OnDisk:
        """(N, H, W, C) bytes. Only the rows whose digest isn't "" may be read."""
        return OnDisk(self.cache.file, self.frame, self.cache.indices)

    @property
    def digests(self) -> np.ndarray:
        """A hash of each photo's decoded pixels, or "" if it can't be decoded."""
        return self.cache.records["digest"].astype(str)

    @cached_property
    def copy_ids(self) -> np.ndarray:
        """A hash for each photo, equal for exact and near copies: the first copy's. "" if it is unreadable."""
        records = self.cache.records
        exact_ids = self.digests
        for row in np.flatnonzero(records["is_high_depth"]).tolist():
            # Its digest depends on the intensity range, which depends on the split.
            exact_ids[row] = hash_bytes(records["signature"][row].tobytes())
        first_rows: dict[str, int] = {}
        for row in np.flatnonzero(self.cache.is_readable).tolist():
            first_rows.setdefault(exact_ids[row], row)
        distinct_rows = np.array(list(first_rows.values()), np.int64)
        set_rows = distinct_rows[group_near_copies(records["signature"][distinct_rows])]
        set_ids = dict(zip(first_rows, exact_ids[set_rows], strict=True))
        return np.array([set_ids.get(exact_id, "") for exact_id in exact_ids])

    def fit_intensity(self, train_rows: np.ndarray) -> Self:
        """Return the photos under the intensity range of `train_rows`, unless they have one or need none."""
        is_high_depth = self.cache.records["is_high_depth"][train_rows]
        if self.frame.intensity_range or not is_high_depth.any():
            return self
        intensity_range = fit_intensity_range(self.cache.records["extrema"][train_rows[is_high_depth]])
        cache = requantize_cache(self.cache, self.paths, self.frame._replace(intensity_range=intensity_range))
        changed_rows = np.flatnonzero(cache.is_readable != self.cache.is_readable)
        if len(changed_rows):
            raise UsageError(f"{self.paths[changed_rows[0]]} changed while the images were decoded. Run again.")
        return replace(self, cache=cache)

    def update_field(self, field: Image) -> Image:
        """Return `field` with the resize mode and the intensity range that these photos were decoded with."""
        intensity_range: Any = self.frame.intensity_range and list(self.frame.intensity_range)
        return replace(field, resize_mode=self.frame.resize_mode, intensity_range=intensity_range)
