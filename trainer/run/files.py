"""Writing so that a crash or a full disk leaves the old file or the new one, never a part."""

import hashlib
import json
import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from trainer.atomic import open_atomically, replace_file
from trainer.errors import WriteError
from trainer.platforms import WINDOWS, retry_on_permission_error

LOG = logging.getLogger("trainer")
CHECKPOINT_TIMEOUT_SECONDS = 10.0


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the path in any error from the file system."""
    try:
        yield
    except OSError as error:
        held = " If another program has it open, close that." if isinstance(error, PermissionError) and WINDOWS else ""
        raise WriteError(f"Can't write {path}: {error.strerror or error}.{held}") from None


def write_atomically(path: Path, content: bytes | memoryview | str, essential: bool = False) -> None:
    """Replace one of a run's files. A link is not followed, since the folder may be a stranger's.

    While another program holds the file, the content goes to a spare one beside it, unless it is `essential`.
    """
    commit = _replace_essential_file if essential else _replace_file_or_spare
    with writing(path), open_atomically(path, path.with_name(f".{path.name}.part"), commit) as file:
        file.write(content.encode() if isinstance(content, str) else content)
    _flush_folder(path.parent)


def _replace_essential_file(temporary_path: Path, path: Path) -> None:
    replace_file(temporary_path, path, CHECKPOINT_TIMEOUT_SECONDS)
    remove(_spare(path))


def _replace_file_or_spare(temporary_path: Path, path: Path) -> None:
    spare_path = _spare(path)
    was_locked = spare_path.exists()
    try:
        replace_file(temporary_path, path, 0.0 if was_locked else 1.0)
        remove(spare_path)
    except PermissionError:
        if not was_locked:
            LOG.warning("%s is open in another program, so its new content is in %s.", path.name, spare_path.name)
        with suppress(PermissionError):  # that may be open too
            replace_file(temporary_path, spare_path, 0.1)


def read_latest(path: Path) -> bytes:
    """Return what `write_atomically` last wrote for this path."""
    with suppress(FileNotFoundError):
        if _spare(path).stat().st_mtime_ns >= path.stat().st_mtime_ns:
            return _spare(path).read_bytes()
    return retry_on_permission_error(path.read_bytes)


def remove(path: Path) -> None:
    """Delete a file that is no longer needed, unless another program holds it."""
    with suppress(PermissionError):
        path.unlink(missing_ok=True)


def _spare(path: Path) -> Path:
    return path.with_suffix(f".new{path.suffix}")


def digest_of(path: Path) -> str:
    """Return a hash of a file's content, or of the names and sizes of a folder's files; "" if it isn't there."""
    digest = hashlib.blake2b(digest_size=8)
    if path.is_dir():
        files = sorted(one for one in path.rglob("[!.]*") if one.is_file())
        digest.update(repr([(one.relative_to(path).parts, one.stat().st_size) for one in files]).encode())
    elif path.is_file():
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest() if path.exists() else ""


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(without_nan(value), indent=2, ensure_ascii=False) + "\n")


def without_nan(value: Any) -> Any:
    """Replace NaN, which JSON lacks, by None."""
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _flush_folder(folder: Path) -> None:
    """Make a rename outlast a power cut. Windows and some network disks can't, and don't need to be asked."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
