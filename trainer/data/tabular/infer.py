"""`infer_table_spec`: every guess about a table's columns is made here, once, from the training file."""

import re
from dataclasses import replace

import numpy as np

from trainer.data.images.finder import is_image_column
from trainer.data.io.raw_column import RawColumn
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.apply import RESERVED_NAME, mask_missing_values
from trainer.data.tabular.infer_roles import find_group_column, infer_exclusion
from trainer.data.tabular.infer_targets import infer_target_parser
from trainer.data.tabular.infer_types import (
    MAX_CODES,
    MIN_PHRASE_WORDS,
    detect_missing_sentinel,
    has_week_numbers,
    infer_parser,
    is_free_text,
)
from trainer.data.tabular.parsers import (
    BooleanParser,
    CategoryParser,
    DateParser,
    DurationParser,
    FileContext,
    ImageParser,
    NumberParser,
    Parser,
    TextParser,
)
from trainer.data.tabular.parsers.lists import is_list_column
from trainer.data.tabular.spec import FEATURES_INPUT, ColumnSpec, DeclaredType, Role, TableOverrides, TableSpec
from trainer.errors import UsageError, plural, summarise
from trainer.values import ParseOptions


def infer_table_spec(table: RawTable, overrides: TableOverrides, options: ParseOptions, notes: list[str]) -> TableSpec:
    """Return each column's role and parser. The result does not depend on the order of the rows.

    Args:
        table: The training file's usable rows.
        overrides: What is already decided. Its column names are looked up as the user typed them.
        options: The user's settings for ambiguous cells.
        notes: Receives what the user should know.
    """
    overrides = _resolve_names(table, overrides)
    table = mask_missing_values(table, overrides.missing_values or [])
    context = FileContext(table, options, notes)
    specs = {name: ColumnSpec(name, "ignored", reason="data.ignore") for name in overrides.ignored}
    specs |= {spec.name: replace(spec, parser=_adapt_parser(spec, context)) for spec in overrides.fixed_inputs}
    if taken := [name for name in specs if name in overrides.targets and name not in overrides.ignored]:
        raise UsageError(f"'{taken[0]}' is an input of model.start_from's run, so it can't be a target.")
    candidates = [name for name in table.columns if name not in specs and name not in overrides.targets]
    group, declared_types = _infer_group(table, candidates, overrides)
    if group and group not in declared_types:
        specs[group] = ColumnSpec(
            group, "group", CategoryParser(), "the group column; data.group=null makes it an input"
        )
    declared_types |= _infer_media_types(table, [name for name in candidates if name not in specs], overrides)
    for name in candidates:
        if name not in specs:
            specs[name] = _infer_input(table[name], declared_types.get(name), len(candidates) == 1, overrides, context)
    input_specs = [specs[name] for name in table.columns if name in specs and name not in overrides.targets]
    columns = [*input_specs, *_infer_targets(input_specs, overrides, context)]
    if overrides.split_by:
        columns = _add_split_parser(columns, table[overrides.split_by], context)
    spec = TableSpec(columns, table.dialect, overrides.missing_values or [], overrides.split_by, group_column=group)
    if not spec.select("input"):
        reasons = summarise([f"{name} ({reason})" for name, reason in spec.describe_unused_columns().items()])
        advice = " For sentences, use data=text." if "text" in reasons else ""
        raise UsageError(f"{table.path.name} has no column to learn from: {reasons or 'only the target'}.{advice}")
    return spec


def _resolve_names(table: RawTable, overrides: TableOverrides) -> TableOverrides:
    """Replace each typed name by the column's own, and raise for one that the table lacks."""
    if not overrides.targets:
        raise UsageError(f"Set data.target. {table.path.name} has: {summarise(list(table.columns))}.")
    has_named_group = overrides.group not in (None, "auto")
    if has_named_group and overrides.split_by:
        raise UsageError("data.group and data.split_by are two ways to split. Choose one.")
    ignored = [table[name].name for name in overrides.ignored]
    fixed_inputs = [replace(spec, name=table[spec.name].name) for spec in overrides.fixed_inputs]
    if taken := [spec.name for spec in fixed_inputs if spec.name in ignored]:
        raise UsageError(f"'{taken[0]}' is an input of model.start_from's run, so it can't be in data.ignore.")
    return replace(
        overrides,
        targets=[table[name].name for name in overrides.targets],
        ignored=ignored,
        types={table[name].name: declared_type for name, declared_type in overrides.types.items()},
        input_names={table[name].name: input_name for name, input_name in overrides.input_names.items()},
        group=table[str(overrides.group)].name if has_named_group else overrides.group,
        split_by=overrides.split_by and table[overrides.split_by].name,
        fixed_inputs=fixed_inputs,
    )


def _adapt_parser(spec: ColumnSpec, context: FileContext) -> Parser | None:
    return spec.parser and spec.parser.adapt(context.table[spec.name], context)


def _infer_group(
    table: RawTable, candidates: list[str], overrides: TableOverrides
) -> tuple[str | None, dict[str, DeclaredType]]:
    """Return the group column, and the declared types, with the IDs of a ratings matrix as categories."""
    declared_types = dict(overrides.types)
    if overrides.group in overrides.targets and overrides.group != "auto":
        raise UsageError(f"data.group can't be the target, '{overrides.group}'.")
    if overrides.group != "auto":
        return overrides.group, declared_types
    if overrides.split_by:
        return None, declared_types
    names = [name for name in table.columns if name in candidates or name in overrides.ignored]
    group, rating_columns = find_group_column([table[name] for name in names if name not in declared_types])
    if rating_columns and overrides.unused_reason:
        return rating_columns[0], declared_types
    declared_types |= {name: "category" for name in rating_columns if (table[name].counts > 1).sum() <= MAX_CODES}
    return group, declared_types


