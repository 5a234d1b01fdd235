"""The one path from a source's rows to tensors: split, fit, encode and preprocess."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from trainer.data.reading import Purpose, Reading
from trainer.data.source import Source
from trainer.data.splits import deal_folds, limit
from trainer.data.storage import Split
from trainer.errors import UsageError, summarise
from trainer.schema import Columns, Schema
from trainer.values import Splitting

NAMED = 10  # rows that were left out for one reason


@dataclass(frozen=True)
class Dataset:
    """Three splits, and the schema that was fitted on the first.

    Attributes:
        identity: Equal for data on which scores compare, whatever the fold or the preprocessing.
        fingerprint: Changes when an example does, or moves to another split.
        reading: The notes, the header's details and the layout that reading the files gave.
        splits_may_differ: Whether the splits are anything but random draws from one set.
        out_of_fold: Whether `val` has the rows of `train`, each for the member of an ensemble that held it out.
        whole: All of the data, if the model is to be trained on that once it has been scored.
    """

    source: Source
    schema: Schema
    train: Split
    val: Split
    test: Split
    identity: str
    fingerprint: str
    reading: Reading
    splits_may_differ: bool
    out_of_fold: bool
    whole: Split | None

    @property
    def sizes(self) -> dict[str, int]:
        return {"train": len(self.train), "val": len(self.val), "test": len(self.test)}

    def describe(self, name: str) -> dict[str, str]:
        """Return its lines of a run's header, by their labels. Some may be empty."""
        validation = (
            "each validated by the member that held it out" if self.out_of_fold else f"{len(self.val):,} validation"
        )
        return {
            "data": f"{name}: {self.schema.describe()}",
            **self.reading.details,
            "left out": self.reading.describe_left_out(),
            "splits": f"{len(self.train):,} train, {validation}, {len(self.test):,} test",
        }

    def matches(self, saved: dict[str, Any]) -> bool:
        """Return whether it is the data that a run's summary describes. One of format 1 has no fingerprint."""
        if "fingerprint" in saved:
            return saved["fingerprint"] == self.fingerprint
        return (saved["data"], saved["examples"]) == (self.identity, self.sizes)


def make_dataset(source: Source, whole: Columns, reading: Reading, splitting: Splitting, members: int = 0) -> Dataset:
    """Split the rows that `source.read_all` gave, and fit those fields that `reading` doesn't have yet.

    For an ensemble of `members`, the rows that would be held out for validation at random are trained on too. Each
    member holds out a fold instead, and a last input says which members may see each row.
    """
    reading = Reading(**{name: copy.copy(value) for name, value in vars(reading).items()})  # a sweep reuses it
    if reading.inputs.keys() - whole.inputs.keys():
        raise UsageError(f"The first weights take {', '.join(reading.inputs)}, which this data doesn't have.")
    account_for_failures(whole, reading)
    parts = source.split(whole, splitting, reading)
    chosen = splitting.folds or whole.times is not None or (whole.origins == "val").any()
    if out_of_fold := members > 1 and not chosen and len(parts[1]) > 0:
        rows = Columns.join(parts[:2])
        parts[0] = parts[1] = rows[limit(np.arange(len(rows)), source.strata(rows), splitting.limit)]
    for name, field in reading.inputs.items():
        if not reading.targets and (why := field.misfit(parts[0].inputs[name])):
            raise UsageError(f"model.start_from doesn't fit this data: {why}. Train without it.")
    reading.inputs = reading.inputs or source.fit_inputs(parts[0], reading)
    schema = Schema(reading.inputs, reading.targets or source.fit_targets(parts[0], whole, reading))
    train = source.store(parts[0], schema, "train")
    val = source.store(parts[1], schema, "score") if len(parts[1]) else Split([], [], parts[1])  # data.val_size=0
    test = source.store(parts[2], schema, "score")
    if out_of_fold:
        folds = _get_folds(source, parts[0], reading, members)
        held_out = torch.from_numpy(folds[:, None] == np.arange(members))
        train.inputs.append(~held_out)
        val.inputs.append(held_out)
    identity = f"{source.identity(whole, schema, test):08x}"
    fingerprint = "-".join(f"{split.checksum():08x}" for split in (train, val, test))
    for split in filter(len, (train, val, test)):
        split.preprocess(field.preprocessor() for field in schema.inputs.values())
    again, differ = source.refit_rows(whole, schema, splitting, reading), source.splits_may_differ(whole)
    refit = None if again is None else make_split(source, again, schema, "train")
    return Dataset(source, schema, train, val, test, identity, fingerprint, reading, differ, out_of_fold, refit)


def _get_folds(source: Source, rows: Columns, reading: Reading, fold_count: int) -> np.ndarray:
    """Return each row's fold: the saved one, or else a new one, which is recorded."""
    membership = reading.membership
    if membership and membership.folds is not None and len(membership.folds) == len(rows):
        return membership.folds
    folds = deal_folds(rows, source.strata(rows), source.copies(rows, reading), fold_count)
    reading.membership = membership and replace(membership, folds=folds)
    return folds


def make_split(source: Source, columns: Columns, schema: Schema, purpose: Purpose) -> Split:
    """Encode and preprocess new rows for a trained model."""
    split = source.store(columns, schema, purpose)
    split.preprocess(field.preprocessor() for field in schema.inputs.values())
    return split


def account_for_failures(columns: Columns, reading: Reading) -> None:
    """Note the rows that are left out, by their reasons. Raise if none is left."""
    if not len(columns):
        raise UsageError("The data has no examples.")
    if columns.failed.all():
        raise UsageError(f"No example can be used. The first, {columns.place(0)}: {columns.problems[0]}.")
    note_failures(columns, reading)


def note_failures(columns: Columns, reading: Reading) -> None:
    for problem in dict.fromkeys(columns.problems[columns.failed]):
        rows = np.flatnonzero(columns.failed & (columns.problems == problem)).tolist()
        places = summarise([columns.place(row) for row in rows], NAMED)
        reading.notes.append(f"Left out ({problem}): {len(rows):,}. See {places}.")
