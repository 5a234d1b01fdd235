"""Splits rows: stratified, by group or by time, and the same for every seed."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trainer.data.reading import Reading
from trainer.errors import UsageError
from trainer.schema import Columns
from trainer.schema.labels import labels_in
from trainer.values import Splitting

# NumPy promises that RandomState's stream never changes, so neither do the splits.
SPLIT_SEED = 0
SHARED = "Training examples left out because validation or test has them too: {:,}."


class Rows(NamedTuple):
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def first_seen(values: Iterable[Hashable]) -> np.ndarray:
    """Number the values in the order in which each first occurs."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def rarest_labels(cells: np.ndarray, separator: str) -> np.ndarray:
    """Number the rows by the rarest of their labels, so that every label is trained on."""
    each = [labels_in(cell, separator) for cell in cells]
    counts = Counter(label for own in each for label in own)
    return first_seen(min(own, key=lambda label: (counts[label], label), default="") for own in each)


def split_rows(
    whole: Columns,
    labels: np.ndarray,
    copies: np.ndarray | None,
    splitting: Splitting,
    reading: Reading,
    drawn_alone: bool = False,
) -> Rows:
    """Split the rows that haven't failed: by time if they have times, and else keeping copies and groups together.

    Copies are drawn as one row. If `drawn_alone`, each follows the first, and no other row's split depends on them.
    """
    origins = np.where(whole.failed, "", whole.origins)
    if whole.times is not None:
        return by_time(whole.times, labels, origins, splitting)
    groups = None if whole.groups is None else _numbered_groups(whole.groups, origins)
    copies, linked = _copies_and_links(copies, groups, origins)
    if copies is not None:
        own = copies[origins == "train"]
        if repeated := len(own) - len(np.unique(own)):
            reading.notes.append(f"Examples that repeat an earlier one, and stay in its split: {repeated:,}.")
        tested = (origins == "val") & np.isin(copies, copies[origins == "test"])
        if tested.any():
            reading.notes.append(f"Validation examples left out because test has them too: {tested.sum():,}.")
            origins[tested] = ""
    if linked is not None:
        return three_ways(labels, origins, splitting, linked, reading.notes, strict=True)
    if copies is not None and drawn_alone and (rows := _following_first(labels, origins, splitting, copies, reading)):
        return rows
    return three_ways(labels, origins, splitting, copies, reading.notes)


def deal_folds(rows: Columns, labels: np.ndarray, copies: np.ndarray | None, count: int) -> np.ndarray:
    """Return each row's fold, from 0. Classes are spread evenly, and copies and groups stay together."""
    groups = None if rows.groups is None else first_seen(name or row for row, name in enumerate(rows.groups))
    copies, linked = _copies_and_links(copies, groups, rows.origins)
    sets = linked if linked is not None else np.arange(len(rows)) if copies is None else copies
    _, firsts, places = np.unique(sets, return_index=True, return_inverse=True)
    folds = np.empty(len(firsts), np.int64)
    folds[shuffled_by_class(labels[firsts])[0]] = np.arange(len(firsts)) % count
    return folds[places]


