"""Atomic file replacement: a reader, or a crash, sees either the old content or the new."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from trainer.platforms import retry_on_permission_error


def replace_file(temporary_path: Path, path: Path, timeout_seconds: float = 1.0) -> None:
    """Rename `temporary_path` to `path`, retrying for `timeout_seconds` while Windows has either one open."""
    retry_on_permission_error(partial(temporary_path.replace, path), timeout_seconds)


@contextmanager
def open_atomically(
    path: Path,
    temporary_path: Path,
    commit: Callable[[Path, Path], None] = replace_file,
    durable: bool = True,
) -> Iterator[BinaryIO]:
    """Yield a new file that replaces `path` if the block raises nothing.

    Args:
        path: The destination.
        temporary_path: In the same directory. A leftover file or link there is removed and never followed.
        commit: Called with `temporary_path` and `path` once the file is closed.
        durable: Whether to fsync the content before the commit.
    """
    try:
        temporary_path.unlink(missing_ok=True)
        with temporary_path.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        commit(temporary_path, path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()
