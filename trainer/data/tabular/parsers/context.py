"""What a parser may know of a file beyond its own column."""

from dataclasses import dataclass
from functools import cached_property

from trainer.data.io.raw_table import Dialect, RawTable
from trainer.data.tabular.parsers.amounts import find_decimal_evidence
from trainer.values import ParseOptions

MAX_VOTING_COLUMNS = 50


@dataclass(frozen=True)
class FileContext:
    """`training_dialect` is None for the training file itself, and `notes` receives what the user should know."""

    table: RawTable
    options: ParseOptions
    notes: list[str]
    training_dialect: Dialect | None = None

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the file's columns prove, if they agree."""
        columns = [column for column in self.table.columns.values() if column.is_string][:MAX_VOTING_COLUMNS]
        marks = {find_decimal_evidence(column).proven_mark for column in columns} - {None}
        return marks.pop() if len(marks) == 1 else None
