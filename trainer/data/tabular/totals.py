"""Finds the rows of totals, subtotals and averages that people add to a table. Arithmetic must confirm each."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from trainer.data.io.raw_column import format_cell, match_pattern
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.column_names import is_key_name
from trainer.data.tabular.parsers.amounts import find_decimal_evidence, split_amounts
from trainer.data.tabular.parsers.number import NumberParser, find_unit
from trainer.data.tabular.unlabelled_totals import SUM_TOLERANCE, find_unlabelled_totals, is_close_to_mean

TOTAL_PROBLEM = "a total or an average"
SUM_WORDS = r"(?:grand |sub-?)?totals?|totale?s?|summe?|gesamt|[合总總小]?[\s　]*[计計]|[합총소]?\s*계"
MEAN_WORDS = r"average|mean|avg"
OTHER_STATISTICS = (
    r"median|max(?:imum)?|min(?:imum)?|std|stdev|count|..?率|..?人[数數]|最[高低大小][分值]?|[标標][准準]差|中位[数數]"
    r"|중앙값|최[고저대소][점값]?|표준편차"
)
SUM_LABEL = (
    rf"(?i)(?:.{{0,30}} )?(?:{SUM_WORDS})(?:[ :.：].{{0,30}})?|.{{0,8}}(?:[合总總小]\s*[计計]|[합총소]\s*계).{{0,4}}"
)
MEAN_LABEL = rf"(?i)(?:.{{0,30}} )?(?:{MEAN_WORDS})(?:[ :.].{{0,30}})?|.{{0,8}}(?:平\s*均|均值|평\s*균).{{0,4}}"
OTHER_LABEL = rf"(?i)(?:{OTHER_STATISTICS})\.?:?"
MAX_SUM_FRACTION = 0.35  # of a table's rows, as with a subtotal for every two
MAX_STATISTIC_FRACTION = 0.1
MAX_NUMERIC_COLUMNS = 20  # more would add nothing to the evidence


def find_total_rows(
    table: RawTable,
    known_categories: Mapping[str, Collection[str]] | None = None,
    preceding_sums: Mapping[str, float] | None = None,
) -> np.ndarray:
    """Return a mask of the rows that summarise others.

    Args:
        table: All rows of a file, or in prediction a batch of them.
        known_categories: In prediction, each column's categories, which label no total. Without it, a total needs
            no label if its arithmetic is unmistakable.
        preceding_sums: Of each numeric column over the earlier batches.
    """
    is_total = np.zeros(len(table), bool)
    label_groups = _find_label_groups(table, known_categories or {})
    if (len(table) < 3 and not preceding_sums) or (known_categories is not None and not label_groups):
        return is_total
    numbers = {name: values for name, values in parse_numeric_columns(table).items() if not is_key_name(name)}
    if label_groups:
        values = np.stack(list(numbers.values()), 1) if numbers else np.empty((len(table), 0))
        offsets = np.array([preceding_sums.get(name, np.nan) for name in numbers]) if preceding_sums else None
        is_total = _find_labelled_totals(table, values, label_groups, offsets)
    if known_categories is None and numbers:
        is_total |= find_unlabelled_totals(table, list(numbers.values()), is_total)
    return is_total & ~table.has_problem


def parse_numeric_columns(table: RawTable, max_count: int = MAX_NUMERIC_COLUMNS) -> dict[str, np.ndarray]:
    """Return the first columns that are mostly numbers. No spec exists yet, since totals would distort it."""
    numbers = {}
    for name, column in table.columns.items():
        if column.plain_numbers is not None:
            numbers[name] = column.plain_numbers
        elif column.is_string and match_pattern(column.sample, r".{0,4}\d.{0,30}").sum() > len(column.sample) / 2:
            decimal_mark = find_decimal_evidence(column).proven_mark or ("," if table.dialect.delimiter == ";" else ".")
            parser = NumberParser(decimal_mark, find_unit(split_amounts(column.sample)))
            if np.isfinite(parser.parse_cells(column.sample)).mean() > 0.5:
                numbers[name] = parser.parse(column)
        if len(numbers) == max_count:
            break
    return numbers


def _find_label_groups(table: RawTable, known: Mapping[str, Collection[str]]) -> list[tuple[str, np.ndarray]]:
    """Return, for each column and kind of label that is rare in it, the pattern and a mask of the rows."""
    groups = []
    for name, column in table.columns.items():
        if not column.is_string or column.plain_numbers is not None:
            continue
        for pattern in (SUM_LABEL, MEAN_LABEL, OTHER_LABEL):
            is_label = match_pattern(column.distinct, pattern)
            if is_label.any():
                has_label = (is_label & ~column.distinct.isin(known.get(name, ())).to_numpy())[column.codes]
                max_fraction = MAX_SUM_FRACTION if pattern == SUM_LABEL else MAX_STATISTIC_FRACTION
                if 0 < has_label.sum() <= max(3 if pattern == OTHER_LABEL else 1, max_fraction * len(table)):
                    groups.append((pattern, has_label))
    return groups


def _find_labelled_totals(
    table: RawTable, values: np.ndarray, groups: list[tuple[str, np.ndarray]], preceding_sums: np.ndarray | None
) -> np.ndarray:
    """Return the rows of each group of labels of which most add up, or are adjacent to a row that does."""
    is_candidate = np.any([has_label for _, has_label in groups], axis=0)
    rows = np.flatnonzero(is_candidate)
    run_indices = np.cumsum(np.diff(rows, prepend=-2) > 1) - 1  # adjacent candidates form one run
    is_sum, is_mean = _compare_with_blocks(values, rows, run_indices, preceding_sums)
    is_confirmed = np.zeros(len(rows), bool)
    for pattern, has_label in groups:
        is_confirmed |= has_label[rows] & {SUM_LABEL: is_sum, MEAN_LABEL: is_mean}.get(pattern, False)
    is_confirmed[-1] |= rows[-1] == len(table) - 1 and _is_bare_label(table, rows[-1])
    is_in_confirmed_run = np.isin(run_indices, run_indices[is_confirmed])
    is_total = np.zeros(len(values), bool)
    for _, has_label in groups:
        if is_in_confirmed_run[has_label[rows]].mean() > 0.5:
            is_total[rows[has_label[rows] & is_in_confirmed_run]] = True
    return is_total


def _compare_with_blocks(
    values: np.ndarray, rows: np.ndarray, run_indices: np.ndarray, preceding_sums: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return which of the candidate `rows` are a sum, and which a mean, of a block of the other rows."""
    terms = values.copy()
    terms[rows] = np.nan
    largest_terms = np.fmax.reduce(np.abs(terms), initial=0)
    edges = np.concatenate([[0], rows[np.diff(run_indices, prepend=-1) > 0], [len(values)]])
    sums = _get_prefix_sums(np.nan_to_num(terms))[edges]
    counts = _get_prefix_sums(np.isfinite(terms))[edges]
    is_sum = np.zeros(len(rows), bool)
    is_mean = np.zeros(len(rows), bool)
    # The block above, the block below, all rows above, and all rows.
    for start, stop in (
        (run_indices, run_indices + 1),
        (run_indices + 1, run_indices + 2),
        (0, run_indices + 1),
        (0, -1),
    ):
        is_sum |= _is_close_to_sum(values[rows], sums[stop] - sums[start], counts[stop] - counts[start], largest_terms)
        is_mean |= is_close_to_mean(values[rows], sums[stop] - sums[start], counts[stop] - counts[start])
    if preceding_sums is not None:
        is_sum |= _is_close_to_sum(values[rows], sums[-1] + preceding_sums, np.inf, largest_terms)
    return is_sum, is_mean


