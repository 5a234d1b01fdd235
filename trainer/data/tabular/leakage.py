"""Finds what would flatter a table's test score: duplicate rows, and columns that alone decide the target."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from trainer.data.tabular.apply import is_present
from trainer.data.tabular.spec import FEATURES_INPUT
from trainer.schema import Columns

MIN_DISTINCT_ROWS = 30
MIN_VALIDATION_ROWS = 20
FIRST_COLUMN_COUNT = 4  # that are hashed alone, before all are
MAX_LEAKING_ERROR = 0.02  # as a fraction of the trivial predictor's
MAX_DECIDING_ERROR = 0.1
MIN_DECIDING_CATEGORIES = 15


def hash_duplicate_rows(inputs: Sequence[np.ndarray], targets: Iterable[np.ndarray]) -> np.ndarray | None:
    """Return a hash of each row if more rows are equal than chance explains, given how few values the columns have.

    Where the inputs have too few values to tell, the targets may still show the duplicates.
    """
    first_hashes = _combine_hashes(map(pd.util.hash_array, inputs[:FIRST_COLUMN_COUNT]))
    if _count_distinct(first_hashes) == len(first_hashes):  # as nearly always in a table of measurements
        return None
    column_hashes: list[np.ndarray] = []
    for columns in (inputs, targets):
        column_hashes += map(pd.util.hash_array, columns)
        row_hashes = _combine_hashes(column_hashes)
        distinct_count = _count_distinct(row_hashes)
        duplicate_count = len(row_hashes) - distinct_count
        if not duplicate_count:
            return None
        shuffled_hashes = _combine_hashes(map(np.random.RandomState(0).permutation, column_hashes))
        expected_count = len(row_hashes) - _count_distinct(shuffled_hashes)
        if duplicate_count > 2 * expected_count + 3 * expected_count**0.5 and distinct_count >= MIN_DISTINCT_ROWS:
            return row_hashes
    return None


def _count_distinct(hashes: np.ndarray) -> int:
    """Count by sorting, which is several times as fast as `pd.unique` for a million."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))


def _combine_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(lambda hashes, column: pd.util.hash_array(hashes ^ column), columns, np.zeros(1, np.uint64))


def detect_target_leakage(train: Columns, val: Columns) -> tuple[list[str], list[str]]:
    """Return a warning for each column that alone decides a target, and those columns that have many categories.

    Such a category may be an entity, whose new values the test score says nothing about.
    """
    train = train[:: len(train) // 5000 + 1]
    val = val[:: len(val) // 2000 + 1]
    warnings = []
    entity_columns = []
    features = train.inputs.get(FEATURES_INPUT, {})
    for target in train.targets if len(features) + len(train.inputs) > 2 else []:
        train_rows = train[is_present(train.targets[target])]
        val_rows = val[is_present(val.targets[target])]
        train_targets = train_rows.targets[target]
        val_targets = val_rows.targets[target]
        if len(val_rows) < MIN_VALIDATION_ROWS or not len(train_rows):
            continue
        trivial_error = _compute_error(train_targets, val_targets, None)
        for name, values in train_rows.inputs[FEATURES_INPUT].items() if trivial_error else []:
            nearest_rows = _find_nearest_rows(values, val_rows.inputs[FEATURES_INPUT][name])
            relative_error = _compute_error(train_targets, val_targets, nearest_rows) / trivial_error
            has_many_categories = values.dtype == object and len(set(values)) >= MIN_DECIDING_CATEGORIES
            if has_many_categories and relative_error < MAX_DECIDING_ERROR:
                entity_columns.append(name)
            elif relative_error < MAX_LEAKING_ERROR:
                warnings.append(
                    f"'{name}' alone predicts '{target}' almost perfectly. If it isn't known at prediction time, add "
                    "it to data.ignore."
                )
    return warnings[:5], list(dict.fromkeys(entity_columns))[:3]


def _find_nearest_rows(train_values: np.ndarray, val_values: np.ndarray) -> np.ndarray:
    values = np.concatenate([train_values, val_values])
    keys = pd.factorize(values)[0] if values.dtype == object else np.nan_to_num(values, nan=-1e300)
    order = np.argsort(keys[: len(train_values)], kind="stable")
    return order[np.searchsorted(keys[order], keys[len(train_values) :]).clip(max=len(train_values) - 1)]


def _compute_error(train_targets: np.ndarray, val_targets: np.ndarray, nearest_rows: np.ndarray | None) -> float:
    """Return the error of the nearest rows' targets, or else of the trivial predictor. Numbers compare by rank."""
    if train_targets.dtype == object:
        predictions = pd.Series(train_targets).mode()[0] if nearest_rows is None else train_targets[nearest_rows]
        return float(np.mean(val_targets != predictions))
    sorted_targets = np.sort(train_targets)
    train_ranks = np.searchsorted(sorted_targets, train_targets)
    predicted_ranks = train_ranks.mean() if nearest_rows is None else train_ranks[nearest_rows]
    return float(np.mean((np.searchsorted(sorted_targets, val_targets) - predicted_ranks) ** 2.0))
