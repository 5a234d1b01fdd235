"""Finds the header of a grid below its titles, and removes the rows that only decorate a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.io.delimited import TOO_MANY_CELLS
from trainer.data.io.raw_column import MISSING_PATTERN, RawColumn, match_pattern
from trainer.data.io.raw_table import RawTable, deduplicate_names, normalize_name
from trainer.data.reading import Reading
from trainer.errors import UsageError

MAX_HEADER_INDEX = 50  # among the rows that are not blank
SAMPLED_ROWS = 2000
SAMPLED_COLUMNS = 50
MIN_SORTED_NUMBERS = 7  # that are not sorted by chance
NUMBER_PATTERN = r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?"
DATE_PATTERN = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b.*"
RULE_PATTERN = r"[-=_]*|```\w*"  # a horizontal rule, or the fence of a Markdown code block
GENERATED_NAME = re.compile(r"column \d+")


def apply_header(grids: Iterable[RawTable], expected_names: Sequence[str], reading: Reading) -> Iterator[RawTable]:
    """Yield the rows below the header with named columns. `expected_names` help to find the header."""
    header: list[str] = []
    for grid in grids:
        if not header:
            header, first_index = _find_header(grid, expected_names, reading)
            dialect = replace(grid.dialect, has_header=any(header))
            names = deduplicate_names(header)
            grid = grid.select_rows(np.arange(len(grid)) >= first_index)
        problems = _find_overflowing_rows(grid, len(header)) | grid.problems
        table = RawTable(grid.path, grid.cells.select(range(len(header))), grid.row_numbers, problems, dialect)
        is_decoration = _find_decoration_rows(table, header)
        if not reading.labelled and is_decoration[: len(table) - np.argmin(is_decoration[::-1])].any():
            reading.notes.append(f"Blank rows, rules and repeated headers in {grid.path.name} were skipped.")
        table = table.select_rows(~is_decoration)
        indices = [index for index, name in enumerate(header) if name or _is_filled(table.cells[index]).any()]
        yield replace(table, cells=table.cells.rename_columns(names).select(indices))


def get_top_rows(cells: pa.Table) -> dict[int, list[str]]:
    """Return the first rows that are not blank, by index."""
    top = cells.slice(0, 20 * MAX_HEADER_INDEX)
    is_filled = np.any([_is_filled(column) for column in top.columns[:SAMPLED_COLUMNS]], axis=0)
    indices = np.flatnonzero(is_filled)[:MAX_HEADER_INDEX]
    rows = zip(*(column.to_pylist() for column in top.take(indices).columns), strict=True)
    return dict(zip(indices.tolist(), map(list, rows), strict=True))


def count_expected_names(row: Sequence[str], expected_names: Sequence[str]) -> int:
    """Return how many of the first few `expected_names` are cells of `row`."""
    if not expected_names:
        return 0
    keys = {normalize_name(cell) for cell in deduplicate_names(row) if not GENERATED_NAME.fullmatch(cell)}
    return sum(normalize_name(name) in keys for name in expected_names[:SAMPLED_COLUMNS])


def _find_header(grid: RawTable, expected_names: Sequence[str], reading: Reading) -> tuple[list[str], int]:
    """Return the names, with "" for a column that has none, and the index of the first data row."""
    rows = get_top_rows(grid.cells)
    expects_no_header = bool(expected_names) and all(map(GENERATED_NAME.fullmatch, expected_names))
    if len(rows) < (1 if expects_no_header else 2):
        raise UsageError(f"{grid.path.name} has no rows below a header.")
    index = _find_header_index(rows, expected_names)
    header = rows[index][: _get_width(rows[index])]
    body = grid.cells.slice(index + 1, SAMPLED_ROWS)
    names = header if reading.table_spec else _get_unrepeated_cells(header, body)
    is_known = count_expected_names(names, expected_names) > 0
    is_headerless = expects_no_header and not set(header) & set(expected_names)
    if is_headerless or (not is_known and _is_data_row(header, body)):
        reading.notes.append(f"{grid.path.name} has no header, so its columns are 'column 1', 'column 2' and so on.")
        return [""] * max(_get_width(row) for row_index, row in rows.items() if row_index >= index), index
    return header, index + 1


def _get_unrepeated_cells(row: list[str], body: pa.Table) -> list[str]:
    """Return the cells that don't recur below. One that does is a value, even if it is the target's name."""
    pairs = zip(row[:SAMPLED_COLUMNS], body.columns, strict=False)
    return [cell for cell, column in pairs if not pc.any(pc.equal(column, cell)).as_py()]


def _find_header_index(rows: dict[int, list[str]], expected_names: Sequence[str]) -> int:
    """Return the index of the first row that is about as wide as the data. One with an expected name is preferred."""
    cell_counts = {index: sum(map(bool, row)) for index, row in rows.items()}
    min_cell_count = 0.6 * np.median(list(cell_counts.values())[len(rows) // 2 :])
    best_index = None
    min_repeat_count = np.inf
    for index, row in rows.items():
        repeat_count = cell_counts[index] - len(set(row) - {""})  # a merged heading repeats over its columns
        is_wide = cell_counts[index] > min_cell_count or (index == min(rows) and _lacks_only_first_name(row, rows))
        if is_wide and repeat_count < min_repeat_count and count_expected_names(row, expected_names):
            # A data row may contain the name too, so a later row wins only directly below a merged heading.
            if best_index is not None and index > best_index + 1:
                break
            best_index = index
            min_repeat_count = repeat_count
        if min_repeat_count == 0:
            break
    if best_index is not None:
        return best_index
    if _lacks_only_first_name(rows[min(rows)], rows):
        return min(rows)
    return next(index for index, count in cell_counts.items() if count > min_cell_count)


def _lacks_only_first_name(row: list[str], rows: dict[int, list[str]]) -> bool:
    """Return whether `row` is the header that pandas writes above an index without a name."""
    return not row[0] and all(row[1:]) and any(other[0] for other in rows.values())


def _get_width(row: list[str]) -> int:
    return max(index for index, cell in enumerate(row) if cell) + 1


def _is_data_row(row: list[str], body: pa.Table) -> bool:
    """Return whether a candidate header resembles the rows below it in some column, and differs in none."""
    is_number = match_pattern(pa.array(row), NUMBER_PATTERN)
    steps = np.diff([float(cell.replace(",", ".")) for cell in np.array(row, object)[is_number]])
    if len(steps) > 1 and np.ptp(steps) == 0 and (steps[0] == 1 or (len(steps) > 3 and steps[0] != 0)):
        return False  # years, wavelengths or column indices
    if len(steps) > MIN_SORTED_NUMBERS and (steps > 0).all() and not _is_increasing(body, np.flatnonzero(is_number)):
        return False
    is_header_copy = np.all([np.array(pc.equal(body[index], cell)) for index, cell in enumerate(row[:5])], axis=0)
    body = body.filter(~is_header_copy)
    resembles_body = False
    for index in np.argsort(is_number, kind="stable")[:SAMPLED_COLUMNS].tolist():  # a word decides soonest
        verdict = _compare_cell(row[index], RawColumn("", body[index]))
        if verdict is False:
            return False
        resembles_body |= verdict is True
    return resembles_body


def _is_increasing(body: pa.Table, column_indices: np.ndarray) -> bool:
    """Return whether most of the first rows increase from each of these columns to the next, as running sums do."""
    columns = [RawColumn("", body[index][:20]).plain_numbers for index in column_indices[:SAMPLED_COLUMNS].tolist()]
    numbers = [column for column in columns if column is not None]
    return len(numbers) > 1 and len(body) > 0 and bool((np.diff(numbers, axis=0) >= 0).all(0).mean() > 0.5)


def _compare_cell(cell: str, column: RawColumn) -> bool | None:
    """Return whether `cell` is like the cells of `column`, or None if they are too varied to tell."""
    if re.fullmatch(MISSING_PATTERN, cell) or column.sample.empty:
        return None
    for pattern in (NUMBER_PATTERN, DATE_PATTERN):
        if match_pattern(column.sample, pattern).mean() > 0.9:
            return bool(re.fullmatch(pattern, cell))
    repeat_count = column.present_counts.get(cell, 0)
    if len(column.present_counts) < column.present_counts.sum() / 10:
        return bool(repeat_count)
    return bool(repeat_count > 1) if repeat_count else None


def _find_overflowing_rows(grid: RawTable, column_count: int) -> dict[int, str]:
    if grid.dialect.delimiter is None or grid.cells.num_columns == column_count:
        return {}  # in a workbook, a remark beside the table shifts no cell
    overflows = np.any([_is_filled(column) for column in grid.cells.columns[column_count:]], axis=0)
    return dict.fromkeys(grid.row_numbers[overflows].tolist(), TOO_MANY_CELLS)


def _find_decoration_rows(table: RawTable, header: list[str]) -> np.ndarray:
    """Return a mask of the blank rows, rules and repeated headers. Raise for a header in another order."""
    candidates = np.arange(len(table))
    names = pa.array(["", *header], pa.large_string())
    for index in range(min(len(header), 3)):  # few rows remain, and only those become Python objects
        cells = table.cells[index] if index == 0 else table.cells[index].take(candidates)
        is_candidate = np.array(pc.is_in(cells, names), bool)
        is_rule = np.any([np.array(pc.starts_with(cells, prefix), bool) for prefix in ("--", "=", "_", "`")], axis=0)
        candidates = candidates[is_candidate | is_rule | np.array(pc.equal(cells, "-"), bool)]
    is_decoration = np.zeros(len(table), bool)
    if not len(candidates):
        return is_decoration
    rows = zip(*(column.to_pylist() for column in table.cells.take(candidates).columns), strict=True)
    for index, row in zip(candidates, map(list, rows), strict=True):
        joined = "".join(row)
        if row != header and sorted(row) == sorted(header) and not joined.isdigit():
            raise UsageError(
                f"{table.path.name}, row {table.row_numbers[index]}, is a second header, in another order. "
                "Give all rows one order."
            )
        is_decoration[index] = not joined or (len(header) > 1 and (row == header or re.fullmatch(RULE_PATTERN, joined)))
    return is_decoration & ~table.has_problem


def _is_filled(column: pa.ChunkedArray) -> np.ndarray:
    return np.array(pc.not_equal(column, ""), bool)
