"""A sweep in the terminal: a line as each trial ends, a live leaderboard, and the closing one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from rich.console import Group
from rich.live import Live
from rich.text import Text

from trainer.platforms import run_from_notebook
from trainer.report.layout import console, fields, filled
from trainer.report.leaderboard import STYLES, draw_curves, print_leaderboard, table
from trainer.report.ranking import Entry, contests
from trainer.report.text import duration, number, short
from trainer.sweep.folder import Sweep
from trainer.sweep.trial import ENDED

LIVE_ROWS = 8


class View:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.console = sweep, console(stderr=True)
        self.live = Live(console=self.console, transient=True, auto_refresh=False)

    def __enter__(self) -> Self:
        sweep = self.sweep
        plan = f"{sweep.search.method}, {sweep.planned} trials{', with pruning' if sweep.search.prune else ''}"
        varied = ", ".join(axis.key for axis in sweep.space.axes) or "nothing"
        self.console.print(fields({"sweep": plan, "varying": varied, "folder": short(sweep.path)}))
        if self.console.is_terminal and not run_from_notebook():  # whose output can't move up a line
            self.live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.live.stop()

    def ended(self, trial: int, entry: Entry) -> None:
        summary = entry.summary
        score = f"val {summary.get('monitor')} {number(entry.score)}" if entry.has_validation else "trained"
        outcome = summary.get("error", "").split() or [f"{score} in {duration(summary.get('seconds', 0))}"]
        start = f"trial {trial} {entry.status}  "
        line = Text(filled([*self.sweep.label(trial).split(" "), *outcome], len(start), start))
        line.stylize(STYLES.get(entry.status, "green"), 0, len(start))
        self.console.print(line)

    def refresh(self, entries: Mapping[int, Entry], running: Sequence[int]) -> None:
        if not self.live.is_started:
            return
        now = [
            replace(entry, summary=entry.run.summary() | {"status": "running"}) if trial in running else entry
            for trial, entry in entries.items()
        ]
        count = Text(f"\n{sum(entry.status in ENDED for entry in now)} of {self.sweep.planned} trials done", "bold")
        self.live.update(Group(count, *(table(ranking, now, LIVE_ROWS) for ranking in contests(now))), refresh=True)

    def conclude(self, entries: Mapping[int, Entry], argument: str, unfinished: bool) -> None:
        """Print the leaderboard and draw the figures. `argument` names the sweep in a command."""
        self.console.print()
        print_leaderboard(everyone := [entries[trial] for trial in sorted(entries)])
        next_steps = {"figures": ", ".join(map(short, self._draw(everyone)))}
        next_steps["curves"] = f"trainer board {short(self.sweep.path)}"
        if any(entry.status == "finished" for entry in everyone):
            next_steps["report"] = f"trainer report {argument}"
        if unfinished:
            next_steps["go on"] = f"trainer resume {argument}"
        console().print(fields({label: text for label, text in next_steps.items() if text}))

    def _draw(self, everyone: list[Entry]) -> list[Path]:
        """Draw the largest set of trials whose scores compare, and return the files."""
        ranking = max(contests(everyone), key=lambda one: sum(len(group.scores) for group in one), default=[])
        curves, scores = self.sweep.path / "curves.png", self.sweep.path / "scores.png"
        files = [curves] if draw_curves(curves, ranking, everyone) else []
        keys = [axis.key.lstrip("+") for axis in self.sweep.space.axes]
        scored = [
            ({key: entry.settings[key] for key in keys if key in entry.settings}, entry.score, entry.status)
            for group in ranking
            for entry in sorted(group.entries, key=lambda entry: entry is not group.best)
            if entry.status in ("finished", "pruned") and entry.score is not None
        ]
        if not any(settings for settings, _, _ in scored):
            return files

        from trainer.report.sweep_plots import draw_sweep

        draw_sweep(scores, scored, ranking[0].first.summary["monitor"])
        return [*files, scores]
