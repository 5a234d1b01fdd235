"""`read_table`: any supported format as named columns. It knows nothing of the columns' meanings."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.data.io.columnar import COLUMNAR_SUFFIXES, read_columnar, read_frame
from trainer.data.io.delimited import read_delimited
from trainer.data.io.excel import WORKBOOK_SUFFIXES, read_workbook
from trainer.data.io.files import get_format_suffix, require_file
from trainer.data.io.header import apply_header
from trainer.data.io.json_records import JSON_SUFFIXES, parse_record, read_json
from trainer.data.io.raw_table import MAX_BATCH_ROWS, RawTable, concatenate_tables
from trainer.data.io.text import MARK_UNDECODABLE, read_blocks, resolve_encoding
from trainer.data.reading import Reading
from trainer.data.source import as_path
from trainer.errors import UsageError

BINARY_SUFFIXES = COLUMNAR_SUFFIXES | WORKBOOK_SUFFIXES
TABLE_SUFFIXES = {".csv", ".tsv"} | JSON_SUFFIXES | BINARY_SUFFIXES
MAX_PROBLEM_FRACTION = 0.1  # of the rows of a labelled file


def read_table(source: Any, reading: Reading, expected_names: Sequence[str] = ()) -> Iterator[RawTable]:
    """Yield a table in batches, so that memory stays flat.

    Args:
        source: A path or a DataFrame.
        reading: Gives the user's options and any saved spec, and receives notes.
        expected_names: Columns that the table should have. They help to find its header and its sheet.
    """
    batches = iter([read_frame(source)]) if isinstance(source, pd.DataFrame) else None
    path = Path("the table") if batches else as_path(source)
    filled_batches = filter(len, batches or _read_file(path, reading, expected_names))
    first_batch = next(filled_batches, None)
    if first_batch is None:
        raise UsageError(f"{path.name} has no rows below a header.")
    yield first_batch
    del first_batch
    yield from filled_batches


def read_entire_table(source: Any, reading: Reading, expected_names: Sequence[str] = ()) -> RawTable:
    """Return all batches of `read_table` as one. Raise if many rows are unreadable."""
    table = concatenate_tables(list(read_table(source, reading, expected_names)))
    if len(table.problems) > MAX_PROBLEM_FRACTION * len(table):
        row_number = min(table.problems)
        raise UsageError(f"Can't read {table.path.name}, row {row_number}: {table.problems[row_number]}.")
    if len(table) > MAX_BATCH_ROWS:
        with ThreadPoolExecutor(os.cpu_count()) as pool:  # every reader needs these, and each column caches its own
            list(pool.map(attrgetter("plain_numbers"), table.columns.values()))
    return table


def _read_file(path: Path, reading: Reading, expected_names: Sequence[str]) -> Iterator[RawTable]:
    require_file(path)
    suffix = get_format_suffix(path)
    try:
        if suffix in WORKBOOK_SUFFIXES:
            yield from apply_header([read_workbook(path, expected_names, reading)], expected_names, reading)
        elif suffix in COLUMNAR_SUFFIXES:
            yield from read_columnar(path)
        else:
            encoding = resolve_encoding(path, reading, expected_names)
            blocks = read_blocks(path, encoding, MARK_UNDECODABLE)
            first_block = next(blocks, "")
            blocks = chain([first_block], blocks)
            first_line = first_block.partition("\n")[0]
            if suffix in JSON_SUFFIXES or (first_line.startswith("{") and parse_record(first_line)):
                yield from read_json(path, blocks, encoding)
            else:
                repairs_quotes = reading.table_spec is None or reading.table_spec.repairs_quotes
                grids = read_delimited(path, blocks, encoding, expected_names, repairs_quotes)
                yield from apply_header(grids, expected_names, reading)
    except UsageError:
        raise
    except Exception as error:  # each library has its own exceptions for a damaged file
        raise UsageError(f"Can't read {path}: {str(error).strip()}") from None
