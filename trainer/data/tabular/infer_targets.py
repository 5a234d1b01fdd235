"""Infers which column is the target, and whether a target holds classes or a quantity."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from trainer.data.io.raw_column import RawColumn
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.column_names import split_words
from trainer.data.tabular.infer_types import MIN_PHRASE_WORDS, has_leading_zeros, infer_parser, is_free_text
from trainer.data.tabular.parsers import (
    BooleanParser,
    ClassParser,
    DurationParser,
    FileContext,
    IndicatorParser,
    LabelListParser,
    NumberParser,
    Parser,
    VectorParser,
)
from trainer.data.tabular.parsers.lists import is_list_column
from trainer.data.tabular.spec import TableOverrides
from trainer.errors import UsageError, summarise

MAX_SPARSE_CLASSES = 5  # distinct integers that are classes however far apart they are
MAX_CONSECUTIVE_CLASSES = 20
MAX_CODED_CLASSES = 200
CLASS_WORDS = {"id", "class", "label", "code", "category", "type", "group", "cluster"}
CJK_CLASS = re.compile("(类别|類別|分类|分類|분류)$")
TARGET_NAME = re.compile(r"(?i)labels?|class|category|target")

type NumericInputs = Callable[[], dict[str, np.ndarray]]


def choose_target(table: RawTable, candidates: Sequence[str]) -> str:
    """Return the only candidate, or the only one that is named like a target."""
    names = candidates if len(candidates) == 1 else [name for name in candidates if TARGET_NAME.fullmatch(name)]
    if len(names) != 1:
        raise UsageError(f"Set data.target. {table.path.name} has: {summarise(list(table.columns))}.")
    return names[0]


def find_text_columns(table: RawTable, candidates: Sequence[str], has_target: bool) -> list[str]:
    """Return the column with the longest cells, and any others of free text that can't be the target."""
    mean_lengths = {name: table[name].to_series().str.len().mean() for name in candidates}
    longest = max(mean_lengths, key=mean_lengths.__getitem__, default=None)
    names = [name for name in candidates if name == longest or _is_other_text(table[name])]
    return names if has_target or len(names) < len(candidates) or longest is None else [longest]


def _is_other_text(column: RawColumn) -> bool:
    is_varied = is_free_text(column, MIN_PHRASE_WORDS) and not is_list_column(column)
    return is_varied and not TARGET_NAME.fullmatch(column.name) and len(column.counts) > column.counts.sum() / 2


def infer_target_parser(
    column: RawColumn, overrides: TableOverrides, context: FileContext, get_numeric_inputs: NumericInputs
) -> tuple[Parser, str]:
    """Return a target's parser, and a line for the header where another reading is possible."""
    if overrides.label_separator:
        return LabelListParser(overrides.label_separator, is_list_column(column)), ""
    declared_type = overrides.types.get(column.name)
    if declared_type == "category" or (overrides.task == "classification" and not declared_type):
        return _infer_class_parser(column, overrides)
    parser = NumberParser.fit(column, context) if column.plain_numbers is not None else infer_parser(column, context)
    if isinstance(parser, IndicatorParser):
        return LabelListParser.fit(column), f"{column.name} holds lists, so a row may have several labels"
    if isinstance(parser, VectorParser):
        raise UsageError(
            f"The target '{column.name}' holds {parser.length} numbers in each cell. Give each number its own column, "
            "or, if they are labels, set data.labels=';'."
        )
    if not isinstance(parser, NumberParser | DurationParser):
        if declared_type == "number":
            raise UsageError(f"The target '{column.name}' doesn't hold numbers, so it can't be learned by regression.")
        return _infer_class_parser(column, overrides)
    if declared_type or overrides.task == "regression" or isinstance(parser, DurationParser):
        return parser, ""
    return _infer_numeric_task(column, parser, overrides, get_numeric_inputs)


def _infer_class_parser(column: RawColumn, overrides: TableOverrides) -> tuple[Parser, str]:
    counts = column.counts
    if len(column) > 2 * MAX_CONSECUTIVE_CLASSES and len(counts) > 0.9 * len(column):
        raise UsageError(f"The target '{column.name}' is text that differs in nearly every row, so it has no classes.")
    parser = ClassParser.fit(column, detects_missing=overrides.missing_values is None)
    missing_labels = counts.index.difference([*column.present_counts.index, *parser.kept_labels])
    reason = ""
    if len(missing_labels):
        reason = f"in {column.name}, {', '.join(missing_labels)} is a missing label; data.missing=[] makes it a class"
    elif "NA" in parser.kept_labels and overrides.missing_values is None:
        reason = f"in {column.name}, NA is a class among similar codes; data.missing=NA makes it a missing label"
    boolean_parser = None if parser.kept_labels else BooleanParser.fit(column)
    return boolean_parser or parser, reason


def _infer_numeric_task(
    column: RawColumn, parser: NumberParser, overrides: TableOverrides, get_numeric_inputs: NumericInputs
) -> tuple[Parser, str]:
    values = parser.parse(column)
    if len(np.unique(values[:10_000])) > MAX_CODED_CLASSES + 1:  # which spares hashing a long column
        return parser, ""
    class_count = len(column.present_counts)
    if class_count > min(MAX_CODED_CLASSES, max(2, len(column) / 4)):
        return parser, ""
    if has_leading_zeros(column, r"0\d+") or column.present_counts.index.str.fullmatch(r"0\d+").any():
        return _infer_class_parser(column, overrides)
    distinct = np.unique(values[~np.isnan(values)])
    if not len(distinct) or (distinct % 1).any():
        return parser, ""
    is_consecutive = np.ptp(distinct) < 2 * len(distinct)
    are_classes = (
        len(distinct) <= (MAX_CONSECUTIVE_CLASSES if is_consecutive else MAX_SPARSE_CLASSES)
        or _is_class_name(column.name)
        or (is_consecutive and _is_unordered(values, get_numeric_inputs()))
    )
    if not are_classes:
        return (
            parser,
            f"the {class_count} values of {column.name} are a quantity; data.task=classification changes that",
        )
    class_parser, reason = _infer_class_parser(column, overrides)
    task_reason = f"the {class_count} values of {column.name} are classes; data.task=regression changes that"
    return class_parser, "; ".join(filter(None, [task_reason if len(distinct) > 2 else "", reason]))


def _is_class_name(name: str) -> bool:
    words = split_words(name)
    return bool((CLASS_WORDS & set(words[-1:]) and "of" not in words) or CJK_CLASS.search(name))


def _is_unordered(values: np.ndarray, numeric_inputs: dict[str, np.ndarray]) -> bool:
    """Return whether the inputs' means differ between the values, and no less between neighbouring values."""
    inputs = pd.DataFrame(numeric_inputs)
    if inputs.empty:
        return False
    groups = ((inputs - inputs.mean()) / inputs.std()).fillna(0).groupby(values)
    means = groups.mean()[groups.size() >= 5]
    expected_variance = (1 / groups.size()[means.index]).mean() * inputs.shape[1]
    variance = means.var().sum()
    neighbour_variance = (means.diff() ** 2).mean().sum() / 2
    return bool(variance > 4 * expected_variance and neighbour_variance > 0.6 * variance)
