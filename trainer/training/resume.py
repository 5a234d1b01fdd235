"""Restores a checkpoint, unless changed data or settings make an exact continuation impossible."""

from collections.abc import Sequence
from typing import Any

from trainer.engine.budget import TimeBudget
from trainer.errors import DataError, UsageError
from trainer.training.components import Components


def restore_checkpoint(components: Components, checkpoint: dict[str, Any], changes: Sequence[str]) -> list[str]:
    """Load `checkpoint` into the loop, and return notes for the user. `changes` are the resume's overrides."""
    loop = components.loop
    epochs = loop.budget.epochs
    metadata = components.collect_metadata()
    try:
        saved_metadata = checkpoint["facts"]
        if not components.data.matches(saved_metadata):
            raise DataError(
                "The data has changed since this run was saved, so it can't go on. Put the old data back, point "
                "data.path or data.root at a copy of it, or start a new run."
            )
        if checkpoint["position"] and saved_metadata["step_size"] != metadata["step_size"]:
            raise UsageError(
                "This run stopped inside an epoch, so batch_size times accumulate must stay "
                f"{saved_metadata['step_size']}."
            )
        loop.load_state_dict(checkpoint)
    except (KeyError, ValueError, RuntimeError) as error:
        raise UsageError(f"last.pt doesn't fit this run's config.yaml, or its model's code: {error}") from None

    finished_epochs = len(loop.history)
    if changes and loop.early_stopping.out_of_patience:
        raise UsageError(
            f"This run stopped early, after {finished_epochs} epochs. Add early_stopping.patience=null to go on."
        )
    if changes and loop.finished and isinstance(loop.budget, TimeBudget):
        raise UsageError(
            "This run has used its time or its epochs, so nothing is left to change. Raise time_limit or epochs."
        )
    if changes and finished_epochs >= epochs and not isinstance(loop.budget, TimeBudget):
        raise UsageError(
            f"This run has done {finished_epochs} epochs, so nothing is left to change. "
            f"Set epochs above {finished_epochs}."
        )
    notes = [f"Resuming at epoch {finished_epochs + 1}, step {loop.position + 1}."]
    if epochs != saved_metadata["planned_epochs"] and loop.schedule.anneals and not isinstance(loop.budget, TimeBudget):
        lr = loop.learner.base_lr * loop.schedule.get_lr_scale(loop.step)
        notes.append(f"The schedule now spans {epochs} epochs, which puts the rate at {lr:.3g}.")
    return notes
