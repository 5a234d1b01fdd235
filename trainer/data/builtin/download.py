"""Downloads that are checked, and either whole or absent."""

import hashlib
import shutil
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.error import URLError
from urllib.request import urlopen

import platformdirs
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

from trainer.atomic import open_atomically, replace_file
from trainer.errors import UsageError

TIMEOUT_SECONDS = 20


class Archive(NamedTuple):
    name: str
    urls: list[str]
    md5: str


def data_root(root: str | None) -> Path:
    return Path(root) if root else platformdirs.user_cache_path("trainer")


def fetch(title: str, archives: list[Archive], folder: Path) -> list[Path]:
    """Make sure that every archive is in `folder`, or say how to put them there by hand."""
    missing = [archive for archive in archives if not _is_whole(folder / archive.name, archive)]
    while missing:
        if problem := _download(missing[0], folder):
            files = "\n".join(f"  {archive.urls[0]}" for archive in missing)
            raise UsageError(
                f"Can't download {title}: {problem}.\nFetch these files elsewhere and put them, still packed, in "
                f"{folder}\n{files}\nIf you have the data already, set data.root or TRAINER_DATA to its folder."
            )
        missing.pop(0)
    return [folder / archive.name for archive in archives]


def _is_whole(path: Path, archive: Archive) -> bool:
    return path.is_file() and hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() == archive.md5


def _download(archive: Archive, folder: Path) -> str | None:
    """Try each mirror; return what went wrong with the last, if none served."""
    path = folder / archive.name
    problem = None

    def commit_if_intact(temporary_path: Path, path: Path) -> None:
        if not _is_whole(temporary_path, archive):
            raise URLError(f"{archive.name} arrived damaged")
        replace_file(temporary_path, path)

    for url in archive.urls:
        try:
            with open_atomically(path, folder / f"{archive.name}.part", commit_if_intact, durable=False) as file:
                _copy(url, file, archive.name)
            return None
        except (URLError, HTTPException, TimeoutError, ConnectionError) as error:
            problem = str(getattr(error, "reason", error))
    return problem


def _copy(url: str, file: BinaryIO, description: str) -> None:
    columns = "{task.description}", BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
    with (
        urlopen(url, timeout=TIMEOUT_SECONDS) as response,
        Progress(*columns, console=Console(stderr=True)) as progress,
    ):
        watched = progress.wrap_file(response, total=response.length or 0, description=description)
        shutil.copyfileobj(watched, file)
