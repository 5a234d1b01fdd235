"""Writes the files that a user names, such as predictions and exports, without costing them anything else."""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from trainer.atomic import open_atomically, replace_file
from trainer.errors import UsageError
from trainer.run.files import writing
from trainer.run.find import is_sweep, runs_under
from trainer.run.folder import Run
from trainer.run.place import OUTPUTS

RUN_FILES = re.compile(
    r"(metrics|coefficients|classes|mistakes|threshold)(_\d)?\.csv|(summary|schema|origin|sweep)\.json|config\.yaml|train\.log"
    r"|study\.journal|events\..*|.*\.(pt|png|safetensors)"
)


@contextmanager
def output_file(path: Path, runs: Iterable[Run], inputs: Iterable[str] = ()) -> Iterator[BinaryIO]:
    """Yield a file whose content takes the place of `path` once it is whole. Links to it and its mode stay.

    Args:
        path: It must be no input, no run's data and no file of a run.
        runs: Those that the command uses. The ones in `outputs/` are protected too.
        inputs: What else the command reads, with "-" for standard input.
    """
    validate_output_path(path, runs, inputs)
    target = path.resolve()
    temporary_path = target.with_name(f".{uuid.uuid4().hex}.part")
    with writing(path):
        if path.exists() and not path.is_file():  # a device or a pipe
            with path.open("wb") as file:
                yield file
            return
        with open_atomically(target, temporary_path, _replace_keeping_hard_links) as file:
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield file


def _replace_keeping_hard_links(temporary_path: Path, path: Path) -> None:
    if path.exists() and path.stat().st_nlink > 1:  # a rename would detach it from its other names
        shutil.copyfile(temporary_path, path)
    else:
        replace_file(temporary_path, path)


def validate_output_path(path: Path, runs: Iterable[Run], inputs: Iterable[str] = ()) -> None:
    """Refuse an output that would replace an input, a run's data or a run's own file."""
    target = path.resolve()
    if path.is_dir() or not target.parent.is_dir():
        raise UsageError(f"{path} is a folder." if path.is_dir() else f"There is no folder {path.parent}.")
    if target.is_file() and not os.access(target, os.W_OK):
        raise UsageError(f"{path} is read-only. Name another output.")
    if (Run(target.parent).exists or is_sweep(target.parent)) and RUN_FILES.fullmatch(target.name):
        raise UsageError(f"{path} is one of a run's own files. Name another output.")
    kept = dict.fromkeys(inputs, "an input")
    for run in [*runs, *runs_under([OUTPUTS] if target.exists() else [])]:
        with suppress(UsageError):  # a damaged run names no data
            kept |= dict.fromkeys(run.data_paths(), f"the data of {run.path}")
    for name, what in kept.items():
        if _is_or_holds(name, target):
            raise UsageError(f"{path} is {what}. Name another output.")


def _is_or_holds(name: str, target: Path) -> bool:
    """Return whether `name` is that file, or a folder that would take it for one of its texts."""
    with suppress(OSError, ValueError, RuntimeError):  # a sentence is no path, and the output may be new
        if target.suffix.lower() == ".txt" and Path(name).expanduser().resolve() in target.parents:
            return True
        stat = os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).expanduser().stat()
        return os.path.samestat(stat, target.stat())
    return False
