"""The state of reading a run's files."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from trainer.data.membership import SplitMembership
from trainer.errors import summarise
from trainer.values import ParseOptions, Requirements

if TYPE_CHECKING:  # it imports pandas, which a run on a public set doesn't need
    from trainer.data.tabular.spec import TableSpec

Purpose = Literal["train", "score", "predict"]


@dataclass
class Reading:
    """What is known while files are read, and what reading them finds out.

    Attributes:
        inputs: The input fields, if a run or a pretrained model has already settled them.
        targets: The target fields, if a run has.
        options: The user's settings for files that don't show their own dialect.
        layout: What a source records of the training files, beside any `table_spec`. It is saved as JSON.
        table_spec: How the training table is read, once that is inferred or a run has saved it.
        pretrained_spec: That of the run in `model.start_from`.
        membership: Each row's split, once that is assigned or a run has saved it.
        entity_columns: Categories with many values that alone decide a target.
        left_out: Why columns are not used, by their names.
        notes: What the user should be told.
        cautions: What may flatter the scores, which is said beside them.
        details: Lines for the run's header, by their labels.
        requirements: What the model asks of the data.
        waited: Seconds spent on downloading.
    """

    purpose: Purpose
    options: ParseOptions = field(default_factory=ParseOptions)
    inputs: dict[str, Any] = field(default_factory=dict)
    targets: tuple[Any, ...] = ()
    layout: dict[str, Any] = field(default_factory=dict)
    table_spec: "TableSpec | None" = None
    pretrained_spec: "TableSpec | None" = None
    membership: SplitMembership | None = None
    entity_columns: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)
    requirements: Requirements = field(default_factory=Requirements)
    waited: float = 0.0

    @property
    def labelled(self) -> bool:
        """Whether targets are read too."""
        return self.purpose != "predict"

    def describe_left_out(self) -> str:
        return summarise([f"{name} ({why})" for name, why in self.left_out.items()])
