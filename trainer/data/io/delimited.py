"""Reads CSV and its relatives with Arrow, as grids of strings."""

import re
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from trainer.data.io.csv_dialect import (
    WHITESPACE,
    QuoteEscaper,
    count_cells,
    detect_delimiter,
    get_record_lines,
    split_line,
)
from trainer.data.io.raw_table import Dialect, RawTable, build_grid, get_batch_row_count
from trainer.data.io.text import UNDECODABLE

BATCH_CHARACTERS = 1 << 22
MIN_BATCH_ROWS = 500  # since each batch of a wide table has a cost for each column
SAMPLED_LINES = 500
PARSING_THREADS = 2
DOS_END_OF_FILE = "\x1a"
TOO_MANY_CELLS = "more cells than the header has names"
UNCLOSED_QUOTE = "a quote that is never closed"
INVALID_BYTES = "bytes that aren't text in the file's encoding"
WHITESPACE_RUN = re.compile(r'("[^"\n]*")|[ \t]+')


def read_delimited(
    path: Path, blocks: Iterator[str], encoding: str, expected_names: Sequence[str], repairs_quotes: bool
) -> Iterator[RawTable]:
    """Yield batches of rows from the decoded `blocks`. Titles and the header are rows like any other."""
    first_block = next(blocks, "")
    lines = get_record_lines(first_block, SAMPLED_LINES)
    delimiter = detect_delimiter(lines, expected_names) or ("\t" if path.suffix.lower() == ".tsv" else ",")
    first_block = _align_header(first_block, lines, delimiter)
    lines = get_record_lines(first_block, SAMPLED_LINES)
    cell_counts = count_cells(lines, delimiter)
    column_count = Counter(cell_counts).most_common(1)[0][0]
    get_batch_row_count(path, max(cell_counts))
    escaper = QuoteEscaper(lines, delimiter, column_count, repairs_quotes)
    batch_size = max(BATCH_CHARACTERS, MIN_BATCH_ROWS * len(lines[-1]) if lines else 0)
    texts = _escape_batches(_join_blocks(chain([first_block], blocks), batch_size), escaper)
    parse = partial(_parse_rows, delimiter=delimiter, column_count=column_count, width=max(cell_counts))
    first_row_number = 1
    for cells, problems in _map_ahead(parse, texts):
        row_numbers = np.arange(first_row_number, first_row_number + len(cells))
        problems = {first_row_number + index: problem for index, problem in problems.items()}
        yield RawTable(path, cells, row_numbers, problems, Dialect(encoding, delimiter))
        first_row_number += len(cells)


def _align_header(text: str, lines: Sequence[str], delimiter: str) -> str:
    """Give a header the cell count of its rows: NumPy writes `# ` before it, and R writes no name for its row names."""
    header_count, *row_counts = count_cells(lines, delimiter)
    if delimiter == WHITESPACE and text.startswith("# ") and set(row_counts) == {header_count - 1}:
        return text.removeprefix("# ")
    has_row_names = set(row_counts) == {header_count + 1} and all(line.startswith('"') for line in lines)
    return f'""{delimiter}{text}' if has_row_names and not lines[-1].endswith(delimiter) else text


def _escape_batches(batches: Iterable[tuple[str, bool]], escaper: QuoteEscaper) -> Iterator[str]:
    """Yield texts of complete rows, in valid CSV."""
    remainder = ""
    for text, is_last in batches:
        text, remainder = escaper.escape(remainder + _normalize_text(text, escaper.delimiter), is_last)
        if text:
            yield text


def _map_ahead[T](function: Callable[[str], T], texts: Iterable[str]) -> Iterator[T]:
    """Yield the results in order, while threads compute the next ones. Arrow releases the interpreter lock."""
    with ThreadPoolExecutor(PARSING_THREADS) as pool:
        futures: deque[Future[T]] = deque()
        for text in texts:
            futures.append(pool.submit(function, text))
            if len(futures) > PARSING_THREADS:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()


def _join_blocks(blocks: Iterable[str], min_size: int) -> Iterator[tuple[str, bool]]:
    """Yield texts of at least `min_size` characters, each with whether it is the last."""
    pending: list[str] = []
    for block in blocks:
        if sum(map(len, pending)) >= min_size:
            yield "".join(pending), False
            pending.clear()
        pending.append(block)
    yield "".join(pending), True


def _normalize_text(text: str, delimiter: str) -> str:
    text = unicodedata.normalize("NFC", text.replace("\0", "").replace(DOS_END_OF_FILE, ""))
    if delimiter == WHITESPACE:
        text = WHITESPACE_RUN.sub(lambda match: match[1] or " ", text) if re.search("\t|  ", text) else text
        text = text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
    return text


def _parse_rows(text: str, delimiter: str, column_count: int, width: int) -> tuple[pa.Table, dict[int, str]]:
    """Return a grid of `width` columns, and problems by row index. Most rows have `column_count` cells."""
    ragged_rows: dict[int, str] = {}

    def collect_ragged_row(row: arrow_csv.InvalidRow) -> str:
        ragged_rows[row.number - 1] = row.text
        return "skip"

    content = text.encode()
    names = [str(index) for index in range(column_count)]
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),  # for row numbers
        arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=collect_ragged_row),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    padding = [pa.repeat(pa.scalar("", pa.large_string()), len(table))] * (width - column_count)
    grid = build_grid([*table.columns, *padding])
    problems: dict[int, str] = {}
    if ragged_rows:
        grid, problems = _insert_ragged_rows(grid, ragged_rows, delimiter)
    columns = [_trim_cells(column) for column in grid.columns]
    if UNDECODABLE in text:
        is_invalid = np.any([np.array(pc.match_substring(column, UNDECODABLE)) for column in columns], axis=0)
        problems |= dict.fromkeys(np.flatnonzero(is_invalid).tolist(), INVALID_BYTES)
        columns = [pc.replace_substring(column, UNDECODABLE, "\ufffd") for column in columns]
    return build_grid(columns), problems


def _insert_ragged_rows(grid: pa.Table, lines: dict[int, str], delimiter: str) -> tuple[pa.Table, dict[int, str]]:
    """Put back the rows that Arrow skipped for their cell count: padded, or else cut and with a problem."""
    width = grid.num_columns
    rows = []
    problems = {}
    for index, line in lines.items():
        cells = split_line(line, delimiter)
        rows.append((cells + [""] * width)[:width])
        if line.count('"') % 2 or any(cell.startswith('"') and cell.count('"') == 1 for cell in cells):
            problems[index] = UNCLOSED_QUOTE
        elif any(map(str.strip, cells[width:])):
            problems[index] = TOO_MANY_CELLS
    ragged_grid = build_grid([pa.array(cells, pa.large_string()) for cells in zip(*rows, strict=True)])
    is_ragged = np.isin(np.arange(len(grid) + len(rows)), list(lines))
    order = np.where(is_ragged, len(grid) + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
    return pa.concat_tables([grid, ragged_grid]).take(order), problems


def _trim_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim whitespace, unless all bytes are visible ASCII, as in a column of numbers. That check is far faster."""
    buffers = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in column.chunks)
    is_visible_ascii = all(buffer.min(initial=127) > ord(" ") for buffer in buffers)
    return column if is_visible_ascii else pc.utf8_trim_whitespace(column)
