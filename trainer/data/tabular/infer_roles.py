"""Infers which columns are not inputs: constants, IDs and the group column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.column_names import (
    AMBIGUOUS_PERSON_WORDS,
    get_person_word,
    is_item_name,
    is_key_name,
    is_numbering_name,
    is_sequence_name,
    split_words,
)
from trainer.data.tabular.infer_types import is_free_text
from trainer.data.tabular.parsers import CategoryParser, NumberParser, Parser
from trainer.data.tabular.spec import ColumnSpec
from trainer.schema.names import usual_spellings

MIN_CODED_GROUPS = 6
MIN_NAMED_GROUPS = 15
NUMBERED_PERSON_WORDS = {"id", "subject", "subj", "participant", "patient", "speaker"}  # unlike `child`, never a count
MIN_ITEMS = 10
MIN_UNIQUE_VALUES = 10  # with fewer, any column may be all different by chance
MIN_LEARNABLE_COUNT = 5  # rows of one category
MIN_LEARNABLE_FRACTION = 0.1  # of the rows, in such categories


def infer_exclusion(column: RawColumn, parser: Parser, table: RawTable, is_only_input: bool) -> ColumnSpec | None:
    """Return the spec of a column that is constant or an ID. Any other is an input, however well it predicts."""
    if isinstance(parser, CategoryParser):
        return _infer_category_exclusion(column)
    if parser.feature_kind == "category":
        return None
    values = parser.parse(column)
    is_present = ~np.isnan(values)
    if not is_present.any():
        return ColumnSpec(column.name, "ignored", reason="empty")
    if len(values) > 1 and is_present.all() and (values == values[0]).all():
        return ColumnSpec(column.name, "ignored", reason="constant")
    if isinstance(parser, NumberParser) and not is_only_input and _is_row_id(column.name, values, table):
        return ColumnSpec(column.name, "id", reason="an ID; data.numbers keeps it")
    return None


def _infer_category_exclusion(column: RawColumn) -> ColumnSpec | None:
    counts = column.counts
    if counts.empty:
        return ColumnSpec(column.name, "ignored", reason="empty")
    if len(counts) <= MIN_UNIQUE_VALUES and counts.sum() == len(column) > 1:
        spellings = usual_spellings(counts.to_dict(), apart_if_common=True)
        return ColumnSpec(column.name, "ignored", reason="constant") if len(set(spellings.values())) == 1 else None
    is_learnable = counts[counts >= MIN_LEARNABLE_COUNT].sum() >= MIN_LEARNABLE_FRACTION * counts.sum()
    if is_learnable or len(counts) <= max(MIN_UNIQUE_VALUES, counts.sum() / 2):
        return None
    if is_free_text(column):
        return ColumnSpec(column.name, "ignored", reason="free text, which model=ensemble reads")
    return ColumnSpec(column.name, "id", reason="nearly all different; data.categories or data.texts keeps it")


def _is_row_id(name: str, values: np.ndarray, table: RawTable) -> bool:
    """Return whether integers are unique and named as an ID, or are just the numbers of the rows."""
    if (values[:100] % 1 > 0).any():
        return False
    present_values = np.sort(values[~np.isnan(values)])
    unique_count = 1 + np.count_nonzero(np.diff(present_values))
    if unique_count <= MIN_UNIQUE_VALUES or (np.floor(present_values) < present_values).any():
        return False
    if is_key_name(name):
        return bool(unique_count > len(present_values) / 2)
    if split_words(name) in (["number"], ["num"], ["index"]):  # which may also name a count or a price index
        return bool(unique_count == len(present_values) > np.ptp(present_values) / 3)
    if is_numbering_name(name) or (name == "column 1" and table.dialect.has_header):  # as pandas writes its index
        return bool(unique_count > 0.995 * len(present_values))
    if is_sequence_name(name) or not _is_row_range(values):
        return False
    # A table has one row order, so of columns that number the rows differently, an unnamed one is a ranking.
    other_columns = (column.plain_numbers for column in table.columns.values() if column.plain_numbers is not None)
    return not any(_is_row_range(other) and np.ptp(other - values) > 0 for other in other_columns)


def _is_row_range(values: np.ndarray) -> bool:
    """Return whether the values are 0 to N - 1, or 1 to N, in any order."""
    first = values.min()
    return first in (0, 1) and values.max() - first + 1 == len(values) and len(pd.unique(values)) == len(values)


def find_group_column(columns: Sequence[RawColumn]) -> tuple[str | None, list[str]]:
    """Return the column that names a person with several rows, and the columns that form a ratings matrix instead."""
    group_counts = {column.name: count for column in columns if (count := _count_people(column))}
    if not group_counts:
        return None, []
    name = min(group_counts, key=group_counts.__getitem__)
    people = next(column for column in columns if column.name == name)
    items = [column.name for column in columns if column.name not in group_counts and _is_crossed(people, column)]
    return (None, [name, *items]) if items else (name, [])


def _count_people(column: RawColumn) -> int:
    """Return the number of people in a column that is named as a person and has codes that repeat, and else 0."""
    person_word = get_person_word(column.name)
    if not person_word or not 0 < column.distinct_count <= 0.9 * len(column):
        return 0
    if match_pattern(column.sample, r"-?\d*[.,]\d*[1-9]\d*").any():
        return 0
    has_suffix = split_words(column.name) != [person_word]
    are_codes = match_pattern(column.sample, r"\S*\d\S*").mean() > 0.9
    if person_word in AMBIGUOUS_PERSON_WORDS and not (are_codes or has_suffix):
        return 0
    person_count = len(column.present_counts)
    row_count = len(column) if is_written_once(column) else column.present_counts.sum()
    may_be_count = column.plain_numbers is not None and not has_suffix and person_word not in NUMBERED_PERSON_WORDS
    min_count = MIN_CODED_GROUPS if are_codes and not may_be_count else MIN_NAMED_GROUPS
    return person_count if min_count <= person_count <= 0.9 * row_count else 0


def is_written_once(column: RawColumn) -> bool:
    """Return whether each person is named on their first row alone, as in a report."""
    is_sparse = column.counts.sum() < 0.7 * len(column) and column.counts.max() == 1
    return bool(is_sparse and get_person_word(column.name) and column.text[0].as_py())


def _is_crossed(people: RawColumn, items: RawColumn) -> bool:
    """Return whether items recur across people, and each pair occurs at most once."""
    if not is_item_name(items.name) or not MIN_ITEMS <= len(items.counts) <= len(items) / 2:
        return False
    pairs = people.codes.astype(np.int64) * len(items.distinct) + items.codes
    return len(pd.unique(pairs)) >= 0.99 * len(pairs)
