"""Reads JSON Lines, or one JSON array of objects.

Arrow's reader is not used, since one malformed line, or a column of both numbers and strings, fails its whole file.
"""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.data.io.raw_table import Dialect, RawTable, deduplicate_names, format_cells, get_batch_row_count
from trainer.data.io.text import UNDECODABLE, split_lines
from trainer.errors import UsageError

JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
MALFORMED_RECORD = "not a whole JSON object"


def read_json(path: Path, blocks: Iterator[str], encoding: str) -> Iterator[RawTable]:
    """Yield batches of records, as strings. The keys of the first batch are the columns."""
    first_block = next(blocks, "")
    blocks = chain([first_block], blocks)
    is_array = first_block.lstrip().startswith("[")
    values = iter(_parse_json("".join(blocks))) if is_array else map(parse_record, split_lines(blocks))
    keys: list[str] = []
    first_row_number = 1
    while batch := list(islice(values, get_batch_row_count(path, len(keys)))):
        records = [value if isinstance(value, dict) else {} for value in batch]
        keys = keys or list(dict.fromkeys(key for record in records for key in record))
        if not keys:
            raise UsageError(f"{path.name} needs a JSON object on each line, or one array of them.")
        get_batch_row_count(path, len(keys))
        columns = [format_cells(record.get(key) for record in records) for key in keys]
        cells = pa.table(columns, deduplicate_names(format_cells(keys).to_pylist()))
        row_numbers = np.arange(first_row_number, first_row_number + len(batch))
        malformed = [row for row, value in enumerate(batch, first_row_number) if not isinstance(value, dict)]
        table = RawTable(path, cells, row_numbers, dict.fromkeys(malformed, MALFORMED_RECORD), Dialect(encoding))
        yield table.select_rows(np.array([value != {} for value in batch]))
        first_row_number += len(batch)


def parse_record(line: str) -> Any:
    """Return the JSON value of a line, {} for a blank line, or None for a malformed one."""
    try:
        return None if UNDECODABLE in line else _parse_json(line.strip().removesuffix(",") or "{}")
    except ValueError:
        return None


def _parse_json(text: str) -> Any:
    return json.loads(text, parse_float=str, strict=False)  # a class such as 1.10 keeps its spelling
