"""`infer_series_specs`: every guess about the columns of a series is made here, once, from the training file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trainer.data.io.raw_column import RawColumn
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.apply import mask_missing_values
from trainer.data.tabular.infer import add_missing_numbers, fit_parser
from trainer.data.tabular.infer_roles import infer_exclusion
from trainer.data.tabular.infer_types import infer_parser
from trainer.data.tabular.parsers import CategoryParser, DateParser, DurationParser, FileContext, NumberParser, Parser
from trainer.data.tabular.parsers.number import DOMINANT_FRACTION
from trainer.data.tabular.spec import ColumnSpec, Role, TableOverrides, TableSpec
from trainer.data.timeseries.infer_ids import IdFinder
from trainer.data.timeseries.infer_time import TimeFinder, infer_packed_date_parser, validate_row_order
from trainer.data.timeseries.known import infer_known_spec
from trainer.data.timeseries.spec import SeriesSpec, TimeSpec
from trainer.errors import UsageError, summarise
from trainer.schema import Series
from trainer.values import ParseOptions


@dataclass(frozen=True)
class SeriesOverrides:
    """What the user decides, and inference must not.

    Attributes:
        ids: None to infer them.
        missing_values: None to detect sentinel values such as -200.
        pretrained_field: The input of the run in `model.start_from`, which fixes the channels.
    """

    targets: Sequence[str]
    known: Sequence[str]
    ignored: Sequence[str]
    time: Sequence[str]
    ids: Sequence[str] | None
    missing_values: list[str | float] | None
    pretrained_field: Series | None


def infer_series_specs(
    table: RawTable, overrides: SeriesOverrides, options: ParseOptions, notes: list[str]
) -> tuple[TableSpec, SeriesSpec]:
    """Return each column's role and parser, and how the columns give times and channels.

    Args:
        table: The training file's rows, without totals.
        overrides: The user's settings. Their column names are looked up as typed.
        options: The user's settings for ambiguous cells.
        notes: Receives what the user should know.
    """
    overrides = _resolve_names(table, overrides)
    context = FileContext(mask_missing_values(table, overrides.missing_values or []), options, notes)
    parsers = {
        name: _infer_parser(context.table[name], overrides, context)
        for name in table.columns
        if name not in (*overrides.ignored, *(overrides.ids or []))
    }
    time_spec, id_names = _infer_keys(context.table, parsers, overrides)
    columns = [_build_time_column(name, part, parsers[name], context) for part, name in time_spec.columns.items()]
    columns += [ColumnSpec(name, "id", CategoryParser()) for name in id_names]
    value_parsers = {name: parser for name, parser in parsers.items() if name not in (*time_spec.names, *id_names)}
    value_columns = _infer_value_columns(value_parsers, overrides, context)
    columns += value_columns.values()
    columns += [ColumnSpec(name, "ignored", reason="data.ignore") for name in overrides.ignored]

    numbers = [name for name in value_parsers if _is_quantity(value_columns[name].parser)]
    known = [infer_known_spec(context.table[name], name in numbers, table.columns) for name in overrides.known]
    series_spec = SeriesSpec(time_spec, [*numbers, *(name for column in known for name in column.indicators)], known)
    if overrides.pretrained_field:
        _validate_pretrained_field(overrides.pretrained_field, series_spec)
    return TableSpec(columns, table.dialect, overrides.missing_values or []), series_spec


def _resolve_names(table: RawTable, overrides: SeriesOverrides) -> SeriesOverrides:
    """Replace each typed name by the column's own. Raise for one that the table lacks, or that has two roles."""
    targets, known, ignored, time, ids = (
        [table[name].name for name in names or []]
        for names in (overrides.targets, overrides.known, overrides.ignored, overrides.time, overrides.ids)
    )
    names = [*targets, *known, *time, *ids, *set(ignored)]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"'{name}' can be only one of data.target, known, id, date and ignore.")
    declared_ids = None if overrides.ids is None else ids
    return replace(overrides, targets=targets, known=known, ignored=ignored, time=time, ids=declared_ids)


def _is_quantity(parser: Parser | None) -> bool:
    return isinstance(parser, NumberParser | DurationParser)


def _infer_parser(column: RawColumn, overrides: SeriesOverrides, context: FileContext) -> Parser:
    if column.name in overrides.targets and column.plain_numbers is not None:
        return NumberParser.fit(column, context)
    packed_date_parser = None if column.name in overrides.known else infer_packed_date_parser(column)
    if packed_date_parser:
        return packed_date_parser
    try:
        parser = infer_parser(column, context)
    except UsageError:
        # The order of day and month is asked for only if the column turns out to be the time.
        if np.isfinite(DateParser("dmy").parse_cells(column.sample)).mean() < DOMINANT_FRACTION:
            raise
        return DateParser("dmy")
    is_code = isinstance(parser, CategoryParser) and column.plain_numbers is not None
    if [column.name] == overrides.time and not isinstance(parser, NumberParser | DateParser | DurationParser):
        return fit_parser(column, "number" if is_code else "date", context)
    return parser


