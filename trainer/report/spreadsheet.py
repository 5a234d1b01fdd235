"""CSV files that open rightly in a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trainer.run.files import write_atomically

# These begin like a formula, but a spreadsheet runs nothing: mere signs, a number, or a telephone number.
HARMLESS = re.compile(r"[-+=@/ ]+|[-+]\d[\d,]*(\.\d*)?([eE][-+]?\d+)?%?|\+\d[\d ().-]{6,}")


def write_rows(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    write_atomically(path, as_csv(rows))


def as_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(inert, columns))
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")  # without the BOM, Excel garbles Chinese


def inert(cell: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not HARMLESS.fullmatch(cell)
    return f"'{cell}" if risky else cell
