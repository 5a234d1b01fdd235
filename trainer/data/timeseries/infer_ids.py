"""Infers which columns tell series apart. Values decide, and a name such as `store` only breaks a tie."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from trainer.data.io.raw_table import RawTable
from trainer.data.tabular.column_names import is_key_name, is_series_name, split_words
from trainer.data.tabular.parsers import NumberParser, Parser
from trainer.data.timeseries.calendar import STEP_TOLERANCE, measure_regularity
from trainer.data.timeseries.time_names import is_calendar_name
from trainer.errors import UsageError

MAX_COMBINED_CANDIDATES = 6
MAX_ID_COLUMNS = 3
MIN_MEAN_SERIES_ROWS = 3
MAX_REPEATED_FRACTION = 0.01  # of the rows of a key
MIN_SHARED_FRACTION = 0.2  # of the rows that repeat a time, above which no accident explains them
MIN_REGULARITY = 0.7  # weekdays alone have 0.8
MIN_REGULARITY_GAIN = 0.1
MAX_CHANGE_RATIO = 0.8  # of the target's mean changes under two readings, below which the first is clearly smoother
MIN_JUMP_RATIO = 10  # of a change between two series to the mean change within them


def is_id_name(name: str) -> bool:
    return is_series_name(name) or is_key_name(name)


def encode_series(table: RawTable, id_names: Sequence[str]) -> np.ndarray:
    """Return an integer for each row, of shape (rows,), that is equal where the cells of `id_names` are."""
    codes = np.zeros(len(table), np.int64)
    for name in id_names:
        codes = pd.factorize(codes * len(table[name].distinct) + table[name].codes)[0]
    return codes


def get_repeated_fraction(series_codes: np.ndarray, times: np.ndarray) -> float:
    """Return the fraction of the rows that repeat a time of their series. Both arrays have shape (rows,)."""
    has_time = ~np.isnan(times)
    time_codes, distinct_times = pd.factorize(times[has_time])
    pairs = series_codes[has_time] * len(distinct_times) + time_codes
    return 1 - len(pd.unique(pairs)) / len(pairs) if len(pairs) else 1.0


def get_series_differences(series_codes: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the finite differences of `values` between consecutive rows of a series. All have shape (rows,)."""
    order = np.lexsort((times, series_codes))
    differences = np.diff(values[order])[np.diff(series_codes[order]) == 0]
    return differences[np.isfinite(differences)]


def measure_series_regularity(series_codes: np.ndarray, times: np.ndarray) -> float:
    """Return the fraction of the intervals that are near their own series' median. Both arrays have shape (rows,)."""
    order = np.lexsort((times, series_codes))
    intervals = np.diff(times[order])
    is_within = (np.diff(series_codes[order]) == 0) & np.isfinite(intervals)
    intervals = intervals[is_within]
    steps = pd.Series(intervals).groupby(series_codes[order][1:][is_within]).transform("median").to_numpy()
    return float((np.abs(intervals - steps) < STEP_TOLERANCE * steps).sum() / max(1, len(intervals)))


