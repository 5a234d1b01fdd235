"""Keeps freed memory for the next step, and says what to do when there is too little."""

import atexit
import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from trainer.errors import RunError

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
GC_THRESHOLDS = 5000, 50, 100  # Python's own would go through all of torch's objects again and again as it is imported


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the system, whose page faults cost LeNet a third of its speed."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, 1 << 30)
        if not mallopt(M_MMAP_THRESHOLD, 1 << 27):
            mallopt(M_MMAP_THRESHOLD, 1 << 25)  # the most that glibc before 2.35 takes


def release_freed_memory() -> None:
    """Return the holes in glibc's heap to the system. Small tensors that stay alive keep large holes from reuse."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def reduce_gc_frequency() -> None:
    """Make Python look for cycles less often, and not at all at the exit, where that takes 0.4 s."""
    gc.set_threshold(*GC_THRESHOLDS)
    atexit.register(_skip_final_collection)


def _skip_final_collection() -> None:
    """Freeze all objects, unless a nanobind extension, such as triton's, would report them as leaks."""
    if not any(metaclass.__module__ == "nanobind" for metaclass in type.__subclasses__(type)):
        gc.freeze()


def is_out_of_memory(error: Exception) -> bool:
    messages = "out of memory", "can't allocate memory", "not enough memory"
    return isinstance(error, MemoryError) or any(message in str(error) for message in messages)


@contextmanager
def explain_out_of_memory(batch_size: int | str, accumulate: int) -> Iterator[None]:
    """Turn running out of memory into a `RunError` that says what to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        half_batch_size = batch_size // 2 if isinstance(batch_size, int) and batch_size % 2 == 0 else None
        example = f", as in batch_size={half_batch_size} accumulate={accumulate * 2}" if half_batch_size else ""
        raise RunError(
            f"Out of memory. Lower batch_size and raise accumulate to match{example}; or choose a smaller model."
        ) from None
