"""Where a new run goes, and who may write there."""

import itertools
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trainer.errors import UsageError

OUTPUTS = Path("outputs")
LOCK = ".lock"
SWEEP = "sweep.json"
LATEST = OUTPUTS / ".latest"  # names the last run that was started here, if that is not directly in outputs/


def require_free(folder: Path) -> None:
    """Refuse a folder in which anything could be overwritten."""
    if folder.is_file():
        raise UsageError(f"output={folder} is a file. Name a new or empty folder.")
    if (folder / "summary.json").exists() or (folder / SWEEP).exists():
        raise UsageError(f"{folder} already holds a run. Go on with `trainer resume`, or name another output.")
    if folder.is_dir() and any(path.name not in (LOCK, ".gitkeep", ".DS_Store") for path in folder.iterdir()):
        raise UsageError(f"{folder} holds other files. Name a new or empty folder as output.")


def new_folder(output: str | None, title: str) -> Path:
    """Make `output`, or else a folder of its own for this run however many others start in the same second."""
    try:
        if output:
            Path(output).mkdir(parents=True, exist_ok=True)
            return Path(output)
        OUTPUTS.mkdir(exist_ok=True)
        name = time.strftime("%Y-%m-%d_%H-%M-%S_") + re.sub(r"[^\w.-]", "-", title)
        numbered = (OUTPUTS / (f"{name}_{number}" if number > 1 else name) for number in itertools.count(1))
        return next(filter(_made, numbered)).absolute()
    except OSError as error:
        raise UsageError(f"Can't make the folder {output or OUTPUTS}: {error.strerror}. Set output=DIR.") from None


def _made(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock the folder against other writers. The system releases the lock of a process that dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK, timeout=1)  # outlasts a reader's look
    try:
        lock.acquire()
    except Timeout:
        raise UsageError(f"{folder} is in use: another process is training there.") from None
    except OSError as error:
        raise UsageError(f"Can't write in {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(output: str | None, title: str) -> Iterator[Path]:
    """Yield a new folder, locked."""
    require_free(folder := new_folder(output, title))
    with locked(folder):
        require_free(folder)  # another process may have come first
        with suppress(OSError):  # this folder may be read-only
            LATEST.unlink(missing_ok=True)
            if folder.absolute().parent != OUTPUTS.absolute():
                OUTPUTS.mkdir(exist_ok=True)
                LATEST.write_bytes(
                    os.fsencode(folder.relative_to(Path.cwd()) if Path.cwd() in folder.parents else folder)
                )
        yield folder


def is_locked(folder: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