def _infer_media_types(table: RawTable, names: list[str], overrides: TableOverrides) -> dict[str, DeclaredType]:
    """Return the columns of images and of free text, if the model reads such."""
    types: dict[str, DeclaredType] = {}
    columns = [table[name] for name in names if name not in overrides.types and not overrides.fixed_inputs]
    if "image" in overrides.accepted_types:
        types |= {column.name: "image" for column in columns if is_image_column(column, table.path)}
    if "text" in overrides.accepted_types:
        phrases = [column for column in columns if column.name not in types and is_free_text(column, MIN_PHRASE_WORDS)]
        phrases = [column for column in phrases if len(column.counts) > column.counts.sum() / 2]
        phrases = [column for column in phrases if not is_list_column(column)]
        # Short phrases alone may be people's names, which are not worth an encoder.
        if "text" in overrides.types.values() or any(map(is_free_text, phrases)):
            types |= {column.name: "text" for column in phrases}
    return types


def _infer_input(
    column: RawColumn,
    declared_type: DeclaredType | None,
    is_only_input: bool,
    overrides: TableOverrides,
    context: FileContext,
) -> ColumnSpec:
    if declared_type in ("text", "image"):
        is_reserved = column.name == FEATURES_INPUT or RESERVED_NAME.fullmatch(column.name)
        input_name = overrides.input_names.get(column.name, f"{column.name} column" if is_reserved else column.name)
        parser = TextParser() if declared_type == "text" else ImageParser()
        return ColumnSpec(column.name, "input", parser, input_name=input_name)
    if declared_type:
        return add_missing_numbers(column, "input", fit_parser(column, declared_type, context), overrides, context)
    if column.name in overrides.exclusions:
        return ColumnSpec(column.name, "ignored", reason=overrides.exclusions[column.name])
    if overrides.fixed_inputs or overrides.unused_reason:
        return ColumnSpec(column.name, "ignored", reason=overrides.unused_reason or "not an input of model.start_from")
    try:
        inferred_parser = infer_parser(column, context)
    except UsageError as error:
        if not overrides.skips_ambiguous_columns:
            raise
        return ColumnSpec(column.name, "ignored", reason=re.split(r"\. ", str(error))[0])
    exclusion = infer_exclusion(column, inferred_parser, context.table, is_only_input)
    return exclusion or add_missing_numbers(column, "input", inferred_parser, overrides, context)


def fit_parser(column: RawColumn, declared_type: DeclaredType, context: FileContext) -> Parser:
    """Fit the parser of a column whose type the user has declared."""
    if declared_type == "date":
        return DateParser.fit(column, context, has_week_numbers(column))
    if declared_type == "category":
        return BooleanParser.fit(column) or CategoryParser()
    parser = NumberParser.fit(column, context)
    return DurationParser.fit(column) if np.isnan(parser.parse(column)).all() else parser


def add_missing_numbers(
    column: RawColumn, role: Role, parser: Parser, overrides: TableOverrides, context: FileContext
) -> ColumnSpec:
    """Return the column's spec, with the declared numbers that stand for a missing value, or else a detected one."""
    if not isinstance(parser, NumberParser):
        return ColumnSpec(column.name, role, parser)
    if overrides.missing_values is not None:
        numbers = [float(value) for value in overrides.missing_values if not isinstance(value, str)]
        return ColumnSpec(column.name, role, parser, missing_numbers=numbers)
    values = parser.parse(column)
    sentinel = detect_missing_sentinel(values, is_target=role == "target")
    if sentinel is None:
        return ColumnSpec(column.name, role, parser)
    context.notes.append(
        f"In '{column.name}', {sentinel:g} is far from all other values, and counts as missing in "
        f"{plural(int((values == sentinel).sum()), 'row')}. data.missing declares such values, and data.missing=[] "
        "keeps them."
    )
    return ColumnSpec(column.name, role, parser, missing_numbers=[sentinel])


def _infer_targets(input_specs: list[ColumnSpec], overrides: TableOverrides, context: FileContext) -> list[ColumnSpec]:
    def get_numeric_inputs() -> dict[str, np.ndarray]:
        parsers = {spec.name: spec.parser for spec in input_specs if isinstance(spec.parser, NumberParser | DateParser)}
        return {name: parser.parse(context.table[name]) for name, parser in parsers.items()}

    specs = []
    for name in overrides.targets:
        parser, reason = infer_target_parser(context.table[name], overrides, context, get_numeric_inputs)
        specs.append(
            replace(add_missing_numbers(context.table[name], "target", parser, overrides, context), reason=reason)
        )
    if overrides.task == "regression" and not any(
        spec.parser and spec.parser.feature_kind == "number" for spec in specs
    ):
        raise UsageError(f"A regression needs a target of numbers, and {', '.join(overrides.targets)} has classes.")
    return specs


def _add_split_parser(columns: list[ColumnSpec], column: RawColumn, context: FileContext) -> list[ColumnSpec]:
    """Give the column of `data.split_by` a parser, even if it is not an input."""
    index = next(index for index, spec in enumerate(columns) if spec.name == column.name)
    parser = columns[index].parser or infer_parser(column, context)
    if not isinstance(parser, NumberParser | DateParser | DurationParser):
        raise UsageError(f"data.split_by needs a column of dates or numbers, and '{column.name}' is neither.")
    return [*columns[:index], replace(columns[index], parser=parser), *columns[index + 1 :]]
