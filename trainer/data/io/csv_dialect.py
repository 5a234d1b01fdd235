"""Finds a CSV file's delimiter, and tells a stray quote from one that encloses a cell."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

import pyarrow.compute as pc

from trainer.data.io.raw_table import normalize_name

DELIMITERS = ",;\t|"
WHITESPACE = " "  # stands for any run of spaces and tabs
NO_DELIMITER = "\x1f"
MAX_CELL_CHARACTERS = 1 << 20  # after which an open quote is taken to be stray
MAX_SAMPLED_CHARACTERS = 100_000  # of a line; the csv module refuses a longer cell
STRAY_TSV_QUOTE = re.compile(r'(?:^|\t)"(?!(?:[^"\t]|"")*"(?:\t|$))')
QUOTED_CELL = re.compile(rf'(?<![^\n{DELIMITERS}])"(?:[^"]++|"")*+"(?=[\n{DELIMITERS}])')
NUMERIC_CELL = re.compile(r"[-+$€£¥₩(]*\.?\d[\d.,:/ -]*([eE][-+]?\d+)?[%)]?|")


def get_record_lines(text: str, max_count: int) -> list[str]:
    """Return the first records of `text`, one on a line: a quoted cell of several lines is reduced to a placeholder."""
    text = QUOTED_CELL.sub(lambda cell: '"x"' if "\n" in cell[0] else cell[0], text)
    return text.split("\n", max_count)[:-1]


def detect_delimiter(lines: Sequence[str], expected_names: Sequence[str] = ()) -> str | None:
    """Return the delimiter that gives most `lines` the same cell count, or None if they have one column."""
    lines = [line for line in lines if line.strip()]
    if not lines:
        return None
    is_only_name = [normalize_name(lines[0].strip('"'))] == [normalize_name(name) for name in expected_names]
    if is_only_name and expected_names[0] not in "".join(lines[1:5]):
        return NO_DELIMITER  # the cells of its one column may contain commas

    def score_delimiter(delimiter: str) -> tuple[float, bool]:
        cell_counts = count_cells(lines, delimiter)
        column_count, line_count = Counter(cell_counts).most_common(1)[0]
        penalty = len(lines) / 2 if cell_counts[0] == 1 else 0  # decimal commas split each row, but not the header
        return (line_count - penalty if column_count > 1 else 0), delimiter != ","

    delimiter = max(DELIMITERS, key=score_delimiter)
    if score_delimiter(delimiter)[0] > 0:
        return delimiter
    return WHITESPACE if _is_whitespace_separated(lines) else None


def _is_whitespace_separated(lines: Sequence[str]) -> bool:
    """Return whether the lines have equally many words, and a number at the same index. Prose has neither."""
    rows = [split_line(line.strip(), WHITESPACE) for line in lines]
    column_count, row_count = Counter(map(len, rows)).most_common(1)[0]
    if column_count < 2 or row_count < 0.9 * len(rows) or len(rows[0]) == 1:
        return False
    columns = zip(*(row for row in rows[1:] if len(row) == column_count), strict=True)
    return any(sum(bool(NUMERIC_CELL.fullmatch(cell)) for cell in cells) > 0.8 * len(cells) for cells in columns)


def split_line(line: str, delimiter: str) -> list[str]:
    if '"' not in line or len(line) > MAX_SAMPLED_CHARACTERS:
        return line.split() if delimiter == WHITESPACE else line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def count_cells(lines: Sequence[str], delimiter: str) -> list[int]:
    return [len(split_line(line.strip(" "), delimiter)) for line in lines if line.strip()] or [1]


class QuoteEscaper:
    """Escapes stray quotes, as in `"big` and `12"`, which a CSV parser would join into one cell of many rows.

    Unless it `compares_rows`, any two quotes may enclose many lines, and one stray quote among the first `lines` of a
    TSV file makes all of its quotes characters.
    """

    def __init__(self, lines: Sequence[str], delimiter: str, column_count: int, compares_rows: bool = True) -> None:
        self.compares_rows = compares_rows
        self.has_quoted_cells = compares_rows or delimiter != "\t" or not any(map(STRAY_TSV_QUOTE.search, lines))
        self.delimiter = delimiter
        self.column_count = column_count
        self.opening_quote = re.compile(rf'(?<![^\n{delimiter}]) *"')
        self.quoted_cell = re.compile(rf' *("(?:[^"]++|"")*+") *?(?=[\n{delimiter}])')
        self.unclosed_cell = re.compile(r' *"(?:[^"]++|"")*+\Z')
        self.unquoted_cell = re.compile(rf"[^\n{delimiter}]*")
        self.single_line_rows = rf'^(?:(?:"(?:[^"\n]|"")*"|[^"\n{delimiter}]*)[\n{delimiter}])*$'
        rows = [cells for line in lines[1:] if len(cells := split_line(line, delimiter)) == column_count]
        cell_sets = [{_generalize_cell(cell) for cell in cells} for cells in zip(*rows, strict=True)]
        max_distinct = max(1, len(rows) / 5)
        self.typical_cells = {index: cells for index, cells in enumerate(cell_sets) if len(cells) <= max_distinct}

    def escape(self, text: str, is_last: bool) -> tuple[str, str]:
        """Return the complete rows of `text` as valid CSV, and the rest, whose quoted cell continues after `text`."""
        if '"' not in text or (self.has_quoted_cells and pc.match_substring_regex(text, self.single_line_rows).as_py()):
            return text, ""
        pieces: list[str] = []
        position = 0
        row_start = 0
        row_piece_count = 0
        while opening := self.opening_quote.search(text, position):
            start = opening.start()
            if line_start := text.rfind("\n", position, start) + 1:
                pieces.append(text[position:line_start])
                position = row_start = line_start
                row_piece_count = len(pieces)
            if not is_last and len(text) - start < MAX_CELL_CHARACTERS and self.unclosed_cell.match(text, start):
                return "".join(pieces[:row_piece_count]), text[row_start:]
            pieces.append(text[position:start])
            cell, position = self._read_cell(text, start)
            pieces.append(cell)
        return "".join(pieces) + text[position:], ""

    def _read_cell(self, text: str, start: int) -> tuple[str, int]:
        """Return the cell that begins with a quote at `start`, validly quoted, and the index after it."""
        quoted = self.has_quoted_cells and self.quoted_cell.match(text, start)
        if quoted and not (self.compares_rows and "\n" in quoted[1] and self._spans_rows(text, *quoted.span())):
            return quoted[1], quoted.end()
        literal = self.unquoted_cell.match(text, start)
        assert literal
        return '"' + literal[0].replace('"', '""') + '"', literal.end()

    def _spans_rows(self, text: str, start: int, end: int) -> bool:
        """Return whether each line that the text from `start` to `end` touches is a row by itself."""
        lines = text[text.rfind("\n", 0, start) + 1 : text.index("\n", end)].split("\n")
        rows = [line.split(self.delimiter) for line in lines if line.strip()]
        if self.column_count == 1 or not (self.typical_cells or self.delimiter == "\t"):
            return False
        return sum(map(self._is_typical_row, rows)) >= 0.9 * len(rows)

    def _is_typical_row(self, cells: list[str]) -> bool:
        """Return whether the cells without a quote are like those of other rows, which a line of prose is not."""
        if len(cells) != self.column_count:
            return False
        indices = [index for index in self.typical_cells if '"' not in cells[index]]
        if self.typical_cells and not indices:
            return False
        return all(_generalize_cell(cells[index]) in self.typical_cells[index] for index in indices)


def _generalize_cell(cell: str) -> str:
    cell = cell.strip(' "')
    return "0" if NUMERIC_CELL.fullmatch(cell) else cell
