"""The interface through which the loop reports."""

from collections.abc import Callable
from typing import Any

Row = dict[str, float]
ShouldPrune = Callable[[list[Row]], bool]  # called with the history after each epoch of a sweep's trial


def never_prune(history: list[Row]) -> bool:
    return False


class Reporter:
    """Receives the loop's progress and checkpoints. This base class ignores them, as all ranks but 0 do."""

    def report_step(self, step: int, total_steps: int) -> None:
        """Record that `step` of `total_steps` steps are done."""

    def report_epoch(self, row: Row, epochs: int, is_best: bool) -> None:
        """Record an epoch's `row` of metrics, in a run of `epochs`. `is_best` is True for the best score so far."""

    def save_checkpoint(self, checkpoint: dict[str, Any], epochs: int) -> None:
        """Store the loop's state dict, and the planned number of `epochs`."""

    def record_status(self, status: str, **details: Any) -> None:
        """Record the run's final `status`, with `details` for its summary."""

    def finish_run(self) -> None:
        """Score and report a run that has trained to its end."""
