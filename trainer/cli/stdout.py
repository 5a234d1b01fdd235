"""Turns a failed write to standard output, as on a full disk, into a `WriteError`."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from trainer.errors import WriteError


@contextmanager
def translate_stdout_errors() -> Iterator[None]:
    """Wrap the raw stream, through which every writer passes, and flush it before the interpreter's shutdown would."""
    stream = sys.stdout
    buffer = getattr(stream, "buffer", None)
    raw_stream: Any = getattr(buffer, "raw", buffer)
    is_replaced = stream is not sys.__stdout__
    if is_replaced or not isinstance(raw_stream, io.FileIO):
        yield
        return

    def write_bytes(data: Any) -> int:
        try:
            return io.FileIO.write(raw_stream, data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise WriteError(f"Can't write to standard output: {error.strerror}.") from None

    vars(raw_stream)["write"] = write_bytes
    try:
        yield
    finally:
        try:
            stream.flush()
        except (WriteError, BrokenPipeError):
            discard_stdout()
            raise
        finally:
            del vars(raw_stream)["write"]


def discard_stdout() -> None:
    """Redirect standard output to the null device, so that the flush at shutdown doesn't fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
