"""Ranks runs by their validation score. Test scores play no part."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from trainer.errors import UsageError
from trainer.metrics import critical_t, higher_is_better
from trainer.platforms import command_line
from trainer.run.find import is_sweep, runs_under
from trainer.run.folder import Run
from trainer.values import flatten

REPEATS = ("seed", "data.fold")
SCORING = ("data.limit", "data.val_size", "data.test_size", "data.folds", "data.season")  # which change what a score is
INCIDENTAL = ("output", "data.root", "figures", "histograms", "graph")


@dataclass(frozen=True)
class Entry:
    """One run, as a leaderboard sees it. `settings` holds the groups' options too."""

    run: Run
    summary: dict[str, Any]
    choices: dict[str, str]
    settings: dict[str, Any]
    arguments: list[str]

    @classmethod
    def read(cls, run: Run) -> Self:
        summary, config, origin = run.summary(), run.config(), run.origin()
        if not isinstance(choices := config.pop("choices", None), dict):
            raise UsageError(f"{run.path / 'config.yaml'} was not written by train.")
        flat = {key: value for key, value in flatten(config).items() if "_target_" not in key and key not in INCIDENTAL}
        overrides = [line for line in origin.get("overrides", []) if not line.startswith("output=")]
        return cls(run, summary, choices, choices | flat, origin.get("options", []) + overrides)

    @property
    def status(self) -> str:
        return self.summary["status"]

    @property
    def score(self) -> float | None:
        """The validation score of the best weights."""
        return self.summary.get("val", {}).get(self.summary.get("monitor"))

    @property
    def has_validation(self) -> bool:
        """False for a run with `data.val_size=0`, which has no score to be ranked by."""
        return self.summary.get("examples", {}).get("val") != 0

    @property
    def contest(self) -> tuple[str, ...]:
        """A key that is equal for runs whose scores compare: one metric on the same data."""
        monitor, settings = self.summary["monitor"], self.settings
        keys = [key for key in SCORING if key in settings]
        data = (self.summary["data"], *(f"{key}={settings[key]}" for key in keys))
        split = f"split={self.summary.get('split') or None}"
        return (monitor, *data, split, self.summary["loss"] if monitor == "loss" else "")

    @property
    def data_name(self) -> str:
        return Path(self.settings.get("data.path") or self.choices["data"]).name

    @property
    def command(self) -> str:
        return command_line(["train", *self.arguments])


@dataclass(frozen=True)
class Group:
    """Runs with one status that differ only in seed or fold."""

    entries: list[Entry]

    @property
    def first(self) -> Entry:
        return self.entries[0]

    @property
    def scores(self) -> list[float]:
        return [entry.score for entry in self.entries if entry.score is not None]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def best(self) -> Entry:
        return max(self.entries, key=lambda entry: signed(entry, entry.score or 0.0))


def signed(entry: Entry, score: float) -> float:
    """Return the score with the sign that makes larger better."""
    return score if higher_is_better(entry.summary["monitor"]) else -score


def contests(entries: Sequence[Entry]) -> list[list[Group]]:
    """Return a ranking for each data and metric. Runs that never loaded their data close the last one."""
    started = [entry for entry in entries if "monitor" in entry.summary]
    rankings = [sorted(_groups(rivals), key=_order) for rivals in grouped(started, lambda entry: entry.contest)]
    if unstarted := [Group([entry]) for entry in entries if "monitor" not in entry.summary]:
        rankings[-1:] = [(rankings[-1] if rankings else []) + unstarted]
    return rankings


def _groups(entries: list[Entry]) -> list[Group]:
    def recipe(entry: Entry) -> object:
        settings = sorted((key, repr(value)) for key, value in entry.settings.items() if key not in REPEATS)
        return (*settings,) if entry.status == "finished" else entry.run.path

    groups = []
    for alike in grouped(entries, recipe):
        # The same seed twice is no evidence about noise, so an exact repeat gets a row of its own.
        repeats = grouped(alike, lambda entry: tuple(entry.settings.get(key) for key in REPEATS))
        groups += [Group([same[0] for same in repeats]), *(Group([entry]) for same in repeats for entry in same[1:])]
    return groups


def _order(group: Group) -> tuple[bool, bool, float, float]:
    if not group.scores:
        is_finished = group.first.status == "finished"
        return not is_finished, not is_finished, 0.0, 0.0
    loss = statistics.fmean(entry.summary["val"]["loss"] for entry in group.entries)
    return group.first.status != "finished", group.first.status == "failed", -signed(group.first, group.mean), loss


def within_noise(first: Group, second: Group) -> bool:
    """Return whether chance explains the gap: by a t-test at 5%, or for single runs by an accuracy's standard error."""
    gap, groups = abs(first.mean - second.mean), (first, second)
    if freedom := sum(len(group.scores) - 1 for group in groups):
        variance = sum(statistics.pvariance(group.scores) * len(group.scores) for group in groups) / freedom
        return gap <= critical_t(freedom) * math.sqrt(variance * sum(1 / len(group.scores) for group in groups))
    summary = first.first.summary
    if summary["monitor"] == "accuracy":
        return gap <= 1.96 * math.sqrt(first.mean * (1 - first.mean) / summary["examples"]["val"])
    return gap == 0


def grouped[T](items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def best_run(folder: Path, trusted: bool = False) -> Run:
    """Return the run in `folder`; or, if that is a sweep, its best."""
    if not is_sweep(folder):
        return Run(folder, trusted)
    rankings = contests([Entry.read(run) for run in runs_under([folder])])
    winners = [ranking[0].best for ranking in rankings if ranking[0].first.status == "finished"]
    if len(winners) != 1 or not winners[0].has_validation:
        raise UsageError(f"{folder} has no single best run. Name one of its trials; `trainer compare` lists them.")
    return Run(winners[0].run.path, trusted)
