"""`apply_table_spec`: parses a table exactly as its spec says. Only a new file's dialect is still looked at."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.io.raw_column import RawColumn, is_missing
from trainer.data.io.raw_table import RawTable
from trainer.data.reading import Reading
from trainer.data.tabular.column_names import is_id_name
from trainer.data.tabular.infer_roles import is_written_once
from trainer.data.tabular.parsers import CategoryParser, FileContext, LabelListParser
from trainer.data.tabular.spec import FEATURES_INPUT, ColumnSpec, TableSpec
from trainer.schema import Columns

# The columns that `trainer predict` writes. A user's column of such a name is written as `input NAME`.
RESERVED_NAME = re.compile(
    r"(input )*(file|row|problem|tokens|spans|(.*/)?(lower|upper|(prediction|confidence)(_\d+)?|probability_.+))"
)


def apply_table_spec(table: RawTable, spec: TableSpec, reading: Reading) -> Columns:
    """Return a row for each row of `table`: its inputs, and its targets if `reading.labelled`.

    An invalid cell is a missing value. It is named in the notes of a labelled file, or else in its row's problem.
    """
    has_problem = table.has_problem
    problems = np.full(len(table), "", object)
    problems[has_problem] = [table.problems[row] for row in table.row_numbers[has_problem].tolist()]
    columns = Columns({}, places=table.row_numbers, problems=problems, failed=has_problem)
    if not reading.labelled:
        columns.shown = _get_passthrough_columns(table, spec)
    table = mask_missing_values(table, spec.missing_values)
    for column_spec in spec.select("input"):
        _add_input(columns, column_spec, parse_column(table, column_spec, columns, reading))
    if reading.labelled:
        _add_targets(columns, table, spec, reading)
    if reading.purpose == "train":
        _add_split_keys(columns, table, spec, reading)
    return columns


def adapt_table_spec(
    spec: TableSpec, first_batch: RawTable, read_batches: Callable[[], Iterator[RawTable]] | None, reading: Reading
) -> TableSpec:
    """Return `spec` with the decimal marks and date formats of a new file. Roles and types never change.

    If a column of the `first_batch` has two readings, the file is searched for a batch that decides between them.
    """
    is_read = {column.name: column.role != "target" or reading.labelled for column in spec.columns}
    parsers = {column.name: column.parser for column in spec.columns if column.parser and is_read[column.name]}
    batches = {name: first_batch for name in parsers if name in first_batch}
    undecided = [name for name in batches if read_batches and parsers[name].needs_more_rows(first_batch[name])]
    for batch in read_batches() if read_batches and undecided else []:
        batches |= {name: batch for name in undecided if not parsers[name].needs_more_rows(batch[name])}
        undecided = [name for name in undecided if batches[name] is first_batch]
        if not undecided:
            break
    contexts = {
        id(batch): FileContext(batch, reading.options, reading.notes, spec.dialect) for batch in batches.values()
    }
    parsers |= {name: parsers[name].adapt(batch[name], contexts[id(batch)]) for name, batch in batches.items()}
    return replace(spec, columns=[replace(column, parser=parsers.get(column.name)) for column in spec.columns])


def mask_missing_values(table: RawTable, missing_values: Sequence[str | float]) -> RawTable:
    """Blank the cells that `data.missing` declares."""
    if not missing_values:
        return table
    spellings = [value if isinstance(value, str) else f"{value:.15g}" for value in missing_values]
    numbers = [float(value) for value in missing_values if not isinstance(value, str)]

    def mask_column(column: RawColumn) -> pa.ChunkedArray:
        if column.is_numeric:
            return pc.if_else(np.isin(column.array.to_numpy(), numbers), None, column.array)
        if column.is_string:
            return pc.if_else(pc.is_in(column.array, pa.array(spellings, pa.large_string())), "", column.array)
        return column.array

    return replace(table, cells=pa.table([*map(mask_column, table.columns.values())], list(table.columns)))


def parse_column(table: RawTable, spec: ColumnSpec, columns: Columns, reading: Reading) -> np.ndarray:
    """Return a column's values, and report its invalid cells. Those of a row that has failed don't count."""
    assert spec.parser
    column = table[spec.name]
    values = spec.parser.parse(column)
    if values.dtype == object:
        return values
    rows = np.flatnonzero(np.isnan(values if values.ndim == 1 else values[:, 0]) & ~columns.failed)
    if len(rows) and column.plain_numbers is not values:
        cells = RawColumn(spec.name, column.array.take(rows)).text
        is_invalid = ~is_missing(cells)
        _report_invalid_cells(table, spec, rows[is_invalid], cells.filter(is_invalid).to_pylist(), columns, reading)
    return np.where(np.isin(values, spec.missing_numbers), np.nan, values) if spec.missing_numbers else values


def _report_invalid_cells(
    table: RawTable, spec: ColumnSpec, rows: np.ndarray, cells: list[str], columns: Columns, reading: Reading
) -> None:
    assert spec.parser
    type_name = spec.parser.type_name
    if reading.labelled and cells:
        subject = f"It and {len(cells) - 1:,} more cells count" if len(cells) > 1 else "It counts"
        location = f"{table.path.name}, row {table.row_numbers[rows[0]]}"
        reading.notes.append(f"{location}: '{cells[0]}' in '{spec.name}' is not a {type_name}. {subject} as missing.")
    elif not reading.labelled:
        reason = f"is not a {type_name} like those in training, and counts as missing"
        for row, cell in zip(rows.tolist(), cells, strict=True):
            columns.problems[row] = columns.problems[row] or f"'{cell}' in '{spec.name}' {reason}"


def _add_input(columns: Columns, spec: ColumnSpec, values: np.ndarray) -> None:
    assert spec.parser
    if spec.parser.feature_kind:
        features = zip(spec.parser.get_feature_names(spec.name), values.T if values.ndim > 1 else [values], strict=True)
        columns.inputs.setdefault(FEATURES_INPUT, {}).update(features)
    elif spec.input_name in columns.inputs:
        texts = zip(columns.inputs[spec.input_name], values, strict=True)
        columns.inputs[spec.input_name] = np.array(["\n".join(filter(None, pair)) for pair in texts], object)
    else:
        columns.inputs[spec.input_name] = values


def _add_targets(columns: Columns, table: RawTable, spec: TableSpec, reading: Reading) -> None:
    target_specs = spec.select("target")
    columns.targets = {target.name: parse_column(table, target, columns, reading) for target in target_specs}
    if not any(isinstance(target.parser, LabelListParser) for target in target_specs):  # an empty list is a target
        columns.fail(~np.any([is_present(values) for values in columns.targets.values()], axis=0), "no target")


def _add_split_keys(columns: Columns, table: RawTable, spec: TableSpec, reading: Reading) -> None:
    if spec.group_column and spec.group_column not in table:  # the user's own validation or test file may lack it
        columns.groups = np.full(len(table), "", object)
    elif spec.group_column:
        column = table[spec.group_column]
        names = pd.Series(CategoryParser().parse(column)).mask(is_missing(column.text))
        columns.groups = (names.ffill() if is_written_once(column) else names).fillna("").to_numpy(object)
    for column_spec in spec.columns:
        if column_spec.name == spec.split_column:
            columns.times = parse_column(table, column_spec, columns, reading)
            columns.fail(np.isnan(columns.times), f"no {spec.split_column}")


def _get_passthrough_columns(table: RawTable, spec: TableSpec) -> dict[str, np.ndarray]:
    """Return the columns to write beside the predictions: IDs, texts, image paths and unused columns."""
    specs = [column for column in spec.select("input", "target") if column.input_name == FEATURES_INPUT]
    used_names = {table[column.name].name for column in specs if column.name in table}
    passthrough = {"row": table.row_numbers}
    for name, column in table.columns.items():
        if name not in used_names or is_id_name(name):
            passthrough[escape_output_name(name)] = column.to_objects()
    return passthrough


def escape_output_name(name: str) -> str:
    return f"input {name}" if RESERVED_NAME.fullmatch(name) else name


def is_present(values: np.ndarray) -> np.ndarray:
    return values != "" if values.dtype == object else ~np.isnan(values)