def _copies_and_links(
    copies: np.ndarray | None, groups: np.ndarray | None, origins: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return the copies, if they are real ones; and the groups, if there are any, joined where they share a copy."""
    if groups is None or copies is None:
        return copies, groups
    linked = _linked(groups, first_seen(copies), origins == "train")
    return (None, groups) if _are_common(copies, linked) else (copies, linked)


def _numbered_groups(names: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Number the groups of the training file. Each row of the user's other files is a group by itself."""
    own = (names != "") & (origins == "train")
    groups = first_seen(name if own[row] else row for row, name in enumerate(names))
    if len(np.unique(groups[origins == "train"])) < 3:
        raise UsageError("data.group needs at least three groups, one for each split.")
    return groups


def warn_of_shared_groups(all_rows: Columns, reading: Reading) -> None:
    if all_rows.groups is None:
        return
    train_groups, test_groups = (set(all_rows.groups[all_rows.origins == name]) - {""} for name in ("train", "test"))
    if shared_groups := train_groups & test_groups:
        reading.cautions.append(f"{len(shared_groups):,} groups are in both your training file and your test file.")


def _are_common(copies: np.ndarray, linked: np.ndarray) -> bool:
    """Return whether so many groups share equal rows that these are no copies, and would join most groups into one."""
    return len(np.unique(copies)) < 0.9 * len(copies) and np.bincount(linked).max() > len(linked) / 2


def _following_first(
    labels: np.ndarray, origins: np.ndarray, splitting: Splitting, copies: np.ndarray, reading: Reading
) -> Rows | None:
    """Split as if there were no copies, and then move each to its first's split. Return None if that empties one."""
    splits = np.full(len(labels), -1)
    for number, rows in enumerate(three_ways(labels, origins, replace(splitting, limit=None))):
        splits[rows] = number
    own = np.flatnonzero(origins == "train")
    _, firsts, places = np.unique(copies[own], return_index=True, return_inverse=True)
    splits[own] = splits[own[firsts[places]]]
    splits[shared := own[np.isin(copies[own], copies[np.isin(origins, ["val", "test"])])]] = -1
    parts = [np.flatnonzero(splits == number) for number in range(3)]
    if not _has_required_splits(Rows(*parts), splitting) or set(labels[splits >= 0]) - set(labels[parts[0]]):
        return None
    if len(shared):
        reading.notes.append(SHARED.format(len(shared)))
    return Rows(*(limit(rows, labels, splitting.limit) for rows in parts))


def _linked(groups: np.ndarray, copies: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Number the rows so that, among the `own` ones, those that share a group or are copies get the same."""
    numbers, before = groups.copy(), groups - 1
    while not np.array_equal(numbers, before):
        before = numbers.copy()
        for keys in (copies[own], groups[own]):
            lowest = np.full(len(numbers), len(numbers))
            np.minimum.at(lowest, keys, numbers[own])
            numbers[own] = lowest[keys]
    return numbers


def _has_required_splits(rows: Rows, splitting: Splitting) -> bool:
    """Return whether no split is empty, except for validation with `val_size=0`."""
    return bool(len(rows.train) and len(rows.test) and (len(rows.val) or not splitting.holds_out_validation))


def by_time(times: np.ndarray, labels: np.ndarray, origins: np.ndarray, splitting: Splitting) -> Rows:
    """Hold out the latest training rows for test, and those before them for validation. Equal times stay together."""
    if splitting.folds:
        raise UsageError("data.split_by makes no folds: they would train on the future.")
    train, val, test = (np.flatnonzero(origins == origin) for origin in Rows._fields)
    total, held = len(train), {"val": val, "test": test}
    for origin, share in (("test", splitting.test_size), ("val", splitting.val_size)):
        if share and not len(held[origin]) and len(train):
            ordered = np.sort(times[train])
            edge = ordered[-min(len(train), max(1, round(share * total)))]
            late = times[train] >= edge if edge > ordered[0] else times[train] > edge
            train, held[origin] = train[~late], train[late]
    if not _has_required_splits(Rows(train, **held), splitting):
        raise UsageError("data.split_by needs at least three different times, one for each split.")
    return Rows(*(limit(rows, labels, splitting.limit) for rows in (train, held["val"], held["test"])))


def three_ways(
    labels: np.ndarray,
    origins: np.ndarray,
    splitting: Splitting,
    copies: np.ndarray | None = None,
    notes: list[str] | None = None,
    strict: bool = False,
) -> Rows:
    """Hold out of the training rows whichever of validation and test has no rows of its own.

    Args:
        labels: Each row's class, by which the splits are stratified.
        origins: The split that each row was given for; a row with any other origin is left out.
        splitting: The sizes, the fold and the limit.
        copies: Equal for rows that must not be in two splits, since they hold the same input.
        notes: Gets what the user should know about such copies.
        strict: Whether they stay together even if there are few sets of them.
    """
    own, val, test = (np.flatnonzero(origins == origin) for origin in Rows._fields)
    if splitting.folds and len(val):
        raise UsageError("data.folds makes its own validation splits, but this data comes with one.")
    copies, notes = np.arange(len(labels)) if copies is None else copies, [] if notes is None else notes
    unshared = own[~np.isin(copies[own], copies[np.concatenate([val, test])])]
    train = np.sort(unshared[np.unique(copies[unshared], return_index=True)[1]])  # the first of each set of copies
    if not strict and len(train) < 3 * len(np.unique(labels[own])):
        if len(train) < len(own):
            notes.append("There are too few different examples to keep copies in one split, so scores may flatter.")
        train, copies = own, np.arange(len(labels))
    elif shared := len(own) - len(unshared):
        notes.append(SHARED.format(shared))
    total = len(train)
    if strict and total < 3 * len(np.unique(labels[own])):  # too few groups to give each class its share
        labels = np.zeros(len(labels))

    def with_copies(rows: np.ndarray) -> np.ndarray:
        return own[np.isin(copies[own], copies[rows])]

    if not len(test):
        train, held = hold_out(train, labels, splitting.test_size * total)
        test = with_copies(held)
    if not len(val) and splitting.holds_out_validation:
        train, held = (
            hold_out_fold(train, labels, splitting)
            if splitting.folds
            else hold_out(train, labels, splitting.val_size * total)
        )
        val = with_copies(held)
    if not len(test) or (not len(val) and splitting.holds_out_validation):
        raise UsageError(f"There are {len(own)} examples, too few to hold some out for validation and test.")
    if splitting.val_size + splitting.test_size >= 1 and (origins != "test").all() and (origins != "val").all():
        raise UsageError("data.val_size and data.test_size leave nothing to train on.")
    return Rows(*(limit(rows, labels, splitting.limit) for rows in (with_copies(train), val, test)))


def shuffled_by_class(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows grouped by class and shuffled within it, each one's place in its class, and its class's size."""
    shuffled = np.random.RandomState(SPLIT_SEED).permutation(len(labels))
    rows = shuffled[np.argsort(labels[shuffled], kind="stable")]
    _, starts, counts = np.unique(labels[rows], return_index=True, return_counts=True)
    return rows, np.arange(len(rows)) - starts.repeat(counts), counts.repeat(counts)


def hold_out(rows: np.ndarray, labels: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
    """Divide `rows` into those kept and about `count` held out. Every class keeps at least one row."""
    order, place, size = shuffled_by_class(labels[rows])
    spare = np.flatnonzero(place < size - 1)
    spread = spare[np.argsort(((place + 0.5) / size)[spare], kind="stable")]
    held = np.zeros(len(rows), bool)
    held[order[spread[: max(1, round(count))]]] = True
    return rows[~held], rows[held]


def limit(rows: np.ndarray, labels: np.ndarray, most: int | None) -> np.ndarray:
    """Keep at most `most` of the rows: one of each class, then the classes in proportion."""
    if most is None or most >= len(rows):
        return rows
    order, place, size = shuffled_by_class(labels[rows])
    return np.sort(rows[order[np.argsort(place / size, kind="stable")[:most]]])


def hold_out_fold(rows: np.ndarray, labels: np.ndarray, splitting: Splitting) -> tuple[np.ndarray, np.ndarray]:
    assert splitting.folds
    order, _, size = shuffled_by_class(labels[rows])
    dealt = order[size > 1]  # like cards, class after class
    if len(dealt) < splitting.folds:
        raise UsageError(f"There are too few examples for data.folds={splitting.folds}.")
    held = np.isin(np.arange(len(rows)), dealt[splitting.fold :: splitting.folds])
    return rows[~held], rows[held]
