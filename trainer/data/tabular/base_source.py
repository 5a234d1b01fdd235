"""What all sources that read tables share: the path from a file, through its spec, to columns."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trainer.data.io.raw_table import RawTable, get_batch_row_count
from trainer.data.io.table import read_entire_table, read_table
from trainer.data.reading import Reading
from trainer.data.source import Source
from trainer.data.splits import Rows, first_seen, rarest_labels
from trainer.data.tabular.apply import adapt_table_spec, apply_table_spec, is_present
from trainer.data.tabular.infer import infer_table_spec
from trainer.data.tabular.parsers import ClassParser, LabelListParser
from trainer.data.tabular.spec import FEATURES_INPUT, TableOverrides, TableSpec
from trainer.data.tabular.totals import TOTAL_PROBLEM, find_total_rows
from trainer.errors import UsageError, summarise
from trainer.schema import Columns, Label, Labels, Number, Target, objects
from trainer.schema.names import usual_spellings
from trainer.values import Missing, Names, Separator, Splitting, Task

MAX_REPORTED_SPELLINGS = 5


@dataclass(kw_only=True)
class TabularSource(Source):
    """A source whose files may be tables. A subclass says in `get_overrides` which columns are its inputs."""

    target: Names | None = None
    labels: Separator | None = None
    task: Task = "auto"
    missing: Missing = "auto"
    group: str | None = "auto"
    split_by: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        self.label_separators: dict[str, str] = {}

    @abstractmethod
    def get_overrides(self, table: RawTable, reading: Reading) -> TableOverrides:
        """Return what is decided about the training file before inference. `build_overrides` adds the settings."""

    def build_overrides(self, targets: Sequence[str], **decisions: Any) -> TableOverrides:
        return TableOverrides(
            targets,
            task=self.task,
            label_separator=self.labels,
            missing_values=get_missing_values(self.missing),
            group=None if self.group == "none" else self.group,
            split_by=self.split_by,
            **decisions,
        )

    def get_declared_names(self) -> list[str]:
        """Return the columns that the settings name, which help to find the training file's header."""
        return to_list(self.target)

    def refuse_split_columns(self) -> None:
        if self.split_by or self.group not in (None, "auto", "none"):
            raise UsageError("data.group and data.split_by name a column, so data.path must be a table.")

    def read_labelled_table(self, path: Any, reading: Reading) -> tuple[RawTable, Columns]:
        """Read all rows of a file with its targets. The first file that a new run reads decides the spec."""
        spec = reading.table_spec
        table = read_entire_table(path, reading, spec.get_expected_names(True) if spec else self.get_declared_names())
        total_rows = get_total_rows(self, path, table, reading)
        table = (
            replace(table, problems=table.problems | dict.fromkeys(total_rows, TOTAL_PROBLEM)) if total_rows else table
        )
        usable_rows = table.select_rows(~table.has_problem)
        if spec:
            spec = adapt_table_spec(spec, usable_rows, None, reading)
        else:
            overrides = self.get_overrides(usable_rows, reading)
            spec = reading.table_spec = infer_table_spec(usable_rows, overrides, reading.options, reading.notes)
        columns = apply_table_spec(table, spec, reading)
        for name, values in columns.targets.items() if total_rows else []:  # so that "Total" is not a class
            columns.targets[name] = np.where(is_total_row(columns), get_missing_value(values), values)
        return table, columns

    def find_total_rows(self, table: RawTable) -> list[int]:
        return table.row_numbers[find_total_rows(table)].tolist()

    def finish_reading(self, all_rows: Columns, reading: Reading) -> Columns:
        """Once all of a run's tables are read, describe their spec, and give each class one spelling."""
        spec = reading.table_spec
        assert spec
        reading.details |= spec.describe()
        reading.left_out |= spec.describe_unused_columns()
        for target in spec.select("target"):
            labels = all_rows.targets[target.name]
            if not is_present(labels[all_rows.origins == "train"]).any():
                raise UsageError(f"The target '{target.name}' is empty in all training rows.")
            if isinstance(target.parser, LabelListParser):
                self.label_separators[target.name] = target.parser.separator
            elif isinstance(target.parser, ClassParser):
                all_rows.targets[target.name] = _unify_spellings(target.name, labels, reading)
        return all_rows

    def assign_splits(self, all_rows: Columns, splitting: Splitting, reading: Reading) -> Rows:
        """Split as if the file had no totals, so that adding one moves no row."""
        is_total = is_total_row(all_rows)
        if not is_total.any():
            return self.split_examples(all_rows, splitting, reading)
        indices = np.flatnonzero(~is_total)
        return Rows(*(indices[rows] for rows in self.split_examples(all_rows[indices], splitting, reading)))

    def split_examples(self, examples: Columns, splitting: Splitting, reading: Reading) -> Rows:
        return super().assign_splits(examples, splitting, reading)

    def fit_targets(self, train: Columns, all_rows: Columns, reading: Reading) -> tuple[Target, ...]:
        def fit_target(name: str) -> Target:
            if train.targets[name].dtype.kind == "f":
                return Number.fit(name, train.targets[name])
            labels = all_rows.targets[name][(all_rows.origins == "train") & ~all_rows.failed]
            separator = self.label_separators.get(name)
            return Labels.fit(name, labels, separator) if separator else Label.fit(name, labels)

        return tuple(map(fit_target, train.targets))

    def strata(self, all_rows: Columns) -> np.ndarray:
        for name, values in all_rows.targets.items():
            if name in self.label_separators:
                return rarest_labels(values, self.label_separators[name])
            if values.dtype == object:
                return first_seen(values)
        return np.zeros(len(all_rows))


