"""How a table is read: each column's role and parser. It is inferred once, and saved with the run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from trainer.data.io.raw_table import Dialect
from trainer.data.tabular.parsers import PARSERS, Parser
from trainer.errors import summarise
from trainer.schema.table import Kind
from trainer.values import Task

type Role = Literal["input", "target", "id", "group", "time", "ignored"]
type DeclaredType = Literal["number", "category", "date", "text", "image"]

FEATURES_INPUT = "rows"  # the model input that holds all numbers, dates and categories
# By type name, where the header's label differs.
HEADER_LABELS = {"number": "numbers", "date": "dates", "text": "texts", "image": "images", "vector": "vectors"}
HEADER_LABELS |= {"list": "lists", "duration": "durations", "Boolean": "Booleans"}


@dataclass(frozen=True)
class ColumnSpec:
    """One column.

    Attributes:
        parser: None for a column that is not read.
        reason: Why it has this role or type, with the setting that changes it, for the run's header.
        missing_numbers: Values such as -200 that stand for a missing value.
        input_name: The model input that a text or image column fills. Texts that share one are concatenated.
    """

    name: str
    role: Role
    parser: Parser | None = None
    reason: str = ""
    missing_numbers: list[float] = field(default_factory=list)
    input_name: str = FEATURES_INPUT

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"parser": self.parser and {"type": self.parser.type_name} | asdict(self.parser)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        options = dict(saved.get("parser") or {})
        parser = PARSERS[options.pop("type")](**options) if options else None
        return replace(cls(**saved), parser=parser)


@dataclass(frozen=True)
class TableSpec:
    """The columns of a table, with the targets in the order in which the user named them.

    Attributes:
        dialect: The training file's, which breaks ties in a new file.
        missing_values: What `data.missing` declares.
        split_column: The column of `data.split_by`, which may be an input too.
        group_column: The column whose rows stay in one split. It is an input too if its type is declared.
        applies_cell_formats: Whether a workbook's percent formats and merged ranges count.
        repairs_quotes: Whether each quote in a CSV file is checked for being stray.
    """

    columns: list[ColumnSpec]
    dialect: Dialect = field(default_factory=Dialect)
    missing_values: list[str | float] = field(default_factory=list)
    split_column: str | None = None
    group_column: str | None = None
    applies_cell_formats: bool = True
    repairs_quotes: bool = True

    def select(self, *roles: Role) -> list[ColumnSpec]:
        return [column for column in self.columns if column.role in roles]

    def get_names(self, *roles: Role) -> list[str]:
        return [column.name for column in self.select(*roles)]

    def get_expected_names(self, is_labelled: bool) -> list[str]:
        """Return the columns that a file must have."""
        return [*(self.get_names("target") if is_labelled else []), *self.get_names("time", "input")]

    @property
    def feature_kinds(self) -> dict[str, Kind]:
        """The columns of the input FEATURES_INPUT, in order."""
        return {
            name: column.parser.feature_kind
            for column in self.select("input")
            if column.parser and column.parser.feature_kind
            for name in column.parser.get_feature_names(column.name)
        }

    def describe(self) -> dict[str, str]:
        """Return lines for the run's header, by their labels."""
        names_by_label: dict[str, list[str]] = {}
        for column in self.select("input"):
            assert column.parser
            label = HEADER_LABELS.get(column.parser.type_name, column.parser.type_name)
            names_by_label.setdefault(label, []).append(column.name + (f" ({column.reason})" * bool(column.reason)))
        lines = {label: summarise(names) for label, names in names_by_label.items()}
        if self.feature_kinds:
            lines["types"] = "data.numbers, data.categories, data.dates and data.ignore change them"
        lines["target"] = "; ".join(column.reason for column in self.select("target") if column.reason)
        if self.group_column:
            lines["split"] = f"each {self.group_column} in one split"
        if self.split_column:
            lines["split"] = f"by {self.split_column}, the latest rows held out"
        return {label: line for label, line in lines.items() if line}

    def describe_unused_columns(self) -> dict[str, str]:
        return {column.name: column.reason for column in self.select("id", "group", "ignored")}

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"columns": [column.to_json() for column in self.columns], "dialect": asdict(self.dialect)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        columns = [ColumnSpec.from_json(column) for column in saved["columns"]]
        return replace(cls(**saved), columns=columns, dialect=Dialect(**saved["dialect"]))


@dataclass(frozen=True)
class TableOverrides:
    """What the user and the source decide, and inference must not.

    Attributes:
        types: Columns that are inputs of a declared type, or targets of one.
        exclusions: Why the source leaves columns out, by name.
        input_names: The model input for a declared text or image column, where that is not its own name.
        missing_values: None to detect sentinel values such as -200.
        group: A column, "auto" or None.
        accepted_types: Those of "text" and "image" that the model reads without their being declared.
        fixed_inputs: The inputs of the run that `model.start_from` names. No other column is one.
        unused_reason: If set, only declared columns are inputs, and this says why.
        skips_ambiguous_columns: Whether an undeclared column with two readings is left out, instead of refused.
    """

    targets: Sequence[str]
    ignored: Sequence[str] = ()
    types: Mapping[str, DeclaredType] = field(default_factory=dict)
    exclusions: Mapping[str, str] = field(default_factory=dict)
    input_names: Mapping[str, str] = field(default_factory=dict)
    task: Task = "auto"
    label_separator: str | None = None
    missing_values: list[str | float] | None = None
    group: str | None = None
    split_by: str | None = None
    accepted_types: Sequence[DeclaredType] = ()
    fixed_inputs: Sequence[ColumnSpec] = ()
    unused_reason: str | None = None
    skips_ambiguous_columns: bool = False
