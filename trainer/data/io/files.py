"""Opens a user's file, through its compression if it has any."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from trainer.errors import UsageError, require_path, summarise

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DECOMPRESSION_ERRORS = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def require_file(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"{path} is a directory; expected a file.")
    require_path(path)
    if not path.stat().st_size:
        raise UsageError(f"{path} is empty.")


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix of the content: `.csv` for `a.csv.gz`, or for a ZIP archive with one CSV file."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return PurePosixPath(_find_only_member(path)).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in DECOMPRESSORS else suffix


def open_binary(path: Path) -> IO[bytes]:
    """Open the decompressed content of `path`."""
    require_file(path)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        member = _find_only_member(path)
        with zipfile.ZipFile(path) as archive:
            return archive.open(member)
    return DECOMPRESSORS.get(suffix, open)(path, "rb")


def _find_only_member(path: Path) -> str:
    require_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            names = [member.filename for member in archive.infolist() if not member.is_dir()]
    except zipfile.BadZipFile as error:
        raise UsageError(f"Can't read {path}: {error}.") from None
    names = [name for name in names if not any(part.startswith((".", "__MACOSX")) for part in name.split("/"))]
    if len(names) != 1:
        raise UsageError(f"{path.name} holds {len(names):,} files ({summarise(names, 5)}); expected 1. Extract it.")
    return names[0]