@dataclass(frozen=True)
class IdFinder:
    """Finds the ID columns of the training table, for any reading of its time.

    Attributes:
        parsers: Of the columns to which no setting gives a role.
        declared_names: `data.id`, or None for "auto".
        target: The first target's values, of shape (rows,), if it is known yet.
    """

    table: RawTable
    parsers: Mapping[str, Parser]
    declared_names: list[str] | None
    target: np.ndarray | None

    @cached_property
    def _candidates(self) -> list[str]:
        """Columns of categories or integers whose values repeat: named as IDs first, and named as times last."""
        names = []
        for name, parser in self.parsers.items():
            column = self.table[name]
            values = column.plain_numbers
            is_integer = isinstance(parser, NumberParser) and values is not None and not (values % 1).any()
            is_discrete = parser.feature_kind == "category" or (is_integer and not is_calendar_name(name))
            if is_discrete and 1 < len(column.distinct) <= len(column) / MIN_MEAN_SERIES_ROWS:
                names.append(name)
        return sorted(names, key=lambda name: (is_calendar_name(name), not is_id_name(name)))

    def _get_combinations(self, excluded_names: Sequence[str], tries_integers: bool) -> Iterator[list[str]]:
        names = [name for name in self._candidates if name not in excluded_names]
        likely_names = [name for name in names if is_id_name(name) or self.parsers[name].feature_kind == "category"]
        likely_names = likely_names[:MAX_COMBINED_CANDIDATES]
        for count in range(1, MAX_ID_COLUMNS + 1):
            yield from map(list, combinations(likely_names, count))
        if tries_integers:
            yield from ([name] for name in names if name not in likely_names)

    def find_key(
        self, times: np.ndarray, excluded_names: Sequence[str], tries_integers: bool = True
    ) -> list[str] | None:
        """Return the fewest columns with which each time occurs once in a series, or None if there are none.

        Args:
            times: Of shape (rows,).
            excluded_names: The columns that gave `times`, and any others that can't be IDs.
            tries_integers: Whether a column of integers may be an ID without being named as one.
        """
        fixed_names = self.declared_names or []
        repeated_fraction = get_repeated_fraction(encode_series(self.table, fixed_names), times)
        if repeated_fraction <= MAX_REPEATED_FRACTION:
            return fixed_names
        if self.declared_names is not None:
            return None
        for names in self._get_combinations(excluded_names, tries_integers):
            codes = encode_series(self.table, names)
            if get_repeated_fraction(codes, times) <= MAX_REPEATED_FRACTION and (
                repeated_fraction > MIN_SHARED_FRACTION or measure_series_regularity(codes, times) >= MIN_REGULARITY
            ):
                return names
        return None

    def find_interleaved_ids(self, times: np.ndarray | None, time_names: Sequence[str], is_dated: bool) -> list[str]:
        """Return the ID columns of a table in which no time repeats. Raise if one series and several are both likely.

        Args:
            times: Of shape (rows,), or None if the row order is the time.
            time_names: The columns that gave `times`.
            is_dated: Whether `times` are days.
        """
        if self.declared_names is not None:
            return self.declared_names
        excluded_names = [*time_names, *filter(is_calendar_name, self.parsers)]
        candidates = list(self._get_combinations(excluded_names, tries_integers=False))
        named = [names for names in candidates if all(map(is_id_name, names))]
        best_names: list[str] = []
        series_count = 1
        for names in named:  # a second column counts only if it divides the series further
            count = encode_series(self.table, names).max() + 1
            if count > series_count and self._separates_series(names, times, is_dated):
                best_names = names
                series_count = count
        if best_names or times is None:
            return best_names
        unnamed = (names for names in candidates if len(names) == 1 and names not in named)
        return next((names for names in unnamed if self._separates_series(names, times, is_dated)), [])

    def _separates_series(self, names: list[str], times: np.ndarray | None, is_dated: bool) -> bool:
        has_times = times is not None
        times = np.arange(len(self.table), dtype=float) if times is None else times
        codes = encode_series(self.table, names)
        if codes.max() + 1 > len(codes) / MIN_MEAN_SERIES_ROWS:
            return False
        is_named = all(map(is_id_name, names))
        pooled_step, pooled_regularity = measure_regularity(np.diff(np.sort(times[~np.isnan(times)])))
        is_more_regular = measure_series_regularity(codes, times) >= pooled_regularity + MIN_REGULARITY_GAIN
        if has_times and is_more_regular and pooled_regularity >= MIN_REGULARITY:  # as with mixed frequencies
            resolves_repeats = get_repeated_fraction(codes, times) < get_repeated_fraction(np.zeros_like(codes), times)
            if is_named or resolves_repeats:
                return True
        spans = pd.Series(times).groupby(codes).agg(["min", "max"]).sort_values("min").to_numpy()
        pauses = spans[1:, 0] - spans[:-1, 1]
        if (pauses > 0).all():  # one after another
            is_interrupted = not has_times or np.median(pauses) > 1.5 * pooled_step
            return is_named and (is_interrupted or self._has_jumps(codes, times))

        step, regularity = measure_regularity(get_series_differences(codes, times, times))
        change_ratio = self._get_change_ratio(codes, times)
        if regularity < MIN_REGULARITY or step < 1.5 * pooled_step:
            if has_times and pooled_regularity >= MIN_REGULARITY:
                return False
            is_bare_name = has_times and all(len(split_words(name)) == 1 or is_key_name(name) for name in names)
            return is_named and (is_bare_name or change_ratio < MAX_CHANGE_RATIO)
        if not is_named and is_dated and _is_calendar_cycle(pooled_step, step):
            return False
        if is_named or pooled_regularity < MIN_REGULARITY:
            return True
        if change_ratio > 1 / MAX_CHANGE_RATIO:
            return False
        raise UsageError(
            f"The {len(spans)} values of '{names[0]}' take turns, so {self.table.path.name} may hold a series for each "
            f"of them, or one series. Set data.id={names[0]} for the first reading, or data.id=null for the second."
        )

    def _get_change_ratio(self, codes: np.ndarray, times: np.ndarray) -> float:
        """Return the target's mean change within the series of `codes`, over that within one pooled series."""
        if self.target is None:
            return 1.0
        changes = np.abs(get_series_differences(codes, times, self.target))
        pooled_changes = np.abs(get_series_differences(np.zeros_like(codes), times, self.target))
        return float(changes.mean() / pooled_changes.mean()) if len(changes) and pooled_changes.any() else 1.0

    def _has_jumps(self, codes: np.ndarray, times: np.ndarray) -> bool:
        if self.target is None:
            return False
        rows = np.flatnonzero(np.isfinite(self.target))
        rows = rows[np.argsort(times[rows])]
        changes = np.abs(np.diff(self.target[rows]))
        is_boundary = np.diff(codes[rows]) != 0
        if is_boundary.all() or not is_boundary.any():
            return False
        return bool(np.median(changes[is_boundary]) > MIN_JUMP_RATIO * changes[~is_boundary].mean())


def _is_calendar_cycle(pooled_step: float, cycle_days: float) -> bool:
    """Return whether values that recur after `cycle_days` label the weekdays, the parts of a year or the hours."""
    is_week = pooled_step >= 1 and round(cycle_days) == 7
    is_year = pooled_step >= 7 and 364 <= cycle_days <= 366
    return is_week or is_year or (round(24 * pooled_step, 2) == 1 and round(cycle_days, 2) == 1)
