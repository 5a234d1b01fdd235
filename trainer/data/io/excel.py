"""Reads one sheet of a workbook as a grid, with each cell as the spreadsheet shows it."""

import io
import re
import warnings
from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import python_calamine

from trainer.data.io.files import get_format_suffix, open_binary
from trainer.data.io.header import MAX_HEADER_INDEX, count_expected_names, get_top_rows
from trainer.data.io.raw_table import Dialect, RawTable, build_grid, format_cells, get_batch_row_count
from trainer.data.reading import Reading
from trainer.errors import UsageError, suggest

OPENPYXL_SUFFIXES = {".xlsx", ".xlsm"}  # calamine gives no number formats, so 30% would be 0.3 and 007 would be 7
WORKBOOK_SUFFIXES = OPENPYXL_SUFFIXES | {".xls", ".xlsb", ".ods"}

type Rows = list[list[Any]]


class OpenpyxlWorkbook:
    def __init__(self, content: bytes, applies_formats: bool) -> None:
        self.content = content
        self.applies_formats = applies_formats
        self.workbook = self._load(data_only=True)
        self.is_visible = {sheet.title: sheet.sheet_state == "visible" for sheet in self.workbook.worksheets}

    def _load(self, **options: bool) -> Any:
        import openpyxl

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the styles and extensions that it drops
            return openpyxl.load_workbook(io.BytesIO(self.content), keep_links=False, **options)

    def read_rows(self, name: str) -> Rows:
        sheet = self.workbook[name]
        # `iter_rows` would create every cell of a sheet that is formatted to its end.
        cells = {position: cell for position, cell in sheet._cells.items() if cell.value is not None}
        rows: Rows = [[] for _ in range(max((row for row, _ in cells), default=0))]
        for (row, column), cell in cells.items():
            value = _apply_number_format(cell) if self.applies_formats else cell.value
            _set_cell(rows, row - 1, column - 1, None if cell.data_type == "e" else value)
        for merged in sheet.merged_cells.ranges if self.applies_formats else []:
            _fill_merged_range(rows, (merged.min_row - 1, merged.min_col - 1), (merged.max_row - 1, merged.max_col - 1))
        return rows

    def find_uncomputed_formula(self, name: str) -> str | None:
        """Return the address of a formula without a saved result, as a program that writes workbooks leaves it."""
        cells = self.workbook[name]._cells
        empty_positions = {position for position, cell in cells.items() if cell.value is None and cell.data_type == "n"}
        if not empty_positions:
            return None
        formulas = self._load(data_only=False)[name]._cells
        positions = [position for position in sorted(empty_positions) if formulas[position].data_type == "f"]
        return formulas[positions[0]].coordinate if positions else None


class CalamineWorkbook:
    def __init__(self, content: bytes, applies_formats: bool) -> None:
        self.applies_formats = applies_formats
        self.workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = python_calamine.SheetVisibleEnum.Visible
        self.is_visible = {sheet.name: sheet.visible == visible for sheet in self.workbook.sheets_metadata}

    def read_rows(self, name: str) -> Rows:
        try:
            sheet = self.workbook.get_sheet_by_name(name, load_merged_cells=True)
        except python_calamine.MergedCellsNotSupported:  # in an .ods file
            sheet = self.workbook.get_sheet_by_name(name, load_merged_cells=False)
        rows: Rows = sheet.to_python(skip_empty_area=False)
        for first, last in (sheet.merged_cell_ranges or []) if self.applies_formats else []:
            _fill_merged_range(rows, first, last)
        return rows

    def find_uncomputed_formula(self, name: str) -> str | None:
        return None  # calamine's bindings give no formulas


def read_workbook(path: Path, expected_names: Sequence[str], reading: Reading) -> RawTable:
    """Read `data.sheet`, or else the visible sheet that has the `expected_names`."""
    spec = reading.table_spec
    with open_binary(path) as file:
        reader = OpenpyxlWorkbook if get_format_suffix(path) in OPENPYXL_SUFFIXES else CalamineWorkbook
        workbook = reader(file.read(), spec is None or spec.applies_cell_formats)
    name = reading.options.sheet
    if name is not None and name not in workbook.is_visible:
        raise UsageError(f"{path.name} has no sheet '{name}'. {suggest(name, workbook.is_visible)}")

    def score_sheet(sheet_name: str) -> tuple[bool, bool, int]:
        top_rows = get_top_rows(_build_grid(path, workbook.read_rows(sheet_name)[: 2 * MAX_HEADER_INDEX])).values()
        has_name = any(count_expected_names(row, expected_names) for row in top_rows)
        is_trained_on = spec is not None and reading.purpose == "train" and sheet_name == spec.dialect.sheet
        cell_count = len(list(islice((cell for row in top_rows for cell in row if cell), 20)))
        return is_trained_on, workbook.is_visible[sheet_name], 100 * has_name + cell_count

    if name is None and len(workbook.is_visible) > 1:
        name = max(workbook.is_visible, key=score_sheet)
        reading.notes.append(f"Read the sheet '{name}' of {path.name}. data.sheet chooses another.")
    name = name or next(iter(workbook.is_visible))
    if reading.table_spec is None and (address := workbook.find_uncomputed_formula(name)):
        raise UsageError(
            f"{path.name}, cell {address}, is a formula with no saved result. Open the workbook in a spreadsheet "
            "program and save it again, so that its formulas are computed."
        )
    grid = _build_grid(path, workbook.read_rows(name))
    return RawTable(path, grid, np.arange(len(grid)) + 1, dialect=Dialect(sheet=name))


def _build_grid(path: Path, rows: Rows) -> pa.Table:
    get_batch_row_count(path, max(map(len, rows), default=0))
    columns = [format_cells(map(_to_integer_if_exact, cells)) for cells in zip_longest(*rows)]
    return build_grid(columns or [format_cells([])])


def _to_integer_if_exact(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _apply_number_format(cell: Any) -> Any:
    if type(cell.value) not in (int, float) or cell.number_format == "General":
        return cell.value
    if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{cell.value * 100:.15g}%"
    if re.fullmatch("00+", cell.number_format) and cell.value % 1 == 0:  # a code such as 007
        return f"{cell.value:0{len(cell.number_format)}.0f}"
    return cell.value


def _set_cell(rows: Rows, row: int, column: int, value: Any) -> None:
    rows[row].extend([None] * (column + 1 - len(rows[row])))
    rows[row][column] = value


def _fill_merged_range(rows: Rows, first: tuple[int, int], last: tuple[int, int]) -> None:
    """Copy the value of a merged range to each of its cells, unless it spans the table, as a title does."""
    (top, left), (bottom, right) = first, last
    if top >= len(rows) or left >= len(rows[top]):
        return
    if left < right:
        nearby_rows = rows[top : top + MAX_HEADER_INDEX]
        filled_columns = [index for row in nearby_rows for index, cell in enumerate(row) if cell not in (None, "")]
        if all(left <= index <= right for index in filled_columns):
            return
    for row in range(top, min(bottom + 1, len(rows))):
        for column in range(left, right + 1):
            _set_cell(rows, row, column, rows[top][left])
