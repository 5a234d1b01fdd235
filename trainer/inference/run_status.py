"""The note for a run that is loaded before it has finished."""

from trainer.config.trust import foreign_targets
from trainer.report.text import run_argument, short
from trainer.run.folder import Run

STATUS_PHRASES = {
    "running": "is still training",
    "interrupted": "was interrupted",
    "failed": "has failed",
    "pruned": "was pruned by its sweep",
}


def describe_unfinished_run(run: Run) -> str | None:
    """Return which weights are used and the command that resumes the run, or None if it has finished."""
    summary = run.summary()
    status = summary["status"]
    if status not in STATUS_PHRASES:
        return None
    best_epoch = summary["best_epoch"]
    note = f"{short(run.path)} {STATUS_PHRASES[status]}. Using its best weights so far, from epoch {best_epoch}."
    if status in ("running", "pruned"):
        return note
    needs_trust = bool(foreign_targets(run.config()))
    return f"{note} Resume it with:\ntrainer resume {run_argument(run.path, needs_trust)}"