def get_total_rows(source: Any, path: Any, table: RawTable, reading: Reading) -> list[int]:
    """Return the row numbers that `source.find_total_rows` gives. Those of a run's own files are saved with it."""
    if reading.purpose != "train":
        return source.find_total_rows(table)
    split_name = next(name for name, file in source.files.items() if file == path)
    saved_rows = reading.layout.setdefault("total_rows", {})
    if split_name not in saved_rows:
        saved_rows[split_name] = source.find_total_rows(table)
    return saved_rows[split_name]


def read_unlabelled_table(source: Any, spec: TableSpec, reading: Reading) -> Iterator[tuple[RawTable, Columns]]:
    """Yield the rows to predict for, a batch at a time. Only a blank row, or a total that adds up, gives none."""
    expected_names = spec.get_expected_names(False)
    field = reading.inputs.get(FEATURES_INPUT)
    known_categories = {column.name: column.categories for column in field.columns} if field else {}
    preceding_sums: dict[str, float] = {}
    for index, table in enumerate(read_table(source, reading, expected_names)):
        if index == 0:
            may_continue = table.dialect.delimiter or len(table) >= get_batch_row_count(table.path, len(table.columns))
            read_again = partial(read_table, source, replace(reading, notes=[]), expected_names)
            spec = adapt_table_spec(spec, table, read_again if may_continue else None, reading)
        is_total = find_total_rows(table, known_categories, preceding_sums)
        if is_total.any():
            row_numbers = summarise([str(row) for row in table.row_numbers[is_total]], 10)
            reading.notes.append(f"Left out ({TOTAL_PROBLEM}): row {row_numbers} of {table.path.name}.")
            table = table.select_rows(~is_total)
        columns = apply_table_spec(table, spec, reading)
        for name, values in columns.inputs.get(FEATURES_INPUT, {}).items():
            if values.dtype != object:
                preceding_sums[name] = preceding_sums.get(name, 0.0) + float(np.nansum(values))
        yield table, columns


def is_total_row(columns: Columns) -> np.ndarray:
    is_total = columns.failed.copy()
    is_total[columns.failed] = columns.problems[columns.failed] == TOTAL_PROBLEM
    return is_total


def hash_rows(table: RawTable) -> np.ndarray:
    """Return a hash of each row's cells, which is the same in every format."""
    columns = [column for column in table.columns.values() if not column.is_list]  # a vector is slow to format
    frame = pd.DataFrame({index: column.to_series() for index, column in enumerate(columns)} or {0: table.row_numbers})
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _unify_spellings(name: str, labels: np.ndarray, reading: Reading) -> np.ndarray:
    fitted_classes = [label for field in reading.targets if isinstance(field, Label) for label in field.classes]
    spellings = usual_spellings(labels)
    spellings |= {label: label for label in fitted_classes if len(reading.targets) == 1}
    changes = [f"In '{name}', '{label}' counts as '{usual}'." for label, usual in spellings.items() if label != usual]
    reading.notes += changes[:MAX_REPORTED_SPELLINGS]
    return objects([spellings[label] for label in labels]) if changes else labels


def get_missing_value(values: np.ndarray) -> Any:
    return "" if values.dtype == object else np.nan


def get_missing_values(setting: Missing) -> list[str | float] | None:
    """Return what `data.missing` declares, or None for "auto"."""
    if setting == "auto":
        return None
    return setting if isinstance(setting, list) else [] if setting is None else [setting]


def to_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])
