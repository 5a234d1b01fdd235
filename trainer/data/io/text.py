"""Decodes a user's file as text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from trainer.data.io.files import DECOMPRESSION_ERRORS, open_binary
from trainer.data.reading import Reading
from trainer.errors import UsageError

SAMPLE_BYTES = 1 << 17
BLOCK_CHARACTERS = 1 << 18
UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
CJK_ENCODINGS = ["gb18030", "big5hkscs", "cp949", "cp932", "euc_jis_2004"]  # which a few words can't tell apart
# With errors=MARK_UNDECODABLE, invalid bytes become a noncharacter. U+FFFD can't mark them: valid files contain it.
MARK_UNDECODABLE = "trainer.mark"
UNDECODABLE = "\ufdd0"
codecs.register_error(MARK_UNDECODABLE, lambda error: (UNDECODABLE, error.end))


def detect_encoding(
    path: Path, notes: list[str], training_encoding: str | None = None, expected_names: Sequence[str] = ()
) -> str:
    """Return the codec of a file. For any but Unicode, add a decoded sample to `notes`, since a guess may be wrong.

    The candidates are the codecs in which the file contains a non-ASCII one of `expected_names`, if there are any; or
    else Unicode and the `training_encoding`, if that is not Unicode; or else all in common use.
    """
    sample = _read_non_ascii_sample(path)
    if not sample:
        return "utf-8"
    import chardet

    names = [name for name in expected_names[:50] if not name.isascii()]
    candidates = [
        codec for codec in CJK_ENCODINGS if any(name.encode(codec, "xmlcharrefreplace") in sample for name in names)
    ]
    if not candidates and training_encoding and not training_encoding.startswith("utf"):
        candidates = [training_encoding]
    encoding = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.ALL if candidates else chardet.EncodingEra.MODERN_WEB,
        include_encodings=[*UNICODE_ENCODINGS, *candidates] if candidates else None,
        no_match_encoding=candidates[0] if candidates else "cp1252",
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise UsageError(f"{path} is not text in a common encoding. Save it as UTF-8, or set data.encoding.")
    if not encoding.startswith("utf"):
        words = [word[:12] for word in re.findall(r"[^\s,;|\"]+", sample.decode(encoding, "replace"))]
        examples = ", ".join(islice(dict.fromkeys(word for word in words if not word.isascii()), 3))
        notes.append(
            f"{path.name} was decoded as {encoding}: {examples}. If that text is wrong, set data.encoding to another "
            "codec, such as gbk, big5, cp949, cp932 or cp1252."
        )
    return encoding


def _read_non_ascii_sample(path: Path) -> bytes:
    """Return the first block of lines that is not plain ASCII, since only such a block shows the encoding."""
    try:
        with open_binary(path) as file:
            blocks = iter(lambda: file.read(SAMPLE_BYTES) + file.readline(), b"")
            return next((block for block in blocks if not block.isascii() or b"\0" in block[:4]), b"")
    except DECOMPRESSION_ERRORS as error:
        raise UsageError(f"Can't decompress {path}: {error}.") from None


def read_blocks(path: Path, encoding: str, errors: str = "strict") -> Iterator[str]:
    """Yield many lines at a time, each terminated by a line feed, without byte order marks."""
    try:
        with io.TextIOWrapper(open_binary(path), encoding, errors) as file:
            while block := file.read(BLOCK_CHARACTERS) + file.readline():
                block = block.replace("\n\ufeff", "\n").removeprefix("\ufeff")
                yield block if block.endswith("\n") else f"{block}\n"
    except UnicodeError as error:
        raise UsageError(f"{path} is not text in {encoding}: {error}. Set data.encoding.") from None
    except DECOMPRESSION_ERRORS as error:
        raise UsageError(f"Can't decompress {path}: {error}.") from None


def resolve_encoding(path: Path, reading: Reading, expected_names: Sequence[str] = ()) -> str:
    """Return `data.encoding` if it is set, and else the detected codec. The training file's is saved with the run."""
    training_encoding = reading.layout.get("encoding")
    encoding = reading.options.encoding or detect_encoding(path, reading.notes, training_encoding, expected_names)
    if reading.purpose == "train":
        reading.layout.setdefault("encoding", encoding)
    return encoding


def read_lines(path: Path, reading: Reading, errors: str = "strict") -> Iterator[str]:
    """Yield a file's lines, without their terminators."""
    return split_lines(read_blocks(path, resolve_encoding(path, reading), errors))


def split_lines(blocks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(block[:-1].split("\n") for block in blocks)


def remove_cell_quotes(lines: Iterable[str]) -> Iterator[str]:
    """Undo a spreadsheet's export that quoted every tab-separated cell."""
    remaining_lines = iter(lines)
    first_lines = list(islice(remaining_lines, 500))
    cells = [cell for line in first_lines for cell in line.strip().split("\t") if cell]
    if not all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells):
        return chain(first_lines, remaining_lines)
    rows = (line.strip().split("\t") for line in chain(first_lines, remaining_lines))
    return ("\t".join(cell[1:-1].replace('""', '"') for cell in row) for row in rows)
