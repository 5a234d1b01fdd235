"""Gives up on a trial that has fallen behind the best finished ones."""

import math
import statistics
from dataclasses import dataclass
from pathlib import Path

from trainer.report.ranking import Entry, signed
from trainer.run.folder import Run

LEADERS = 3
GRACE = 0.2  # share of its epochs that every trial gets


@dataclass(frozen=True)
class Curve:
    """A trial's validation score after each epoch, larger being better, and the epochs that it planned."""

    scores: list[float]
    planned: int

    def best_by(self, share: float) -> float:
        """Return the best score by that share of the run, rounded down to an epoch so as to credit no later one."""
        return max(self.scores[: math.floor(share * self.planned + 1e-9)], default=-math.inf)


def is_behind(trial: Curve, finished: list[Curve]) -> bool:
    share = len(trial.scores) / trial.planned
    leaders = sorted(finished, key=lambda curve: max(curve.scores))[-LEADERS:]
    if share < GRACE or len(leaders) < LEADERS:
        return False
    return max(trial.scores) < statistics.median(leader.best_by(share) for leader in leaders)


class Pruner:
    """Judges a trial against its siblings on disk, so it works the same in any process, on any machine.

    Trials are compared at the same share of their schedule, and only with schedules of the same shape: halfway
    through, a run that anneals late trails one that has already annealed, and may still win.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.finished: dict[Path, Curve | None] = {}

    def __call__(self, history: list[dict[str, float]]) -> bool:
        me = Entry.read(self.run)
        for sibling in map(Run, self.run.path.parent.glob("[0-9]*")):
            if sibling.path not in self.finished and sibling.exists and sibling.ended_well():
                other = Entry.read(sibling)
                alike = other.contest == me.contest and _shape(other) == _shape(me)
                self.finished[sibling.path] = _curve(other, sibling.history()) if alike else None
        return is_behind(_curve(me, history), [curve for curve in self.finished.values() if curve])


def _shape(entry: Entry) -> dict[str, object]:
    """Return the settings that rivals must share: the schedule, and the fold, since one may simply be harder."""
    keys = [key for key in entry.settings if key.startswith("scheduler") or key == "data.fold"]
    return {key: entry.settings[key] for key in keys}


def _curve(entry: Entry, history: list[dict[str, float]]) -> Curve:
    return Curve(
        [signed(entry, row[f"val_{entry.summary['monitor']}"]) for row in history], entry.summary["planned_epochs"]
    )
