"""Finds totals that have no known label, by arithmetic alone."""

import numpy as np
import pandas as pd

from trainer.data.io.raw_table import RawTable

SUM_TOLERANCE = 0.005  # relative, since the terms are shown rounded
MEAN_TOLERANCE = 0.01
MIN_SUM_TO_TERM_RATIO = 2.5  # of a sum to its largest term, which rules out a growing sequence
PREFIX_ROWS = 1000


def find_unlabelled_totals(table: RawTable, numbers: list[np.ndarray], is_labelled: np.ndarray) -> np.ndarray:
    """Return the rows that are sums of the rows since the last such one, or of all others; and means beside them."""
    is_total = np.zeros(len(table), bool)
    rows = np.flatnonzero(~is_labelled & ~table.has_problem)
    if len(rows) > 2 * PREFIX_ROWS and not any(map(_has_long_sum, numbers)):
        first_values = np.stack([column[rows[:PREFIX_ROWS]] for column in numbers], 1)
        if not _find_subtotals(first_values, _find_irregular_rows(table, rows[:PREFIX_ROWS])).any():
            return is_total
    values = np.stack([column[rows] for column in numbers], 1)
    is_irregular = _find_irregular_rows(table, rows)
    is_sum = _find_subtotals(values, is_irregular)
    terms = np.where(is_sum[:, None], 0, np.nan_to_num(values))
    if len(terms) > 1:
        magnitudes = np.abs(terms)
        second_largest = np.partition(magnitudes, -2, axis=0)[-2]
        term_counts = np.count_nonzero(terms, 0) - 1
        is_sum |= _is_unlabelled_sum(values, terms.sum(0) - terms, term_counts, second_largest, is_irregular)
    terms = values[~is_sum]
    is_mean = is_close_to_mean(values, np.nansum(terms, 0), np.isfinite(terms).sum(0))
    is_total[rows] = is_sum
    is_beside_sum = np.convolve(is_total | is_labelled, [1, 0, 1])[1:-1] > 0
    is_total[rows] |= is_mean & is_beside_sum[rows] & is_irregular
    return is_total


def is_close_to_mean(values: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return which rows of (rows, columns) `values` equal `sums / counts` in nearly all of their filled columns."""
    is_equal = np.isclose(values, sums / counts.clip(min=1), rtol=MEAN_TOLERANCE, atol=0.005) & (counts > 2)
    return is_equal.any(1) & (is_equal.sum(1) >= 0.8 * np.isfinite(values).sum(1))


def _has_long_sum(values: np.ndarray) -> bool:
    """Return whether a value is the sum of very many before it, or of all others. This spares most long columns."""
    min_sum = 0.25 * np.nansum(np.abs(values[:PREFIX_ROWS]))
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) <= min_sum:
        return False
    sums = np.nancumsum(values)
    rows = np.flatnonzero(np.abs(values) > min_sum)
    doubled = 2 * values[rows]
    return bool((np.isclose(doubled, sums[rows], SUM_TOLERANCE) | np.isclose(doubled, sums[-1], SUM_TOLERANCE)).any())


def _find_irregular_rows(table: RawTable, rows: np.ndarray) -> np.ndarray:
    """Return which of `rows` have a blank in a column that is mostly filled, or a label found nowhere else."""
    is_irregular = np.zeros(len(rows), bool)
    for column in list(table.columns.values())[:50]:
        if column.plain_numbers is not None:
            is_blank = np.isnan(column.plain_numbers[rows])
            is_irregular |= is_blank & (is_blank.mean() < 0.3)
        elif column.is_string:
            counts = pd.Series(np.bincount(column.codes))
            is_unusual = ((column.distinct == "") | (counts == 1)).to_numpy()[column.codes[rows]]
            is_irregular |= is_unusual & (is_unusual.mean() < 0.3)
    return is_irregular


def _find_subtotals(values: np.ndarray, is_irregular: np.ndarray) -> np.ndarray:
    is_subtotal = np.zeros(len(values), bool)
    start = 0
    block_size = 64
    while start < len(values):
        block = values[start : start + block_size]
        terms = np.concatenate([np.zeros_like(block[:1]), np.nan_to_num(block[:-1])])
        largest_terms = np.maximum.accumulate(np.abs(terms))
        block_irregular = is_irregular[start : start + block_size]
        is_sum = _is_unlabelled_sum(block, terms.cumsum(0), (terms != 0).cumsum(0), largest_terms, block_irregular)
        if is_sum.any():
            start += int(is_sum.argmax()) + 1
            is_subtotal[start - 1] = True
            block_size = 64
        elif start + block_size >= len(values):
            break
        else:
            block_size *= 4
    return is_subtotal


def _is_unlabelled_sum(
    values: np.ndarray, sums: np.ndarray, counts: np.ndarray, largest_terms: np.ndarray, is_irregular: np.ndarray
) -> np.ndarray:
    """Return which rows equal `sums` in more columns, or more exactly, than chance explains."""
    is_large = (np.abs(values) >= MIN_SUM_TO_TERM_RATIO * largest_terms) & (counts >= 3)
    is_close = is_large & np.isclose(values, sums, rtol=SUM_TOLERANCE, atol=0)
    close_counts = is_close.sum(1)
    has_majority = close_counts >= np.isfinite(values).sum(1) / 2
    term_counts = np.where(is_close, counts, 0).max(1)
    is_exact = (is_close & np.isclose(values, sums, rtol=1e-6, atol=0)).any(1)
    in_several_columns = (close_counts > 1) & has_majority & (is_irregular | (term_counts >= 8))
    return in_several_columns | (
        is_exact & (term_counts >= np.where(is_irregular, 8, 20)) & (is_irregular | has_majority)
    )