def _infer_keys(
    table: RawTable, parsers: Mapping[str, Parser], overrides: SeriesOverrides
) -> tuple[TimeSpec, list[str]]:
    """Return the time columns and the ID columns."""
    declared_names = {*overrides.targets, *overrides.known, *overrides.time}
    free_parsers = {name: parser for name, parser in parsers.items() if name not in declared_names}
    numbers = [name for name, parser in free_parsers.items() if _is_quantity(parser)]
    if not overrides.targets and len(numbers) == 1:  # it is the target, even if it counts down
        del free_parsers[numbers[0]]
    target_name = next(iter(overrides.targets or numbers[-1:]), "")
    target = parsers[target_name].parse(table[target_name]) if _is_quantity(parsers.get(target_name)) else None
    id_finder = IdFinder(table, free_parsers, None if overrides.ids is None else list(overrides.ids), target)
    time_parsers = free_parsers | {name: parsers[name] for name in overrides.time}
    time = TimeFinder(table, time_parsers, id_finder).find_time(overrides.time)
    if time is None:
        id_names = id_finder.find_interleaved_ids(None, [], is_dated=False)
        validate_row_order(table, free_parsers, id_names)
        return TimeSpec(), id_names
    if time.id_names is None:  # the repeated times are reported when the rows are sorted
        return time.spec, list(overrides.ids or [])
    return time.spec, time.id_names or id_finder.find_interleaved_ids(time.times, time.spec.names, time.spec.is_dated)


def _build_time_column(name: str, part: str, parser: Parser, context: FileContext) -> ColumnSpec:
    if part not in ("date", "counter"):
        return ColumnSpec(name, "time", CategoryParser())
    if isinstance(parser, DateParser):  # fitted again, since an ambiguous order now matters
        parser = DateParser.fit(context.table[name], context, parser.has_week_numbers)
    return ColumnSpec(name, "time", parser)


def _infer_value_columns(
    parsers: Mapping[str, Parser], overrides: SeriesOverrides, context: FileContext
) -> dict[str, ColumnSpec]:
    """Return the specs of the columns that give no time and no ID, with the targets first."""
    table = context.table
    numbers = [name for name, parser in parsers.items() if _is_quantity(parser)]
    targets = overrides.targets or [name for name in numbers if name not in overrides.known]
    if (not overrides.targets and len(targets) != 1) or not set(targets) <= set(numbers):
        choices = summarise(numbers) or "none"
        raise UsageError(f"Set data.target to a column of numbers. {table.path.name} has: {choices}.")
    table_overrides = TableOverrides(targets, missing_values=overrides.missing_values)
    specs = {}
    for name in dict.fromkeys([*targets, *parsers]):
        role: Role = "target" if name in targets else "input"
        is_declared = name in targets or name in overrides.known
        reason = "" if is_declared else _get_exclusion_reason(table[name], parsers[name], table, overrides)
        if reason:
            specs[name] = ColumnSpec(name, "ignored", reason=reason)
        elif name in numbers:
            specs[name] = add_missing_numbers(table[name], role, parsers[name], table_overrides, context)
        else:
            specs[name] = ColumnSpec(name, role, CategoryParser())
    return specs


def _get_exclusion_reason(column: RawColumn, parser: Parser, table: RawTable, overrides: SeriesOverrides) -> str:
    if isinstance(parser, DateParser):
        return "dates; data.date sorts by them"
    if not _is_quantity(parser):
        return "not numbers; data.id or data.known uses it"
    if overrides.pretrained_field:
        return "" if column.name in overrides.pretrained_field.names else "not an input of model.start_from"
    exclusion = infer_exclusion(column, parser, table, is_only_input=False)
    if exclusion is None:
        return ""
    return "numbers the rows; data.date sorts by it" if exclusion.role == "id" else exclusion.reason


def _validate_pretrained_field(field: Series, spec: SeriesSpec) -> None:
    if field.date and not spec.time.is_dated:
        raise UsageError("The model to start from takes dates, and this file has none.")
    if set(spec.known_channels) != set(field.known):
        raise UsageError(f"The model to start from needs data.known to give: {summarise(field.known) or 'none'}.")
    unshared_names = sorted(set(spec.channels) ^ set(field.names))
    if unshared_names:
        raise UsageError(f"The model and the file don't share the column '{unshared_names[0]}'.")
