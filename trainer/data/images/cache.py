"""Decodes a list of images once, into a file of pixels that is checked before each use."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from trainer.atomic import open_atomically
from trainer.data.images.decode import Frame, any_size, load_image, read_header, render_image
from trainer.data.images.intensity import measure_extrema, replace_non_finite
from trainer.data.images.near_copies import SIGNATURE_LENGTH, compute_signature
from trainer.data.progress import tracked
from trainer.errors import UsageError

VERSION = 3  # incremented when decoding or RECORD changes, which invalidates older caches
CHUNK_SIZE = 64
MAX_NATIVE_SIDE = 96  # pixels. Images that all have one size up to this are not resized
DEFAULT_SIDE = 64
RECORD = np.dtype(
    [
        ("stamp", "S16"),  # a hash of the file's path, size and times
        ("digest", "S16"),  # a hash of the pixels, or empty if the file can't be decoded
        ("checksum", "<u4"),  # CRC-32 of the pixels, which is faster to verify than the digest
        ("is_high_depth", "?"),  # whether it has more than 8 bits, and so `extrema`
        ("extrema", "<f8", 4),
        ("signature", "<f4", SIGNATURE_LENGTH),
    ]
)


@dataclass(frozen=True)
class PixelCache:
    """`records` has a RECORD for each listed image, and `file` the pixels of the readable ones, in order."""

    file: Path
    frame: Frame
    records: np.ndarray

    @property
    def is_readable(self) -> np.ndarray:
        return self.records["digest"] != b""

    @property
    def indices(self) -> np.ndarray:
        """Each readable image's index in `file`."""
        return self.is_readable.cumsum() - 1


# By stamp: a cache that has the image, its row in `records`, and its index in the file.
ReusableImages = dict[bytes, tuple[PixelCache, int, int]]


def load_cache(paths: Sequence[Path], name: str, frame: Frame | None, size: int | None, root: Path) -> PixelCache:
    """Return the cache of `paths`. Without a `frame`, one is inferred from the headers, of `size` if that is given."""
    directory = root / "photos" / hash_bytes(name.encode(errors="replace"))
    stamps = [_get_stamp(path) for path in paths]
    state = hash_bytes(b"".join(stamps))
    with _lock_directory(directory), any_size():
        frame = frame or _infer_frame(directory / f"{state}.{size}.frame", paths, size)
        cache = _update_cache(_get_cache_file(directory, state, frame), paths, stamps, frame, {})
        for stale_file in directory.glob("[!.]*"):
            if not stale_file.name.startswith(state):
                with suppress(OSError):  # on Windows, another run may have it open
                    stale_file.unlink()
    return cache


def requantize_cache(cache: PixelCache, paths: Sequence[Path], frame: Frame) -> PixelCache:
    """Return the cache for a `frame` that differs only in `intensity_range`. 8-bit images aren't decoded again."""
    directory = cache.file.parent
    file = _get_cache_file(directory, cache.file.name.partition(".")[0], frame)
    reusable = _list_reusable_images(cache, ~cache.records["is_high_depth"])
    with _lock_directory(directory), any_size():
        return _update_cache(file, paths, cache.records["stamp"].tolist(), frame, reusable)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".lock"):
            yield
    except OSError as error:
        raise UsageError(f"Can't store the decoded images in {directory}: {error.strerror}. Set data.root.") from None


def _get_cache_file(directory: Path, state: str, frame: Frame) -> Path:
    return directory / f"{state}.{hash_bytes(json.dumps(frame).encode())}.pixels"


