"""The base class of sources."""

import copy
import filecmp
import shutil
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from trainer.data.membership import SplitMembership
from trainer.data.reading import Purpose, Reading
from trainer.data.splits import Rows, first_seen, split_rows, warn_of_shared_groups
from trainer.data.storage import Split, checksum
from trainer.errors import UsageError, cant_read
from trainer.schema import Columns, FigureData, Input, Label, Number, Schema, Target, objects
from trainer.values import Encoding, Location, Splitting

STDIN, PIPED = "-", "standard input"


@dataclass(kw_only=True)
class Source(ABC):
    """Reads one format, and chooses its fields. A subclass needs `gives`, `read` and `fit_inputs`.

    Its dataclass fields are its settings. Constructing it reads nothing, since a trained model uses its source when
    the training files are gone.
    """

    gives = ""  # its kind of data, which a model's `takes` must include

    path: Location = ""
    val_path: Location | None = None
    test_path: Location | None = None
    encoding: Encoding | None = None

    @property
    def files(self) -> dict[str, Path]:
        """The run's files, by the split that each was given for."""
        given = {"train": self.path, "val": self.val_path, "test": self.test_path}
        return {origin: Path(file) for origin, file in given.items() if file}

    def require_distinct_files(self) -> None:
        for first, second in combinations(self.files.values(), 2):
            if first == second or (first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)):
                raise UsageError(
                    f"data.path, data.val_path and data.test_path must hold different examples, but {first.name} and "
                    f"{second.name} are the same. Leave one out, and that split is held out of data.path."
                )

    @abstractmethod
    def read(self, given: Any, reading: Reading) -> Iterator[Columns]:
        """Yield the rows of one file or folder, whole or in parts, with their targets if `reading.labelled`."""

    @abstractmethod
    def fit_inputs(self, train: Columns, reading: Reading) -> dict[str, Input]:
        """Return a field for each of `train.inputs`, fitted on those rows."""

    def fit_targets(self, train: Columns, whole: Columns, reading: Reading) -> tuple[Target, ...]:
        """Return a `Number` for each target of floats, and a `Label` with the training file's classes for the rest."""
        own = whole.origins == "train"
        return tuple(
            Number.fit(name, values) if values.dtype.kind == "f" else Label.fit(name, whole.targets[name][own])
            for name, values in train.targets.items()
        )

    def adapt(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Return the input fields of a pretrained model or an earlier run, as this source's settings change them."""
        return inputs

    def read_all(self, reading: Reading) -> Columns:
        """Read the files of a run. Each row's origin is the split that its file was given for."""
        return self.join_files(self.read, reading)

    def join_files(self, read: Callable[[Any, Reading], Iterable[Columns]], reading: Reading) -> Columns:
        return Columns.join(
            replace(part, origins=np.full(len(part), origin))
            for origin, path in self.files.items()
            for part in read(path, reading)
        )

    def read_each(self, given: Sequence[Any], reading: Reading, several: bool = False) -> Iterator[Columns]:
        """Read the inputs to predict for. Of `several`, none changes how another is read, nor fails another."""
        several = several or len(given) > 1
        for one in given:
            try:
                with spooled(one) as readable:
                    for part in self.read(readable, replace(reading, layout=copy.deepcopy(reading.layout))):
                        yield with_file(part, name_of(one)) if several else part
            except (UsageError, OSError) as error:
                problem = cant_read(error) if isinstance(error, OSError) else str(error)
                if not several:
                    raise UsageError(problem) from None
                yield with_file(Columns({}, places=objects([name_of(one)]), problems=objects([problem])), name_of(one))

    def as_list(self, inputs: Any) -> list[Any]:
        """Return what a Python program gave to predict for, as a list for `read_each`."""
        single = isinstance(inputs, str | bytes | dict | np.ndarray) or hasattr(inputs, "columns")
        return list(inputs) if isinstance(inputs, Iterable) and not single else [inputs]

    def split(self, whole: Columns, splitting: Splitting, reading: Reading) -> list[Columns]:
        """Return the training, validation and test rows, without those that failed."""
        if reading.membership is None:
            reading.membership = SplitMembership.from_rows(self.assign_splits(whole, splitting, reading), len(whole))
        warn_of_shared_groups(whole, reading)
        return [whole[rows] for rows in reading.membership.get_rows(len(whole))]

    def assign_splits(self, whole: Columns, splitting: Splitting, reading: Reading) -> Rows:
        """Return the row indices of each split. A run does this once, and saves the result."""
        return split_rows(whole, self.strata(whole), self.copies(whole, reading), splitting, reading)

    def refit_rows(self, whole: Columns, schema: Schema, splitting: Splitting, reading: Reading) -> Columns | None:
        """Return the rows on which the model is trained once more after it has been scored, if it is."""
        return None

    def reports_seen_rows(self, reading: Reading) -> bool:
        """Return whether `read` itself notes which rows of a file to score the model has seen."""
        return False

    def splits_may_differ(self, whole: Columns) -> bool:
        """Return whether validation and test may be of another kind than the training rows, or than each other."""
        return whole.times is not None or bool((whole.origins != "train").any())

    def strata(self, whole: Columns) -> np.ndarray:
        """Number the rows by their first target that has classes. No number's value can move a row to another split."""
        labels = [values for values in whole.targets.values() if values.dtype.kind != "f"]
        return first_seen(labels[0]) if labels else np.zeros(len(whole))

    def copies(self, whole: Columns, reading: Reading) -> np.ndarray | None:
        """Return a value for each row, equal for rows that hold the same input and so must stay in one split."""
        return None

    def store(self, columns: Columns, schema: Schema, purpose: Purpose) -> Split:
        """Encode the rows."""
        inputs = [one.encode(columns.inputs[name]) for name, one in schema.inputs.items()]
        targets = [one.encode(columns.targets[one.name]) for one in schema.targets if purpose != "predict"]
        return Split(inputs, targets, columns)

    def identity(self, whole: Columns, schema: Schema, test: Split) -> int:
        """Return a number that is equal for data on which scores compare, whatever the fold."""
        return checksum([*whole.targets, whole.digests]) if whole.digests is not None else test.checksum()

    def figures(self, epoch: int, predict: Callable[[Columns], np.ndarray]) -> list[FigureData]:
        """Return the figures to draw after an epoch. `predict` answers for any rows."""
        return []


def as_path(given: Any) -> Path:
    if not isinstance(given, str | Path):
        raise UsageError(f"A {type(given).__name__} can't be used here. Give a path; to predict, also a DataFrame.")
    return Path(given).expanduser()


def name_of(given: Any) -> str:
    if isinstance(given, Path):
        return PIPED if given.name == PIPED else str(given)
    return given if isinstance(given, str) else type(given).__name__


def with_file(part: Columns, name: str) -> Columns:
    return replace(part, shown={"file": np.full(len(part), name, object)} | part.shown)


@contextmanager
def spooled(given: Any) -> Iterator[Any]:
    """Yield standard input as a file, since its encoding and header are found by reading it twice; all else as is."""
    if type(given) is not str or given != STDIN:
        yield given
        return
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, PIPED).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        if not Path(folder, PIPED).stat().st_size:
            raise UsageError("Standard input is empty.")
        yield Path(folder, PIPED)