def _get_prefix_sums(array: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros((1, array.shape[1])), array.cumsum(0)])


def _is_close_to_sum(
    values: np.ndarray, sums: np.ndarray, counts: np.ndarray | float, largest_terms: np.ndarray
) -> np.ndarray:
    """Small integers add up by chance, so a sum matches in most columns, or else exceeds every example."""
    is_equal = np.isclose(values, sums, rtol=SUM_TOLERANCE, atol=0) & (values != 0) & (counts > 1)
    has_majority = is_equal.sum(1) > np.maximum(1, np.isfinite(values).sum(1) / 2)
    is_largest = is_equal & (counts > 2) & (np.abs(values) > largest_terms)
    is_only_column = is_equal & (counts > 2) & (np.isfinite(values).sum(1, keepdims=True) == 1)
    # No example is as large as many others together, so such a total may even be out of date.
    is_stale = (np.abs(values) > 5 * largest_terms) & np.isclose(values, sums, rtol=0.3, atol=0)
    return has_majority | (is_largest | is_only_column | is_stale).any(1)


def _is_bare_label(table: RawTable, row: int) -> bool:
    """Return whether a row holds only the word Total, as when a spreadsheet's formulas were not saved."""
    cells = [cell for array in table.cells.columns if (cell := format_cell(array[row].as_py()))]
    return len(table.columns) > 2 and len(cells) == 1 and bool(re.fullmatch(rf"(?i)(?:{SUM_WORDS}):?", cells[0]))