def _get_stamp(path: Path) -> bytes:
    parts: list[Any] = [str(path), VERSION]
    with suppress(OSError):
        status = path.stat()
        parts += [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return hash_bytes(ascii(parts).encode()).encode()


def _infer_frame(shape_file: Path, paths: Sequence[Path], size: int | None) -> Frame:
    with suppress(OSError, ValueError, TypeError):
        channels, height, width = json.loads(shape_file.read_bytes())
        return Frame(channels, height, width, resize_mode="squash")
    headers = set(filter(None, map(read_header, paths)))
    sizes = {(height, width) for height, width, _ in headers}
    keeps_size = not size and len(sizes) == 1 and max(max(sizes)) <= MAX_NATIVE_SIDE
    height, width = sizes.pop() if keeps_size else (size or DEFAULT_SIDE,) * 2
    channels = 1 if all(is_grey for _, _, is_grey in headers) else 3
    shape_file.write_text(json.dumps([channels, height, width]))
    return Frame(channels, height, width, resize_mode="squash")


def _update_cache(
    file: Path, paths: Sequence[Path], stamps: list[bytes], frame: Frame, reusable: ReusableImages
) -> PixelCache:
    """Return the cache in `file`, after decoding any image that is new, changed or damaged there."""
    cache = _read_index(file, frame)
    if cache and _verify_pixels(cache):
        return cache
    for other_file in file.parent.glob(f"*{''.join(file.suffixes)}"):
        other_cache = _read_index(other_file, frame)
        if other_cache:
            reusable = reusable | _list_reusable_images(other_cache, other_cache.is_readable)
    return _write_cache(file, paths, stamps, frame, reusable)


def _read_index(file: Path, frame: Frame) -> PixelCache | None:
    """Return None if the index is missing or fails the CRC-32 in its last 4 bytes."""
    with suppress(OSError, ValueError):
        content = memoryview(file.with_suffix(".index").read_bytes())
        if len(content) > 4 and zlib.crc32(content[:-4]) == int.from_bytes(content[-4:]):
            return PixelCache(file, frame, np.frombuffer(content[:-4], RECORD))
    return None


def _verify_pixels(cache: PixelCache) -> bool:
    checksums = cache.records["checksum"][cache.is_readable].tolist()
    with suppress(OSError), cache.file.open("rb") as file:
        return all(zlib.crc32(file.read(cache.frame.byte_count)) == checksum for checksum in checksums)
    return False


def _list_reusable_images(cache: PixelCache, mask: np.ndarray) -> ReusableImages:
    stamps = cache.records["stamp"].tolist()
    indices = cache.indices.tolist()
    return {stamps[row]: (cache, row, indices[row]) for row in np.flatnonzero(mask & cache.is_readable).tolist()}


def _write_cache(
    file: Path, paths: Sequence[Path], stamps: list[bytes], frame: Frame, reusable: ReusableImages
) -> PixelCache:
    records = np.zeros(len(paths), RECORD)
    records["stamp"] = stamps

    def read_pixels(row: int) -> bytes:
        if stamps[row] in reusable:
            cache, cached_row, index = reusable[stamps[row]]
            with suppress(OSError), cache.file.open("rb") as cached_file:
                cached_file.seek(index * frame.byte_count)
                pixels = cached_file.read(frame.byte_count)
                if zlib.crc32(pixels) == cache.records["checksum"][cached_row]:
                    records[row] = cache.records[cached_row]
                    return pixels
        return _decode_record(paths[row], frame, records[row])

    # No fsync: the checksums detect an incomplete write.
    with (
        open_atomically(file, file.with_suffix(".part"), durable=False) as output,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        for start in tracked(range(0, len(paths), CHUNK_SIZE), "decoding images"):
            output.writelines(pool.map(read_pixels, range(start, min(start + CHUNK_SIZE, len(paths)))))
    with file.with_suffix(".index").open("wb") as output:
        output.write(records.data)
        output.write(zlib.crc32(records.data).to_bytes(4))
    return PixelCache(file, frame, records)


def _decode_record(path: Path, frame: Frame, record: np.void) -> bytes:
    """Return the pixels and fill in `record`, or return b"" if the file can't be decoded."""
    try:
        loaded = load_image(path, frame)
    except OSError:
        return b""
    pixels = render_image(loaded, frame).tobytes()
    values = None if loaded.values is None else replace_non_finite(loaded.values)
    record["digest"] = hash_bytes(pixels)
    record["checksum"] = zlib.crc32(pixels)
    record["signature"] = compute_signature(loaded.image, values)
    if values is not None:
        record["is_high_depth"] = True
        record["extrema"] = measure_extrema(values)
    return pixels


def hash_bytes(content: bytes) -> str:
    """An ensemble's folds are assigned in the order of these digests, so stored runs depend on the algorithm."""
    return hashlib.blake2b(content, digest_size=8).hexdigest()
