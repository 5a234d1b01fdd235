"""A run in the terminal: progress on standard error, the result on standard output, plain lines when piped."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.text import Text

from trainer.errors import plural, summarise
from trainer.metrics import shown_metrics
from trainer.report.layout import columns, console, prose, row_line
from trainer.report.text import duration, number

MOST_LINES = 200  # a run with more epochs prints only some of them
NARROWEST = 7  # column of an epoch's line
HEADINGS = {key: key for key in ("train", "val", "test")}
HEADINGS |= {"interval": "95% interval", "closed_form": "closed form", "baseline": "baseline"}


def epoch_cells(row: dict[str, float], monitor: str) -> dict[str, str]:
    """Return the scores that are shown of an epoch, by their headings."""
    names = shown_metrics(monitor, row)
    keys = [(split, name) for split in ("train", "val") for name in names if f"{split}_{name}" in row]
    cells = {f"{split} {name.rpartition('/')[2]}": number(row[f"{split}_{name}"]) for split, name in keys}
    return cells | {"time": duration(row["seconds"])}


def result(summary: dict[str, Any]) -> Text:
    """Return the closing summary of a finished run."""
    lines = [prose(headline(summary), "bold"), score_table(summary)]
    if said := verdict(summary):
        lines += [Text(), prose(said, "yellow")]
    return Text("\n").join(lines)


def headline(summary: dict[str, Any]) -> str:
    epochs, planned = summary["epochs"], summary["planned_epochs"]
    early = f" of {planned} (stopped early)" if epochs < planned else ""
    finished = f"Finished {plural(epochs, 'epoch')}{early} in {duration(summary['seconds'])}."
    if not summary["val"]:
        return f"{finished} Kept the last weights: there is no validation split."
    best = f"Best: epoch {summary['best_epoch']}, by validation {summary['monitor']}"
    if summary.get("peak_epoch", summary["best_epoch"]) != summary["best_epoch"]:
        return f"{finished} {best} (epoch {summary['peak_epoch']}'s lead is within noise)."
    return f"{finished} {best}."


def verdict(summary: dict[str, Any]) -> str:
    found = summary.get("verdict")
    if not found:
        return ""
    sentences = [f"{found['name'].capitalize()}: {found['reason']}."]
    left_out = found.get("left_out")
    if left_out:
        described_columns = summarise([f"{name} ({reason})" for name, reason in left_out.items()])
        sentences.append(f"Check whether the target depends on a column that was left out: {described_columns}.")
    if found["try"]:
        sentences.append(f"{'If not, try' if left_out else 'Try'} {' '.join(found['try'])}")
    return " ".join(sentences)


def score_table(summary: dict[str, Any], tested: str = "test") -> Text:
    """Return a table with a row for each metric, and a column for each split, and then the remarks."""
    headings, *rows = score_cells(summary, tested)
    return Text("\n").join([columns(headings, rows, summary["monitor"]), *map(prose, summary.get("remarks", []))])


def score_cells(summary: dict[str, Any], tested: str = "test") -> list[list[str]]:
    """Return the headings and the rows of the scores' table."""

    def cell(key: str, metric: str) -> str:
        value = summary[key].get(metric)
        return " to ".join(map(number, value)) if isinstance(value, list) else number(value)

    keys = [key for key in HEADINGS if summary.get(key)]
    rows = [[metric, *(cell(key, metric) for key in keys)] for metric in summary["test"]]
    return [["", *(tested if key == "test" else HEADINGS[key] for key in keys)], *rows]


class Display:
    """Shows nothing, as a sweep's trials and all processes but the first do."""

    def say(self, text: Text) -> None:
        pass

    def conclude(self, text: Text) -> None:
        pass

    @contextmanager
    def training(self, steps_per_epoch: int, examples: int, done: int) -> Iterator[None]:
        yield

    def step(self, done: int, steps: int) -> None:
        pass

    def epoch(self, epoch: int, epochs: int, cells: dict[str, str], is_best: bool) -> None:
        pass


class Terminal(Display):
    def __init__(self) -> None:
        self.console = console(stderr=True)
        self.widths: list[int] = []

    def say(self, text: Text) -> None:
        self.console.print(text)

    def conclude(self, text: Text) -> None:
        self.console.print()
        console().print(text)

    @contextmanager
    def training(self, steps_per_epoch: int, examples: int, done: int) -> Iterator[None]:
        self.steps_per_epoch, self.examples = steps_per_epoch, examples
        self.first, self.started, self.drawn = done, time.monotonic(), 0.0
        with self.showing_progress():
            yield

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        parts = TextColumn("{task.description}"), BarColumn(20), TaskProgressColumn(), "{task.fields[pace]}"
        # Drawn between steps: a thread of its own would take the interpreter from the loop.
        self.bar = Progress(
            *parts, console=self.console, transient=True, auto_refresh=False, disable=not self.console.is_terminal
        )
        self.task = self.bar.add_task("starting", total=None, pace="")
        self.bar.start()
        try:
            yield
        finally:
            self.bar.live.stop()

    def step(self, done: int, steps: int) -> None:
        now = time.monotonic()
        if now - self.drawn < 0.2:
            return
        self.drawn, speed = now, (done - self.first) / max(now - self.started, 1e-6)
        left = (steps - done) / speed
        pace = f"{speed * self.examples / self.steps_per_epoch:,.0f} examples/s, {duration(left)} left"
        epoch = f"epoch {math.ceil(done / self.steps_per_epoch)}/{math.ceil(steps / self.steps_per_epoch)}"
        self.show_progress(done, steps, epoch, pace)

    def show_progress(self, done: int, steps: int, epoch: str, pace: str) -> None:
        self.bar.update(self.task, completed=done, total=steps, description=epoch, pace=pace, refresh=True)

    def epoch(self, epoch: int, epochs: int, cells: dict[str, str], is_best: bool) -> None:
        digits = len(str(epochs))
        if not self.widths:
            self.widths = [len("epoch /") + 2 * digits, *(max(len(heading), NARROWEST) for heading in cells)]
            self.console.print(row_line(["", *cells], self.widths, 1), style="cyan")
        every = math.ceil(2 * epochs / MOST_LINES) if epochs > MOST_LINES else 1
        if epoch % every == 0 or epoch in (1, epochs):
            line = row_line([f"epoch {epoch:>{digits}}/{epochs}", *cells.values()], self.widths, 1)
            self.console.print(Text.assemble(line, (" *" if is_best else "", "bold green")))


class Notebook(Terminal):
    """Shows the progress in an output of the cell that is updated, since a cell has no cursor to move."""

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        self.output = sys.modules["IPython.display"].display({"text/plain": "starting"}, raw=True, display_id=True)
        try:
            yield
        finally:
            self.output.update({"text/plain": ""}, raw=True)

    def show_progress(self, done: int, steps: int, epoch: str, pace: str) -> None:
        html = f'{epoch} <progress value="{done}" max="{steps}"></progress> {pace}'
        self.output.update({"text/plain": f"{epoch} {pace}", "text/html": html}, raw=True)
