"""What the loop needs of a task, and what a task hands to the code that draws."""

from typing import Any, NamedTuple, Protocol

from torch import Tensor

from trainer.schema.batch import Batch

State = dict[str, Tensor]
Scores = dict[str, float]


class Objective(Protocol):
    """The metrics over all targets. `tasks.multi.MultiTask` implements it.

    The state holds sums, so the metrics are those of a whole split however it was cut into batches and processes.
    """

    def init_state(self) -> State: ...

    def update(self, state: State, outputs: Tensor, targets: tuple[Tensor, ...]) -> None: ...

    def update_from_model(self, state: State, model: Any, batch: Batch) -> None: ...

    def compute(self, state: State) -> Scores: ...


class FigureData(NamedTuple):
    """The arguments with which `report/` draws the figure `name`, and the rows of a CSV file to go beside it."""

    name: str
    arguments: dict[str, Any]
    table: list[dict[str, Any]] | None = None
    suffix: str = ""  # tells the figures of several targets apart
